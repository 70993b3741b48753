"""A user's table from `init` to a frozen report, with all its default rivals, and the quickstart.

python benchmarks/own_table.py [ROWS...]. The tables are generated, with 30 columns.
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd
from commands import QREFEREE, built_in, cost_of, timings, write_protocol
from sklearn.datasets import make_classification
from timing import print_table

from qreferee.evaluation.variant import cell_name

COLUMNS = 30


def slowest_arms(results):
    """The three arms that took most CPU time, each with its share of the time in all cells."""
    cells = pd.read_parquet(results / "scores.parquet")
    names = map(cell_name, cells["dataset"], cells["seed"], cells["variant"])
    timed = timings(results)
    arms = timed["what"].map(dict(zip(names, cells["arm"], strict=True)))
    seconds = timed["cpu_seconds"].groupby(arms).sum()
    return ", ".join(
        f"{arm} {share:.0%}" for arm, share in (seconds / seconds.sum()).nlargest(3).items()
    )


def row(label, project, name, costs):
    results = project / "results" / name
    stored = sum(path.stat().st_size for path in results.rglob("*") if path.is_file()) / 1e6
    wall, peak = sum(cost.wall for cost in costs), max(cost.peak_mb for cost in costs)
    return [label, round(wall), round(peak), round(stored), slowest_arms(results)]


def table(project, rows):
    inputs, target = make_classification(rows, COLUMNS, n_informative=8, random_state=0)
    frame = pd.DataFrame(inputs.round(5)).add_prefix("x").assign(y=target)
    frame.to_csv(project / "t.csv", index=False)
    steps = [
        ["init", "mine", "--data", "t.csv", "--target", "y"],
        ["freeze", "mine"],
        ["run", "mine"],
    ]
    costs = [cost_of([*QREFEREE, *step], project) for step in steps]
    return row(f"{rows:,} rows", project, "mine", costs)


def quickstart(project):
    write_protocol(project, "quickstart", built_in("quickstart"))
    cost = cost_of([*QREFEREE, "run", "quickstart"], project)
    return row("the quickstart", project, "quickstart", [cost])


def measured(case, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        return case(Path(folder), *arguments)


if __name__ == "__main__":
    sizes = [*map(int, sys.argv[1:])] or [600, 6_000, 60_000]
    cases = [(quickstart,), *((table, rows) for rows in sizes)]
    headings = ["study", "seconds", "peak MB", "MB on disk", "slowest arms"]
    print_table(headings, (measured(*case) for case in cases))
