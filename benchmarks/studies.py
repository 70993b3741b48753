"""The cost of built-in studies on two cores, and the share of it that is not their own work.

    python benchmarks/studies.py            # the quickstart and qbm, which need no data
    python benchmarks/studies.py parity ... # any others; these take minutes

Each is frozen and run in a temporary folder. `--project FOLDER` runs it there, as it stands.
"""

import argparse
import tempfile
from pathlib import Path

from commands import QREFEREE, built_in, cost_of, overhead, write_protocol
from timing import print_table


def row(project, name):
    cost = cost_of([*QREFEREE, "run", name, "--cores", 2], project)
    results = project / "results" / name
    disk = sum(path.stat().st_size for path in results.rglob("*.parquet")) / 1e9
    sizes = [round(cost.wall), round(cost.cpu), round(cost.peak_mb), disk]
    return [name, *sizes, f"{overhead(cost, results):.1%}"]


def scratch_row(name):
    with tempfile.TemporaryDirectory() as folder:
        write_protocol(Path(folder), name, built_in(name))
        cost_of([*QREFEREE, "freeze", name], folder)
        return row(Path(folder), name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["quickstart", "qbm"])
    parser.add_argument("--project", type=Path)
    asked = parser.parse_args()
    print_table(
        ["study", "seconds", "CPU seconds", "peak MB", "GB on disk", "overhead"],
        (row(asked.project, name) if asked.project else scratch_row(name) for name in asked.names),
    )
