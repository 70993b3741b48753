"""A model that is the user's own code: an object in their file, or in their running program."""

import ast
import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, Field, field_validator

from qreferee.datasets.source import Source
from qreferee.errors import ModelError
from qreferee.models.contract import Model, Request, Scaling, Shape
from qreferee.models.own import live
from qreferee.models.own.imports import parsed
from qreferee.models.own.loading import HERE, Copy, InPlace, Place, private_copy, variables
from qreferee.models.own.seeding import Streams
from qreferee.store.user_files import read_user_file
from qreferee.strict import unknown


class Code(Model):
    """A model in the user's code. Any other key of the arm is passed to their function by name."""

    model_config = ConfigDict(extra="allow")

    code: str = Field(
        description="FILE.py:NAME, FILE.py:NAME.ATTRIBUTE or FILE.qasm, from the project folder."
    )
    needs: list[str] = Field([], description="Other files that the code imports or reads.")

    first_scaling: ClassVar[Scaling | None] = "given"

    @field_validator("code")
    @classmethod
    def _check_spelling(cls, code: str) -> str:
        path, _, name = code.rpartition(":")
        in_python = path.endswith(".py") and all(part.isidentifier() for part in name.split("."))
        if not (in_python or code.endswith(".qasm") or code.startswith(live.PREFIX)):
            raise ValueError(
                f"needs FILE.py:NAME, such as models/mine.py:circuit, or FILE.qasm, not '{code}'"
            )
        return code.removeprefix("./")

    @property
    def is_users(self) -> bool:
        return True

    @property
    def is_live(self) -> bool:
        return self.code.startswith(live.PREFIX)

    def files(self) -> list[str]:
        if self.is_live:
            return []
        main = self.code if self.code.endswith(".qasm") else self.code.rpartition(":")[0]
        return [main, *self.needs]

    def multiply_adds(self, shape: Shape) -> None:
        return None

    def check_use(self, folder: Path, source: Source) -> None:
        """Catch a leak, or a misspelt key, without running the file."""
        data = {(folder / path).resolve() for path in source.files()}
        for path in self.needs:
            if (folder / path).resolve() in data:
                raise ValueError(f"needs: {path} holds the held-back rows. No model may read it.")
        path, _, name = self.code.rpartition(":")
        for node in parsed(folder, path).body if path.endswith(".py") else ():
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

    def place(self, request: Request) -> Place:
        if self.is_live:
            return HERE
        return private_copy(tuple((p, read_user_file(request.folder, p)) for p in self.files()))

    def variables(self, request: Request) -> dict[str, Any]:
        """The variables around the object that `code` names."""
        place = self.place(request)
        if not isinstance(place, Copy):
            return live.lookup(self.code).variables
        return variables(place, request.seed) if place.main.suffix == ".py" else {}

    def named(self, request: Request) -> Any:
        """The object that `code` names, or the path of an OpenQASM file."""
        place = self.place(request)
        if not isinstance(place, Copy):
            return live.lookup(self.code).value
        if place.main.suffix == ".qasm":
            return place.main
        path, _, dotted = self.code.rpartition(":")
        name, *attributes = dotted.split(".")
        names = self.variables(request)
        if name not in names:
            public = [key for key in names if not key.startswith("_")]
            public = [key for key in public if not inspect.ismodule(names[key])]
            raise ModelError(f"in {path}, {unknown('name', name, public)}")
        found = names[name]
        for attribute in attributes:
            if not hasattr(found, attribute):
                public = [key for key in dir(found) if not key.startswith("_")]
                raise ModelError(f"in {path}, {unknown('attribute', attribute, public)}")
            found = getattr(found, attribute)
        return found

    def offered(self, request: Request) -> dict[str, Any]:
        """What a function is given if it has a parameter of the same name."""
        return {
            "seed": request.seed,
            "width": request.shape.width,
            "n_inputs": request.shape.inputs,
            "task": request.task,
        }

    def arguments(self, function: Callable[..., Any], request: Request) -> dict[str, Any]:
        """The arm's parameters, and whatever else the function asks for by name."""
        offered, asked = self.offered(request), inspect.signature(function).parameters
        return {name: offered[name] for name in offered if name in asked} | (self.model_extra or {})

    @abstractmethod
    def make(self, request: Request) -> Any:
        """The transformer, kernel or estimator that the user's code stands for."""

    def build(self, request: Request) -> Any:
        request = replace(request, folder=request.folder.absolute())
        place, streams = self.place(request), Streams(request.seed)
        with place.entered(streams):
            return InPlace(self.make(request), place, streams)
