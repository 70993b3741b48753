"""Run one job: `python -m qreferee.worker STUDY JOB_FILE USER_FOLDER`, from the project.

This command, its exit status and the job file are all that a later qreferee needs to run a frozen
archive.
"""

import atexit
import gc
import json
import os
import sys
from importlib import import_module
from pathlib import Path

from qreferee.errors import DataError, RunError, exit_on_error
from qreferee.store.digests import digest_bytes
from qreferee.store.jobs import Job
from qreferee.store.layout import Study
from qreferee.store.stage_table import STAGES, code_digest
from qreferee.store.user_files import read_user_file

# A sum's last bits depend on how it is split among threads, so jobs run side by side instead.
_THREAD_LIMITS = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)  # fmt: skip


def execute(study: Study, job: Job, user_folder: Path) -> None:
    from qreferee.store.context import Context

    def refuse_edited_source() -> None:
        if code_digest.__wrapped__(job.stage) != job.code:
            raise RunError("qreferee's source changed after this run was planned. Run it again.")
        for path, digest in job.user_files.items():
            if digest_bytes(read_user_file(user_folder, path)) != digest:
                raise RunError(f"{path} changed after this run was planned. Run it again.")

    refuse_edited_source()
    study.artifact(job.timings).unlink(missing_ok=True)
    module, function = STAGES[job.stage].function.split(":")
    stage = getattr(import_module(f"qreferee.stages.{module}"), function)
    context = Context(study, job, user_folder)
    with context.timing("job"):
        stage(context)
    # Modules load lazily, so an edit during the job counts too. Timings mark a job as whole.
    refuse_edited_source()
    context.write_timings()


def main(name: str, job_file: str, user_folder: str) -> None:
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    # Importing the libraries makes objects that never die. Scanning them, then and at exit, would
    # take a quarter of a short job.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with exit_on_error():
        job = Job(**json.loads(Path(job_file).read_bytes()))
        try:
            execute(Study(Path(), name), job, Path(user_folder))
        except DataError as error:
            from qreferee.datasets.download import DataUnavailable

            if not isinstance(error, DataUnavailable):
                raise
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(os.EX_UNAVAILABLE) from None


if __name__ == "__main__":
    main(*sys.argv[1:])
