"""Start Snakemake on a run that has been made ready, and follow its progress."""

import io
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from qreferee.errors import RunError
from qreferee.protocol.source import workflow_root
from qreferee.running.progress import Progress
from qreferee.running.run import Run
from qreferee.running.slurm import slurm_options

LAUNCHED = "QREFEREE_LAUNCHED"
_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.5, 10
# A large study or a slow file system is polled less often.
_MOST_TIME_POLLING = 0.005
_GRACE_SECONDS = 30
_KEPT = "Finished jobs are kept for the next run."


def launch(run: Run, cores: int, options: Sequence[str] = ()) -> None:
    """Snakemake's own output goes to a log, unless it has options or runs on Slurm."""
    root, study = workflow_root(), run.study
    options = slurm_options(options) or options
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
            # What -P does, for the Snakemake that starts each job on a node.
            env={**os.environ, LAUNCHED: study.name, "PYTHONSAFEPATH": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if options else log_file,
            start_new_session=True,
        ) as snakemake,
    ):
        stopping = threading.Event()
        relay = threading.Thread(target=_relay, args=(snakemake.stdout, stopping), daemon=True)
        relay.start()
        try:
            while snakemake.poll() is None:
                start = time.perf_counter()
                progress.update()
                pause = (time.perf_counter() - start) / _MOST_TIME_POLLING
                with suppress(subprocess.TimeoutExpired):
                    snakemake.wait(min(max(pause, _POLL_SECONDS), _SLOWEST_POLL_SECONDS))
        except KeyboardInterrupt:
            stopping.set()
            # Snakemake gets time to cancel what it has sent to a cluster.
            _signal_group(snakemake.pid, signal.SIGINT)
            print(f"Stopping {study.name}. {_KEPT}", file=sys.stderr)
            with suppress(subprocess.TimeoutExpired):
                snakemake.wait(_GRACE_SECONDS)
            raise
        finally:
            _signal_group(snakemake.pid, signal.SIGKILL)
        relay.join(_GRACE_SECONDS)
        progress.update()
    if snakemake.returncode:
        where = "" if options else f" The logs are {log} and those in {study.scratch / 'logs'}."
        raise RunError(f"{study.name} did not finish. {_KEPT}{where}")


def _signal_group(leader: int, number: signal.Signals) -> None:
    # The group may have ended. macOS says "not permitted" when only zombies are left in it.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, number)


def _relay(jobs: IO[bytes], stopping: threading.Event) -> None:
    """Pass on what the jobs print, but not the tracebacks of those interrupted while importing."""
    # The pipe is closed under this thread if the run ends early.
    with suppress(OSError, ValueError):
        while chunk := os.read(jobs.fileno(), io.DEFAULT_BUFFER_SIZE):
            if not stopping.is_set():
                with suppress(BrokenPipeError):
                    os.write(1, chunk)


def end_with_launcher() -> None:
    """Within Snakemake: its input closes if the launcher dies, and then it ends, with its jobs."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
