"""Numba compilation, cached by the content of a kernel's folder and of this one.

Numba's own cache watches only a function's file, so it serves stale code after a callee in
another file changes. Keying on content also lets a moved or archived copy reuse the cache.
"""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import UserWideCacheLocator
from platformdirs import user_cache_path


@cache
def _folder_digest(folder: Path) -> str:
    sources = [*sorted(folder.glob("*.py")), *sorted(Path(__file__).parent.glob("*.py"))]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:24]


class ContentLocator(UserWideCacheLocator):
    def get_cache_path(self) -> str:
        root = os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("qreferee") / "kernels"
        return str(Path(root) / _folder_digest(Path(self._py_file).parent))


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached and free of the GIL. It may call code in its own folder or this one."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        # Numba reads this setting while decorating; other users of Numba must not see it.
        theirs = numba.config.CACHE_LOCATOR_CLASSES  # type: ignore[attr-defined]
        numba.config.CACHE_LOCATOR_CLASSES = f"{__name__}.ContentLocator"  # type: ignore[attr-defined]
        try:
            return numba.njit(cache=True, nogil=True, **options)(function)
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = theirs  # type: ignore[attr-defined]

    return compile_lazily
