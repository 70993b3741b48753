"""Run a user's file beside the files that it lists, and say where in them it failed."""

import inspect
import io
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from functools import cache, lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

from qreferee.errors import ModelError
from qreferee.models.users.imports import load_circuit_libraries
from qreferee.models.users.origins import Origin
from qreferee.models.users.seeding import Restore, Streams, rewinders
from qreferee.strict import unknown

_PREFIX = "qreferee-model-"


class InFiles(Origin):
    """The object that `name` leads to in the first of some files, which run from a private copy.

    The copy holds the listed files alone, so that a draft cannot lean on what a freeze omits.
    """

    def __init__(self, files: tuple[tuple[str, bytes], ...], name: str) -> None:
        super().__init__()
        self._temporary, self._name = TemporaryDirectory(prefix=_PREFIX), name
        self.folder = Path(self._temporary.name)
        self.paths = [path for path, _ in files]
        self.main = self.folder / files[0][0]
        for path, data in files:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(data)
        # Before any seeding: Torch can be seeded only once loaded, and PennyLane draws as it loads.
        load_circuit_libraries(self.folder, self.paths)

    def value(self, seed: int) -> Any:
        """An OpenQASM file stands for itself, by its path."""
        if self.main.suffix == ".qasm":
            return self.main
        name, *attributes = self._name.split(".")
        names = self.variables(seed)
        if name not in names:
            public = [key for key in names if not key.startswith("_")]
            public = [key for key in public if not inspect.ismodule(names[key])]
            raise ModelError(f"in {self.paths[0]}, {unknown('name', name, public)}")
        found = names[name]
        for attribute in attributes:
            if not hasattr(found, attribute):
                public = [key for key in dir(found) if not key.startswith("_")]
                raise ModelError(f"in {self.paths[0]}, {unknown('attribute', attribute, public)}")
            found = getattr(found, attribute)
        return found

    def variables(self, seed: int) -> dict[str, Any]:
        """What the main file defines, with its own generators as they were when it had run.

        It runs afresh for each seed, with its helpers. Otherwise weights that they draw as they
        load would depend on which seed a job came to first.
        """
        if self.main.suffix != ".py":
            return {}
        names, rewind = _run(self, seed)
        for generator in rewind:
            generator()
        return names

    def forget(self) -> None:
        super().forget()
        _run.cache_clear()

    @contextmanager
    def _surroundings(self) -> Iterator[None]:
        """Imports and relative paths lead to the copy."""
        before, sys.path = sys.path, [*sys.path, str(self.main.parent), str(self.folder)]
        try:
            with chdir(self.folder):
                yield
        finally:
            sys.path = before

    def _users_line(self, error: BaseException) -> str:
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if (file := Path(frame.filename)).is_relative_to(self.folder):
                return f"{file.relative_to(self.folder)}, line {frame.lineno}: "
        return ""

    def _advice(self, error: BaseException) -> str:
        if isinstance(error, ModuleNotFoundError):
            return ". Install it or, if it is your file, list it under the arm's `needs`."
        if isinstance(error, FileNotFoundError):
            return (
                ". List it under the arm's `needs`, or give `qreferee init` --needs. Code that "
                'reads the data set belongs under `if __name__ == "__main__":`.'
            )
        return ""


private_copy = cache(InFiles)


def _users_modules() -> dict[str, Any]:
    # Read without `getattr`, which would wake a library's lazy modules.
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if _PREFIX in str(inspect.getattr_static(module, "__spec__", ""))
    }


def _executed(copy: InFiles, seed: int) -> ModuleType:
    for name in _users_modules():
        del sys.modules[name]
    # A name of its own, since the file may be called pennylane.py or random.py.
    spec = spec_from_file_location("qreferee_user", copy.main)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    with copy.entered(Streams(seed)), redirect_stdout(io.StringIO()):
        spec.loader.exec_module(module)
    return module


@lru_cache(maxsize=1)
def _run(copy: InFiles, seed: int) -> tuple[dict[str, Any], list[Restore]]:
    loaded_before = set(sys.modules)
    module = _executed(copy, seed)
    # A library that the file was first to load may have drawn from its seed too.
    if sys.modules.keys() - loaded_before - _users_modules().keys():
        module = _executed(copy, seed)
    values = [value for loaded in _users_modules().values() for value in vars(loaded).values()]
    return vars(module), rewinders(values)
