"""Run a user's file beside the files that it lists, and say where in them it failed."""

import inspect
import io
import random
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from qreferee.errors import ModelError

_PREFIX = "qreferee-model-"


class Copy:
    """Code runs beside its listed files alone, so a draft cannot lean on what a freeze omits."""

    def __init__(self, files: tuple[tuple[str, bytes], ...]) -> None:
        self._temporary = TemporaryDirectory(prefix=_PREFIX)
        self.folder = Path(self._temporary.name)
        self.main = self.folder / files[0][0]
        for path, data in files:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(data)

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Imports and relative paths lead here, and a failure names the user's line."""
        before, sys.path = sys.path, [*sys.path, str(self.main.parent), str(self.folder)]
        try:
            with chdir(self.folder):
                yield
        except ModelError:
            raise
        except (Exception, SystemExit) as error:
            raise ModelError(self._explained(error)) from error
        finally:
            sys.path = before

    def _explained(self, error: BaseException) -> str:
        text = f"{type(error).__name__}: {error}"
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            if (file := Path(frame.filename)).is_relative_to(self.folder):
                text = f"{file.relative_to(self.folder)}, line {frame.lineno}: {text}"
                break
        if isinstance(error, ModuleNotFoundError):
            return f"{text}. Install it or, if it is your file, list it under the arm's `needs`."
        if isinstance(error, FileNotFoundError):
            return (
                f"{text}. List it under the arm's `needs`, or give `qreferee init` --needs. Code "
                'that reads the data set belongs under `if __name__ == "__main__":`.'
            )
        return text


private_copy = cache(Copy)


@dataclass(frozen=True)
class InCopy:
    """A model whose methods run in the copy, so that a relative path never reaches the project."""

    model: Any
    copy: Copy

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.model, name)
        return self.copy.entered()(found) if callable(found) else found


def seed_global_generators(seed: int) -> None:
    """Users' code often draws from these, and must give the same model on every run."""
    import numpy as np

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def _is_users(module: object) -> bool:
    # Read without `getattr`, which would wake a library's lazy modules.
    return _PREFIX in str(inspect.getattr_static(module, "__spec__", ""))


@lru_cache(maxsize=1)
def variables(copy: Copy, seed: int) -> dict[str, Any]:
    """What the main file defines.

    It runs afresh for each seed, with its helpers. Otherwise weights that they draw as they load
    would depend on which seed a job came to first.
    """
    for name in [name for name, loaded in sys.modules.copy().items() if _is_users(loaded)]:
        del sys.modules[name]
    # A name of its own, since the file may be called pennylane.py or random.py.
    spec = spec_from_file_location("qreferee_user", copy.main)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    seed_global_generators(seed)
    with copy.entered(), redirect_stdout(io.StringIO()):
        spec.loader.exec_module(module)
    return vars(module)
