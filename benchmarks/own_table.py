"""A user's table from `init` to report, and how the cost grows with its rows.

python benchmarks/own_table.py. The tables are generated. The larger two get 3 trials in place of
16, which changes their time but not their memory.
"""

import tempfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from commands import QREFEREE, cost_of, timings
from sklearn.datasets import make_classification
from timing import print_table

from qreferee.evaluation.variant import cell_name

CASES = [(2_000, 20, 16), (10_000, 100, 3), (100_000, 100, 3)]


def matched_seconds(results):
    """CPU time spent within the matched arms' cells."""
    cells = pd.read_parquet(results / "scores.parquet").query("role != 'challenger'")
    names = list(map(cell_name, cells["dataset"], cells["seed"], cells["variant"]))
    timed = timings(results)
    return float(timed.loc[timed["what"].isin(names), "cpu_seconds"].sum())


def case(rows, columns, trials):
    inputs, target = make_classification(rows, columns, n_informative=8, random_state=0)
    table = pd.DataFrame(inputs.round(5)).add_prefix("x").assign(y=target)
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        pyarrow.csv.write_csv(pa.Table.from_pandas(table), project / "t.csv")
        costs = [cost_of([*QREFEREE, "init", "mine", "--data", "t.csv", "--target", "y"], project)]
        protocol = project / "config/mine.yaml"
        protocol.write_text(protocol.read_text().replace("trials: 16", f"trials: {trials}"))
        costs += [cost_of([*QREFEREE, step, "mine"], project) for step in ("freeze", "run")]
        matched = matched_seconds(project / "results/mine")
    wall, peak = sum(cost.wall for cost in costs), max(cost.peak_mb for cost in costs)
    return [f"{rows:,} × {columns}", trials, wall, matched, round(peak)]


if __name__ == "__main__":
    headings = ["table", "trials", "init, freeze and run, s", "matched arms, CPU s", "peak MB"]
    print_table(headings, [case(*sizes) for sizes in CASES])
