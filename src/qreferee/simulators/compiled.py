"""Numba compilation, cached by the content of a kernel's folder and of this one.

Numba's own cache watches only a function's file, so it serves stale code after a callee in
another file changes. Keying on content also lets a moved or archived copy reuse the cache.
The nodes of a cluster share the cache, so each kind of processor has a folder of its own.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, UserWideCacheLocator
from numba.core.registry import cpu_target
from platformdirs import user_cache_path


@cache
def _folder_digest(folder: Path) -> str:
    sources = [*sorted(folder.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:24]


@cache
def _target_digest() -> str:
    """A name for the processor that Numba compiles for, and for Numba's version."""
    target = numba.__version__, cpu_target.target_context.codegen().magic_tuple()
    return hashlib.sha256(repr(target).encode()).hexdigest()[:16]


class ContentLocator(UserWideCacheLocator):
    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("qreferee") / "kernels"
        return str(Path(root) / _folder_digest(Path(self._py_file).parent) / _target_digest())


class _FilesNamedByKey(IndexDataCacheFile):
    """A kernel's compiled versions, each in a file that is named after its argument types.

    Numba takes the next free number without a lock. Two jobs can take the same one, and the
    index then leads to code for other types. Here a race at worst costs one more compilation.
    """

    def save(self, key: Any, data: Any) -> None:
        name = self._data_name(int.from_bytes(hashlib.sha256(self._dump(key)).digest()[:8]))
        # A full disk or quota costs the next process a compilation, and this one nothing.
        with suppress(OSError):
            self._save_data(name, data)
            self._save_index(self._load_index() | {key: name})


class _SharedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _FilesNamedByKey(self.cache_path, self._impl.filename_base, stamp)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached and free of the GIL. It may call code in its own folder or this one."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(nogil=True, **options)(function)
        # Numba reads this setting while it sets up a cache; other users of Numba must not see it.
        theirs = numba.config.CACHE_LOCATOR_CLASSES  # type: ignore[attr-defined]
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.ContentLocator"  # type: ignore[attr-defined]
        try:
            # Numba finds no locator if the folder is unwritable. Each process then compiles anew.
            with suppress(RuntimeError):
                dispatcher._cache = _SharedCache(function)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = theirs  # type: ignore[attr-defined]
        return dispatcher

    return compile_lazily
