"""Sharing rows among threads, in chunks that do not depend on how many threads there are."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Event

import numba

_WORKING_BYTES = 2**31  # threads are held back so that their states fit in this together
_allowed: ContextVar[int | None] = ContextVar("allowed_threads", default=None)


def default_threads() -> int:
    """NUMBA_NUM_THREADS, or fewer under `at_most_threads`."""
    available: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return min(available, _allowed.get() or available)


@contextmanager
def at_most_threads(count: int) -> Iterator[None]:
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


def each_chunk(
    work: Callable[[slice], None], rows: int, size: int, threads: int | None, thread_bytes: int
) -> None:
    """Call `work` on each slice of `size` rows.

    No thread outlives the call, so the process may fork afterwards.
    """
    starts = range(0, rows, size)
    count = max(1, min(threads or default_threads(), len(starts), _WORKING_BYTES // thread_bytes))
    abandoned = Event()

    def take_share(thread: int) -> None:
        for start in starts[thread::count]:
            if not abandoned.is_set():
                work(slice(start, start + size))

    if count == 1:
        take_share(0)
        return
    with ThreadPoolExecutor(count) as pool:
        try:
            list(pool.map(take_share, range(count)))
        finally:
            abandoned.set()
