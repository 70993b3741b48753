"""Whole commands, timed as a user meets them."""

import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from ruamel.yaml import YAML

ROOT = Path(__file__).resolve().parents[1]
QREFEREE = [sys.executable, "-m", "qreferee"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
# These jobs only start up, read and write, apart from the cells that they time.
_STORING = ["commit_seeds", "materialize", "tune", "features", "readout"]
# A process inherits its parent's peak memory, so a small one starts the command.
_METER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


class Cost(NamedTuple):
    """`peak_mb` is that of the largest process."""

    wall: float
    cpu: float
    peak_mb: float


def cost_of(command, folder):
    meter = [sys.executable, "-IS", "-c", _METER, *map(str, command)]
    wall, cpu, peak = map(float, subprocess.check_output(meter, cwd=folder).split())
    return Cost(wall, cpu, peak / (2**20 if sys.platform == "darwin" else 2**10))


def best_cost(command, folder, repeats=3):
    """The quickest of several runs, after one that fills the caches."""
    return min([cost_of(command, folder) for _ in range(repeats + 1)][1:])


def from_scratch(command, project):
    for folder in ("results", ".qreferee", ".snakemake"):
        shutil.rmtree(project / folder, ignore_errors=True)
    return cost_of(command, project)


def built_in(name):
    return YAML(typ="safe").load(ROOT / f"config/{name}.yaml")


def write_protocol(project, name, protocol):
    (project / "config").mkdir(parents=True, exist_ok=True)
    YAML().dump(protocol, project / f"config/{name}.yaml")


def timings(results):
    paths = results.glob("artifacts/timings_*/*.parquet")
    return pd.concat(pd.read_parquet(path) for path in paths if path.parent.name != "timings_shown")


def overhead(cost, results):
    """The share of a run's CPU time that went on scheduling, start-up and storage."""
    timed = timings(results)
    own_work = timed["stage"].isin(_STORING) != (timed["what"] == "job")
    return 1 - timed.loc[own_work, "cpu_seconds"].sum() / cost.cpu
