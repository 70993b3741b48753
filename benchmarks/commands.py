"""Whole commands, timed as a user meets them."""

import os
import shutil
import subprocess
import sys
import time
from typing import NamedTuple

QREFEREE = [sys.executable, "-m", "qreferee"]


class Cost(NamedTuple):
    """`peak_mb` is that of the largest process."""

    wall: float
    cpu: float
    peak_mb: float


def cost_of(command, folder):
    start = time.perf_counter()
    process = subprocess.Popen(
        list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def best_cost(command, folder, repeats=3):
    """The quickest of several runs, after one that fills the caches."""
    return min([cost_of(command, folder) for _ in range(repeats + 1)][1:])


def from_scratch(command, project):
    for folder in ("results", ".qreferee", ".snakemake"):
        shutil.rmtree(project / folder, ignore_errors=True)
    return cost_of(command, project)
