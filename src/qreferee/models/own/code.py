"""A model that is a function in the user's own file."""

import ast
import inspect
import random
import sys
import tempfile
from abc import abstractmethod
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from qreferee.datasets.source import Source
from qreferee.errors import ModelError
from qreferee.models.contract import Model, Request, Shape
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
        """Catch a misspelt key from the file's text, without running it."""
        path, _, name = self.code.rpartition(":")
        try:
            tree = ast.parse(read_user_file(folder, path), path)
        except SyntaxError as error:
            raise ValueError(f"code: {path}, line {error.lineno}: {error.msg}") from None
        for node in tree.body:
            if isinstance(node, ast.FunctionDef) and node.name == name and not node.args.kwarg:
                accepted = [argument.arg for argument in (*node.args.args, *node.args.kwonlyargs)]
                for key in self.model_extra or {}:
                    if key not in accepted:
                        valid = [*accepted, *type(self).model_fields]
                        raise ValueError(f"{key}: for {self.code}, {unknown('key', key, valid)}")

    def function(self, request: Request) -> Any:
        path, _, name = self.code.rpartition(":")
        _seed_global_generators(request.seed)
        names = _run(self._copy(request), path)
        if name not in names:
            public = (defined for defined in names if not defined.startswith("_"))
            raise ModelError(f"in {path}, {unknown('name', name, public)}")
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
        _seed_global_generators(request.seed)
        return function(**self.arguments(function, request))

    @abstractmethod
    def make(self, request: Request) -> Any:
        """The transformer or estimator that the user's code stands for."""

    def build(self, request: Request) -> Any:
        request = replace(request, folder=request.folder.absolute())
        folder = self._copy(request).name
        with chdir(folder):
            return _InFolder(self.make(request), folder)

    def _copy(self, request: Request) -> "tempfile.TemporaryDirectory[str]":
        return _private_copy(tuple((p, read_user_file(request.folder, p)) for p in self.files()))


@dataclass(frozen=True)
class _InFolder:
    """A model whose methods run in `folder`, so that a relative path never reaches the project."""

    model: Any
    folder: str

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.model, name)

        def in_folder(*arguments: Any, **options: Any) -> Any:
            with chdir(self.folder):
                return method(*arguments, **options)

        return in_folder if callable(method) else method


def _seed_global_generators(seed: int) -> None:
    """Users' code often draws from these, and must give the same model on every run."""
    import numpy as np

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@cache
def _private_copy(files: tuple[tuple[str, bytes], ...]) -> "tempfile.TemporaryDirectory[str]":
    """Code runs beside its listed files alone, so a draft cannot lean on what a freeze omits."""
    folder = tempfile.TemporaryDirectory(prefix="qreferee-model-")
    for path, data in files:
        (Path(folder.name) / path).parent.mkdir(parents=True, exist_ok=True)
        (Path(folder.name) / path).write_bytes(data)
    return folder


@cache
def _run(folder: "tempfile.TemporaryDirectory[str]", path: str) -> dict[str, Any]:
    file = Path(folder.name) / path
    # A name of its own, since the file may be called pennylane.py or random.py.
    spec = spec_from_file_location(f"qreferee_user_{Path(folder.name).name[-8:]}", file)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    sys.path += [str(file.parent), folder.name]
    try:
        spec.loader.exec_module(module)
    except (ModuleNotFoundError, FileNotFoundError) as error:
        raise ModelError(
            f"{path} failed to load: {error}. Install it if it is a library, or list it under the "
            "arm's `needs` if it is a file of yours."
        ) from error
    return vars(module)
