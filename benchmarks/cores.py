"""One core against two, on a slice of the parity study: MNIST with four seeds.

python benchmarks/cores.py. It downloads MNIST unless QREFEREE_DATA has it.
"""

import tempfile
from pathlib import Path

import pandas as pd
from commands import QREFEREE, from_scratch
from ruamel.yaml import YAML
from timing import print_table

CLAIMS = ("matched_rivals", "challengers", "entanglement", "interaction")


def sliced():
    protocol = YAML(typ="safe").load(Path(__file__).parents[1] / "config/parity.yaml")
    for arm in protocol["arms"].values():
        arm.get("only", {}).pop("dataset", None)
    return protocol | {
        "datasets": {"mnist": protocol["datasets"]["mnist"]},
        "seeds": protocol["seeds"][:4],
        "claims": {name: protocol["claims"][name] for name in CLAIMS},
    }


def row(project, cores):
    cost = from_scratch([*QREFEREE, "run", "slice", "--cores", cores], project)
    timings = pd.concat(map(pd.read_parquet, project.glob("results/*/artifacts/timings_*/*")))
    in_cells = timings.loc[timings["what"] != "job", "cpu_seconds"].sum()
    return [cores, cost.wall, cost.cpu, f"{1 - in_cells / cost.cpu:.0%}", round(cost.peak_mb)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "config").mkdir()
        YAML().dump(sliced(), Path(folder) / "config/slice.yaml")
        rows = [row(Path(folder), cores) for cores in (2, 1)]
    print_table(["cores", "seconds", "CPU seconds", "CPU outside cells", "peak MB"], rows)
    print(f"\nTwo cores are {rows[1][1] / rows[0][1]:.2f} times as fast as one.")
