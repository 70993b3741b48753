"""Load the libraries once, and fork a process for each job that a worker hands over.

Importing them takes longer than most jobs do. A fork keeps jobs as far apart as fresh processes.
It runs as `python -m qreferee.job_server SOCKET_FD STAGE,... USER_FOLDER`, from the project, until
its parent ends.
"""

import atexit
import gc
import json
import os
import signal
import socket
import struct
import sys
import threading
import traceback
import warnings
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from qreferee.errors import QrefereeError
from qreferee.worker import USER_FILES, end_after, run_job, stage_function, tune_process

_PATIENCE_SECONDS = 0.5
# A study's name and two relative paths.
_LONGEST_MESSAGE = 4096
# What the models load once they are used.
_FOR_CELLS = (
    "qreferee.models.ising_reservoir", "qreferee.models.random_layers",
    "qreferee.models.learners.ensembles", "sklearn.kernel_approximation", "sklearn.svm",
)  # fmt: skip


def _preload(stages: list[str], user_folder: Path) -> None:
    """Import, and compute nothing: a fork would wait for ever on a thread pool started here."""
    import numba

    for stage in stages:
        stage_function(stage)
    for module in ("pandas", *(_FOR_CELLS if "readout" in stages else ())):
        import_module(module)
    if files := json.loads(os.environ.pop(USER_FILES, "[]")):
        from qreferee.models.users.imports import load_circuit_libraries

        # A job says itself what is wrong with its files.
        with suppress(QrefereeError):
            load_circuit_libraries(user_folder, files)
    # Numba sets itself up at its first compilation, even of a kernel that it finds in its cache.
    numba.njit(lambda: 0)()
    gc.freeze()


def is_own(worker: socket.socket) -> bool:
    """An abstract socket has no permissions, so the machine's other users are refused here."""
    peer = worker.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
    return bool(struct.unpack("iII", peer)[1] == os.geteuid())


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _fork_for_workers(listener: socket.socket, parent: int) -> socket.socket | None:
    """Returns a worker's connection in each fork, and None in the server when it is done.

    Unlike those of `socketserver`, these forks exit normally, and so run their exit handlers.
    """
    # Python 3.12 warns of Arrow's allocator thread, though that allocator handles forks.
    warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning, __name__)
    listener.settimeout(_PATIENCE_SECONDS)
    while os.getppid() == parent:
        _reap(os.WNOHANG)
        with suppress(TimeoutError):
            worker, _ = listener.accept()
            if is_own(worker) and os.fork() == 0:
                return worker
            worker.close()
    return None


def _receive(worker: socket.socket) -> list[str]:
    """The worker's arguments. Its output streams, which lead to the job's log, become ours."""
    message, streams, _, _ = socket.recv_fds(worker, _LONGEST_MESSAGE, 2)
    for ours, theirs in enumerate(streams, start=1):
        os.dup2(theirs, ours)
        os.close(theirs)
    return json.loads(message)


def _serve(worker: socket.socket) -> None:
    """Run the worker's job, and answer with its exit status."""
    # A model's own forks may outlive a killed job, and must not keep the worker waiting.
    os.register_at_fork(after_in_child=worker.close)
    status = 1
    try:
        arguments = _receive(worker)
        # The worker sends nothing more, so this read returns only if it has been killed.
        end_after(lambda: worker.recv(1))
        run_job(*arguments)
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            worker.sendall(b"%d" % status)
        # Left open, so that the worker waits until this process has said its last.
        worker.detach()


def _skip_teardown() -> None:
    """Freeing the libraries' objects would make a fork copy every page that they lie in."""
    sys.stdout.flush()
    os._exit(0)


def main(listener_fd: int, stages: list[str], user_folder: Path) -> None:
    parent, worker = os.getppid(), None
    atexit.register(_skip_teardown)  # The first to be registered runs last.
    tune_process()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), socket.socket(fileno=listener_fd) as listener:
        _preload(stages, user_folder)
        worker = _fork_for_workers(listener, parent)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if worker:
        _serve(worker)
        # A normal exit would first wait for any task that a model left running in a thread pool.
        if threading.active_count() > 1:
            atexit._run_exitfuncs()
    else:
        _reap(0)


if __name__ == "__main__":
    main(int(sys.argv[1]), [stage for stage in sys.argv[2].split(",") if stage], Path(sys.argv[3]))
