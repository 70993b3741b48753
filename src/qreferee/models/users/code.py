"""A model that is the user's own code: an object in their file, or in their running program."""

import ast
import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from pydantic import ConfigDict, Field, field_validator

from qreferee.datasets.source import Source
from qreferee.errors import ModelError
from qreferee.models.contract import Model, Request, Scaling, Shape
from qreferee.models.users.files import private_copy
from qreferee.models.users.imports import parsed
from qreferee.models.users.origins import HANDED_OVER, AtOrigin, Origin
from qreferee.models.users.seeding import Streams
from qreferee.store.user_files import read_user_file
from qreferee.strict import unknown


def is_from(value: Any, package: str, *names: str) -> bool:
    """Whether its class, or a base, is one of a package's. The package need not be installed."""
    return any(
        base.__module__.partition(".")[0] == package and (not names or base.__name__ in names)
        for base in type(value).__mro__
    )


class Code(Model):
    """A model in the user's code. Any other key of the arm is passed to their function by name."""

    model_config = ConfigDict(extra="allow")

    code: str = Field(
        description="FILE.py:NAME, FILE.py:NAME.ATTRIBUTE or FILE.qasm, from the project folder."
    )
    needs: list[str] = Field([], description="Other files that the code imports or reads.")
    weights_from: str | None = Field(
        None,
        min_length=1,
        description="Where its given weights came from. It states that no scored row shaped them.",
    )

    first_scaling: ClassVar[Scaling | None] = "given"

    @field_validator("code")
    @classmethod
    def _check_spelling(cls, code: str) -> str:
        path, _, name = code.rpartition(":")
        in_python = path.endswith(".py") and all(part.isidentifier() for part in name.split("."))
        if not (in_python or code.endswith(".qasm") or code.startswith(HANDED_OVER)):
            raise ValueError(
                f"needs FILE.py:NAME, such as models/mine.py:circuit, or FILE.qasm, not '{code}'"
            )
        return code.removeprefix("./")

    @property
    def is_users(self) -> bool:
        return True

    def files(self) -> list[str]:
        if self.code.startswith(HANDED_OVER):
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

    def origin(self, request: Request) -> Origin:
        if not self.code.startswith(HANDED_OVER):
            files = tuple((path, read_user_file(request.folder, path)) for path in self.files())
            return private_copy(files, self.code.rpartition(":")[2])
        if self.code not in request.objects:
            raise ModelError(
                f"'{self.code}' names an object that was handed to `referee`. Put it in a file, "
                "and name it as FILE.py:NAME."
            )
        return request.objects[self.code]

    def variables(self, request: Request) -> dict[str, Any]:
        """The variables around the object that `code` names."""
        return self.origin(request).variables(request.seed)

    def named(self, request: Request) -> Any:
        """The object that `code` names, or the path of an OpenQASM file."""
        return self.origin(request).value(request.seed)

    def beside(self, request: Request, name: str) -> Any:
        """Another object that came with it: an argument of `referee`, or a variable of its file."""
        names = self.variables(request) | self.origin(request).options
        if name not in names:
            raise ModelError(f"there is no variable '{name}' beside {self.code}.")
        return names[name]

    def made(self, request: Request) -> Any:
        """The same, unless it is a class or function that needs no row: then what that makes."""
        found = self.named(request)
        if not (isinstance(found, type | partial) or inspect.isroutine(found)):
            return found
        given = self.arguments(found, request)
        try:
            inspect.signature(found).bind(**given)
        except TypeError:
            return found
        return found(**given)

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
        origin, streams = self.origin(request), Streams(request.seed)
        with origin.entered(streams):
            return AtOrigin(self.make(request), origin, streams)
