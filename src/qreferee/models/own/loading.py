"""Run a user's file beside the files that it lists, and say where in them it failed."""

import inspect
import io
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

from qreferee.errors import ModelError
from qreferee.models.own.imports import load_circuit_libraries
from qreferee.models.own.seeding import Restore, Streams, rewinders

_PREFIX = "qreferee-model-"


@contextmanager
def _threads_as_daemons() -> Iterator[None]:
    """A thread that the block leaves running then cannot keep the process from ending."""
    start, caller = threading.Thread.start, threading.current_thread()

    def start_as_daemon(self: threading.Thread) -> None:
        if threading.current_thread() is caller and self.ident is None:
            self.daemon = True
        start(self)

    threading.Thread.start = start_as_daemon  # type: ignore[method-assign]
    try:
        yield
    finally:
        threading.Thread.start = start  # type: ignore[method-assign]


class Place:
    """Where a user's code runs: here, in the program that defined it."""

    def _surroundings(self) -> Any:
        return nullcontext()

    @contextmanager
    def entered(self, streams: Streams) -> Iterator[None]:
        """Chance comes from `streams`, and any failure is a `ModelError`."""
        try:
            with self._surroundings(), streams.active(), _threads_as_daemons():
                yield
        except ModelError as error:
            # The reader of a circuit reports a failure of the user's code without its line.
            line = self._users_line(error.__cause__) if error.__cause__ else ""
            if line not in str(error):
                error.args = (f"{line}{error}",)
            raise
        except (Exception, SystemExit) as error:
            text = f"{self._users_line(error)}{type(error).__name__}: {error}"
            raise ModelError(text + self._advice(error)) from error

    def _users_line(self, error: BaseException) -> str:
        return ""

    def _advice(self, error: BaseException) -> str:
        return ""


class Copy(Place):
    """A folder of the listed files alone, so that a draft cannot lean on what a freeze omits."""

    def __init__(self, files: tuple[tuple[str, bytes], ...]) -> None:
        self._temporary = TemporaryDirectory(prefix=_PREFIX)
        self.folder = Path(self._temporary.name)
        self.paths = [path for path, _ in files]
        self.main = self.folder / files[0][0]
        for path, data in files:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(data)
        # Before any seeding: Torch can be seeded only once loaded, and PennyLane draws as it loads.
        load_circuit_libraries(self.folder, self.paths)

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


private_copy = cache(Copy)
HERE = Place()


@dataclass(frozen=True)
class InPlace:
    """A model whose methods run in its place, so that a relative path never reaches the project."""

    model: Any
    place: Place
    streams: Streams

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.model, name)
        if not inspect.isroutine(found):
            return found

        def call(*arguments: Any, **keywords: Any) -> Any:
            with self.place.entered(self.streams):
                returned = found(*arguments, **keywords)
            return self if returned is self.model else returned

        return call


def _users_modules() -> dict[str, Any]:
    # Read without `getattr`, which would wake a library's lazy modules.
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if _PREFIX in str(inspect.getattr_static(module, "__spec__", ""))
    }


def _executed(copy: Copy, seed: int) -> ModuleType:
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
def _run(copy: Copy, seed: int) -> tuple[dict[str, Any], list[Restore]]:
    loaded_before = set(sys.modules)
    module = _executed(copy, seed)
    # A library that the file was first to load may have drawn from its seed too.
    if sys.modules.keys() - loaded_before - _users_modules().keys():
        module = _executed(copy, seed)
    values = [value for loaded in _users_modules().values() for value in vars(loaded).values()]
    return vars(module), rewinders(values)


def variables(copy: Copy, seed: int) -> dict[str, Any]:
    """What the main file defines, with its own generators as they were when it had run.

    It runs afresh for each seed, with its helpers. Otherwise weights that they draw as they load
    would depend on which seed a job came to first.
    """
    names, rewind = _run(copy, seed)
    for generator in rewind:
        generator()
    return names


def forget_runs() -> None:
    """Have every file run again, as in a new process."""
    _run.cache_clear()
