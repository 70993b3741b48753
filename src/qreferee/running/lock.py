"""One writer per study. The system frees the lock when its holder dies, however it dies."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from qreferee.errors import RunError
from qreferee.store.ignoring import ignore_folder
from qreferee.store.layout import Study


@contextmanager
def locked(study: Study) -> Iterator[None]:
    lock = FileLock(study.scratch_file("lock"))
    study.scratch.mkdir(parents=True, exist_ok=True)
    ignore_folder(study.scratch.parent)
    try:
        held = lock.acquire(blocking=False)
    except Timeout:
        raise RunError(
            f"{study.name} is already running in another process. Wait for it, or stop it."
        ) from None
    with held:
        yield
