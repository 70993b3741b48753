"""Share tasks between this process and fresh ones.

The others are started anew and never forked, since the thread pools of Qiskit, LightGBM and JAX
do not survive a fork. They take seconds to start, so this process does not wait for them.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, ClassVar, Protocol

from joblib.externals import loky
from threadpoolctl import threadpool_limits

from qreferee.errors import RunError

_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")
}


class Worker(Protocol):
    """What carries out tasks, each of which it knows by its number."""

    def accepts(self, task: int) -> bool:
        """Whether a copy in another process would get the same outcome as the original."""

    def __call__(self, task: int) -> Any: ...


class _InProcess:
    """The copy of the worker that another process holds."""

    worker: ClassVar[Worker]


def shared(worker: Worker, tasks: list[int], cores: int) -> Iterator[tuple[int, Any]]:
    """Each task with its outcome. This process starts from the first, and others from the last."""
    waiting, done = deque(tasks), SimpleQueue[tuple[int, Callable[[], Any]] | None]()
    with ExitStack() as pools:
        for _ in range(min(cores, len(tasks)) - 1):
            pool = loky.ProcessPoolExecutor(
                1, initializer=_start, initargs=(worker, os.getpid()), env=_ONE_THREAD
            )
            pools.callback(pool.shutdown, kill_workers=True)
            threading.Thread(target=_feed, args=(pool, waiting, done), daemon=True).start()
        pools.callback(waiting.clear)
        left = len(tasks)
        while left:
            if done.empty() and (task := _taken(waiting.popleft)) is not None:
                outcome = worker(task)
            elif finished := done.get():
                task, outcome = finished[0], _unless_killed(finished[1])
            else:
                continue
            left -= 1
            yield task, outcome


def _taken(pop: Callable[[], int]) -> int | None:
    try:
        return pop()
    except IndexError:
        return None


def _unless_killed(result: Callable[[], Any]) -> Any:
    try:
        return result()
    except BrokenExecutor:
        raise RunError("A process was killed. If memory ran out, pass fewer `cores`.") from None


def _feed(pool: Any, waiting: deque[int], done: SimpleQueue[Any]) -> None:
    """Keep one process busy. If it cannot start or take a task, the others do its share."""
    # The pool is shut down under this thread once all tasks are done.
    with suppress(Exception):
        while waiting and pool.submit(_accepts, task := waiting[-1]).result():
            try:
                waiting.remove(task)
            except ValueError:
                continue
            try:
                future = pool.submit(_work, task)
            except Exception:
                waiting.append(task)
                done.put(None)
                raise
            future.exception()
            done.put((task, future.result))


def _start(worker: Worker, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    # Loading Torch looks like a leak to the pool, which would warn and start the process again.
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = math.inf
    _InProcess.worker = worker
    threadpool_limits(1)


def _accepts(task: int) -> bool:
    return _InProcess.worker.accepts(task)


def _work(task: int) -> Any:
    return _InProcess.worker(task)
