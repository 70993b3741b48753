"""Let a search that is recomputed on another machine settle near ties as the recorded one did."""

import os
import subprocess
from pathlib import Path

from qreferee.errors import RunError
from qreferee.running.agreement import (
    ABSOLUTE_TOLERANCE,
    RELATIVE_TOLERANCE,
    differs_elsewhere,
)
from qreferee.running.run import Run
from qreferee.store.jobs import Job
from qreferee.store.layout import Study
from qreferee.worker import ONE_THREAD


def follow_near_ties(published: Study, run: Run, job: Job) -> bool:
    """Replay a tuning job of the scratch `run` if it went another way. True if it now agrees."""
    recorded, recomputed = (
        study.artifact(job.output("ledger")) for study in (published, run.study)
    )
    if not differs_elsewhere(recorded, recomputed):
        return False
    command = [*run.python, str(Path(__file__).with_name("replay.py")), str(recorded.absolute())]
    command += [str(RELATIVE_TOLERANCE), str(ABSOLUTE_TOLERANCE)]
    command += [run.study.name, str(run.job_file(job).absolute()), run.user_folder]
    done = subprocess.run(command, cwd=run.study.project, env=os.environ | ONE_THREAD, check=False)
    if done.returncode:
        raise RunError(f"The tune job of {run.study.name} failed.")
    return not differs_elsewhere(recorded, recomputed)
