"""A model that is a function in the user's own file."""

import ast
import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from qreferee.datasets.source import Source
from qreferee.errors import ModelError
from qreferee.models.contract import Model, Request, Shape
from qreferee.models.own.imports import parsed
from qreferee.models.own.loading import (
    Copy,
    InCopy,
    private_copy,
    seed_global_generators,
    variables,
)
from qreferee.store.user_files import read_user_file
from qreferee.strict import unknown


class Code(Model):
    """Any other key of the arm, fixed or searched, is passed to the function by name."""

    model_config = ConfigDict(extra="allow")

    code: str = Field(description="FILE.py:NAME, with the file's path from the project folder.")
    needs: list[str] = Field([], description="Other files that the code imports or reads.")

    @field_validator("code")
    @classmethod
    def _check_spelling(cls, code: str) -> str:
        path, _, name = code.rpartition(":")
        if not path.endswith(".py") or not name.isidentifier():
            raise ValueError(f"needs FILE.py:NAME, such as models/mine.py:circuit, not '{code}'")
        return code.removeprefix("./")

    def files(self) -> list[str]:
        return [self.code.rpartition(":")[0], *self.needs]

    def multiply_adds(self, shape: Shape) -> None:
        return None

    def check_use(self, folder: Path, source: Source) -> None:
        """Catch a leak, or a misspelt key, without running the file."""
        data = {(folder / path).resolve() for path in source.files()}
        for path in self.needs:
            if (folder / path).resolve() in data:
                raise ValueError(f"needs: {path} holds the held-back rows. No model may read it.")
        path, _, name = self.code.rpartition(":")
        for node in parsed(folder, path).body:
            if isinstance(node, ast.FunctionDef) and node.name == name and not node.args.kwarg:
                accepted = [argument.arg for argument in (*node.args.args, *node.args.kwonlyargs)]
                for key in self.model_extra or {}:
                    if key not in accepted:
                        valid = [*accepted, *type(self).model_fields]
                        raise ValueError(f"{key}: for {self.code}, {unknown('key', key, valid)}")

    def caveat(self) -> str | None:
        if read := [path for path in self.needs if not path.endswith(".py")]:
            return f"it reads {', '.join(read)}. That no test row went into this is not audited."
        return None

    def copy_of_files(self, request: Request) -> Copy:
        return private_copy(tuple((p, read_user_file(request.folder, p)) for p in self.files()))

    def variables(self, request: Request) -> dict[str, Any]:
        return variables(self.copy_of_files(request), request.seed)

    def function(self, request: Request) -> Any:
        path, _, name = self.code.rpartition(":")
        names = self.variables(request)
        if name not in names:
            public = (key for key in names if callable(names[key]) and not key.startswith("_"))
            raise ModelError(f"in {path}, {unknown('name', name, public)}")
        seed_global_generators(request.seed)
        return names[name]

    def arguments(self, function: Callable[..., Any], request: Request) -> dict[str, Any]:
        """The arm's parameters, and whatever else the function asks for by name."""
        offered = {
            "seed": request.seed,
            "width": request.shape.width,
            "n_inputs": request.shape.inputs,
            "task": request.task,
        }
        asked = inspect.signature(function).parameters
        return {name: offered[name] for name in offered if name in asked} | (self.model_extra or {})

    def call(self, request: Request) -> Any:
        function = self.function(request)
        return function(**self.arguments(function, request))

    @abstractmethod
    def make(self, request: Request) -> Any:
        """The transformer or estimator that the user's code stands for."""

    def build(self, request: Request) -> Any:
        request = replace(request, folder=request.folder.absolute())
        copy = self.copy_of_files(request)
        with copy.entered():
            return InCopy(self.make(request), copy)
