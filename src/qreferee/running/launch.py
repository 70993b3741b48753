"""Start Snakemake on a run that has been made ready, and follow its progress."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress

from qreferee.errors import RunError
from qreferee.protocol.source import workflow_root
from qreferee.running.progress import Progress
from qreferee.running.run import Run

LAUNCHED = "QREFEREE_LAUNCHED"
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 30


def launch(run: Run, cores: int, options: Sequence[str] = ()) -> None:
    """Snakemake's own output goes to a log, unless the user passes it options."""
    root, study = workflow_root(), run.study
    command = [sys.executable, "-P", "-m", "snakemake", study.name]
    command += ["--snakefile", str(root / "Snakefile"), "--cores", str(cores)]
    command += ["--workflow-profile", str(root / "profiles" / "default"), *options]
    log = study.scratch / "snakemake.log"
    with (
        log.open("wb") as log_file,
        Progress(run) as progress,
        # Snakemake watches its input, which closes if this process dies, and then ends its jobs.
        subprocess.Popen(
            command,
            cwd=study.project,
            env={**os.environ, LAUNCHED: study.name},
            stdin=subprocess.PIPE,
            stderr=None if options else log_file,
            start_new_session=True,
        ) as snakemake,
    ):
        try:
            while snakemake.poll() is None:
                progress.update()
                with suppress(subprocess.TimeoutExpired):
                    snakemake.wait(_POLL_SECONDS)
        except KeyboardInterrupt:
            os.killpg(snakemake.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(_GRACE_SECONDS)
            raise
        finally:
            with suppress(ProcessLookupError):
                os.killpg(snakemake.pid, signal.SIGKILL)
        progress.update()
    if snakemake.returncode:
        where = "" if options else f" Snakemake's log is {log}."
        raise RunError(
            f"{study.name} did not finish. Finished jobs are kept for the next run.{where}"
        )
