"""Run one job: `python -m qreferee.worker STUDY JOB_FILE USER_FOLDER`, from the project.

It hands the job to the study's job server, if there is one. These two commands and the job file are
all that a later qreferee needs to run a frozen archive.
"""

import _thread
import atexit
import gc
import json
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from qreferee.errors import DataError, RunError, exit_on_error
from qreferee.store.digests import digest_bytes, digest_json
from qreferee.store.engines import engine_digest
from qreferee.store.jobs import Job
from qreferee.store.layout import Study
from qreferee.store.stage_table import STAGES, code_digest
from qreferee.store.user_files import read_user_file

SERVERS = "QREFEREE_JOB_SERVERS"
# Tells a job server which of the user's files its jobs will run, as a JSON list.
USER_FILES = "QREFEREE_USER_FILES"
_WATCH_SECONDS = 0.5
# A sum's last bits depend on how it is split among threads, so jobs run side by side instead.
ONE_THREAD = {
    **{f"{pool}_NUM_THREADS": "1" for pool in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON")},
    "VECLIB_MAXIMUM_THREADS": "1",
}


def stage_function(stage: str) -> Callable[..., None]:
    module, function = STAGES[stage].function.split(":")
    return getattr(import_module(f"qreferee.stages.{module}"), function)


def execute(study: Study, job: Job, user_folder: Path) -> None:
    from qreferee.store.context import Context

    def refuse_edited_source() -> None:
        engines = job.parameters.get("engines", {})
        edited = any(engine_digest(engine) != digest for engine, digest in engines.items())
        if edited or code_digest.__wrapped__(job.stage) != job.code:
            raise RunError("qreferee's source changed after this run was planned. Run it again.")
        for path, digest in job.user_files.items():
            if digest_bytes(read_user_file(user_folder, path)) != digest:
                raise RunError(f"{path} changed after this run was planned. Run it again.")

    refuse_edited_source()
    study.artifact(job.timings).unlink(missing_ok=True)
    stage = stage_function(job.stage)
    context = Context(study, job, user_folder)
    with context.timing("job"):
        stage(context)
    # Modules load lazily, so an edit during the job counts too. Timings mark a job as whole.
    refuse_edited_source()
    context.write_timings()
    context.drop_spent_inputs()


def tune_process() -> None:
    os.environ.update(ONE_THREAD)
    # Importing the libraries makes objects that never die. Scanning them, then and at exit, would
    # take a quarter of a short job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def end_after(wait: Callable[[], object]) -> None:
    """Kill this process once `wait` returns. An artifact is whole or absent, so nothing is hurt."""

    def watch() -> None:
        with suppress(OSError):
            wait()
        os.kill(os.getpid(), signal.SIGKILL)

    # Not through `threading`, whose count must show only the threads that a model left running.
    _thread.start_new_thread(watch, ())


def _wait_for_the_end_of(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)


def run_job(name: str, job_file: str, user_folder: str) -> None:
    with exit_on_error():
        job = Job.from_json(Path(job_file).read_bytes())
        try:
            execute(Study(Path(), name), job, Path(user_folder))
        except DataError as error:
            from qreferee.datasets.download import DataUnavailable

            if not isinstance(error, DataUnavailable):
                raise
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(os.EX_UNAVAILABLE) from None


def server_address(name: str) -> str:
    """In Linux's abstract namespace, which leaves no file behind. A server has one project."""
    return "\0qreferee-" + digest_json([os.environ[SERVERS], str(Path.cwd()), name])


def _hand_over(name: str, *arguments: str) -> int | None:
    """The job's exit status, or None if the study has no job server."""
    with exit_on_error(), socket.socket(socket.AF_UNIX) as server:
        if not os.environ.get(SERVERS) or server.connect_ex(server_address(name)):
            return None
        status = b""
        with suppress(ConnectionError):
            # With this worker's standard output and error, which the job then writes to.
            socket.send_fds(server, [json.dumps([name, *arguments]).encode() + b"\n"], [1, 2])
            status = server.makefile("rb").read()
        if not status:
            raise RunError("A job was killed. If memory ran out, run it with fewer --cores.")
        return int(status)


def _run_here(*arguments: str) -> None:
    """Run the job and end, even if a user's model has left a thread running."""
    status = 1
    try:
        run_job(*arguments)
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 1
        raise
    finally:
        if threading.active_count() > 1:
            sys.stdout.flush()
            os._exit(status)


def main(*arguments: str) -> None:
    end_after(partial(_wait_for_the_end_of, os.getppid()))
    if (status := _hand_over(*arguments)) is None:
        tune_process()
        _run_here(*arguments)
    elif status:
        raise SystemExit(status)


if __name__ == "__main__":
    main(*sys.argv[1:])
