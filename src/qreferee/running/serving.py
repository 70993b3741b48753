"""Start a job server for each run that has enough jobs to repay it."""

import atexit
import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterable

from qreferee.running.run import Run
from qreferee.store.jobs import Job
from qreferee.worker import SERVERS, USER_FILES, server_address

_LEAST_JOBS = 6
# Without these, glibc hands each large array back to the system and faults it in again.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**26)}


def serve_jobs(runs: Iterable[Run]) -> None:
    """Workers that this process starts from now on hand their jobs to these servers."""
    # On macOS, the system's own libraries do not survive a fork.
    if sys.platform != "linux":
        return
    os.environ[SERVERS] = secrets.token_hex()
    for run in runs:
        if len(pending := run.pending()) >= _LEAST_JOBS:
            atexit.register(_stop, _start(run, [job for job in pending if not job.local]))


def _start(run: Run, jobs: list[Job]) -> subprocess.Popen[bytes]:
    stages = ",".join(sorted({job.stage for job in jobs}))
    files = {USER_FILES: json.dumps(sorted({path for job in jobs for path in job.user_files}))}
    # It listens before the server is up, so that the first jobs wait their turn.
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(server_address(run.study.name))
        listener.listen(socket.SOMAXCONN)
        return subprocess.Popen(
            run.module_command("qreferee.job_server", str(listener.fileno()), stages),
            env=_KEEP_FREED_MEMORY | {k: v for k, v in os.environ.items() if k != SERVERS} | files,
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stderr=sys.stdout,
        )


def _stop(server: subprocess.Popen[bytes]) -> None:
    server.terminate()
    server.wait()
