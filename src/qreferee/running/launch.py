"""Start Snakemake on a run that has been made ready, and follow its progress."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from qreferee.errors import RunError
from qreferee.protocol.source import workflow_root
from qreferee.running.progress import Progress
from qreferee.running.run import Run

LAUNCHED = "QREFEREE_LAUNCHED"
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 30
_KEPT = "Finished jobs are kept for the next run."


def launch(run: Run, cores: int, options: Sequence[str] = ()) -> None:
    """Snakemake's own output goes to a log, unless the user passes it options."""
    root, study = workflow_root(), run.study
    command = [sys.executable, "-P", "-m", "snakemake", study.name]
    command += ["--snakefile", str(root / "Snakefile"), "--cores", str(cores)]
    command += ["--workflow-profile", str(root / "profiles" / "default"), *options]
    log = study.scratch / "snakemake.log"
    log.unlink(missing_ok=True)
    # SIGINT too: a shell's background jobs ignore it, and Snakemake would inherit that.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with (
        log.open("wb") as log_file,
        Progress(run) as progress,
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
            # Snakemake gets time to cancel what it has sent to a cluster.
            os.killpg(snakemake.pid, signal.SIGINT)
            print(f"Stopping {study.name}. {_KEPT}", file=sys.stderr)
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(_GRACE_SECONDS)
            raise
        finally:
            with suppress(ProcessLookupError):
                os.killpg(snakemake.pid, signal.SIGKILL)
        progress.update()
    if snakemake.returncode:
        where = "" if options else f" Snakemake's log is {log}."
        raise RunError(f"{study.name} did not finish. {_KEPT}{where}")


def end_with_launcher() -> None:
    """Within Snakemake: its input closes if the launcher dies, and then it ends, with its jobs."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
