"""One writer per study. The system frees the lock when its holder dies, however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from qreferee.errors import RunError
from qreferee.store.layout import Study


def lock(study: Study) -> BaseFileLock:
    """A lock that is already held: keep it for as long as it is needed, then release it."""
    study.scratch.mkdir(parents=True, exist_ok=True)
    ignore = study.scratch.parent / ".gitignore"
    if not ignore.exists():
        ignore.write_text("*\n")
    held = FileLock(study.scratch / "lock")
    try:
        held.acquire(blocking=False)
    except Timeout:
        raise RunError(
            f"{study.name} is already running in another process. Wait for it, or stop it."
        ) from None
    return held


@contextmanager
def locked(study: Study) -> Iterator[None]:
    held = lock(study)
    try:
        yield
    finally:
        held.release()
