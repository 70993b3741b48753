"""One core against two, on a slice of the parity study: MNIST with four seeds.

python benchmarks/cores.py. It downloads MNIST unless QREFEREE_DATA has it.
"""

import tempfile
from pathlib import Path

from commands import QREFEREE, built_in, from_scratch, write_protocol
from timing import print_table

CLAIMS = ("matched_rivals", "challengers", "entanglement", "interaction")


def sliced():
    protocol = built_in("parity")
    for arm in protocol["arms"].values():
        arm.get("only", {}).pop("dataset", None)
    return protocol | {
        "datasets": {"mnist": protocol["datasets"]["mnist"]},
        "seeds": protocol["seeds"][:4],
        "claims": {name: protocol["claims"][name] for name in CLAIMS},
    }


def row(project, cores):
    cost = from_scratch([*QREFEREE, "run", "slice", "--cores", cores], project)
    return [cores, cost.wall, cost.cpu, round(cost.peak_mb)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        write_protocol(Path(folder), "slice", sliced())
        rows = [row(Path(folder), cores) for cores in (2, 1)]
    print_table(["cores", "seconds", "CPU seconds", "peak MB"], rows)
    print(f"\nTwo cores are {rows[1][1] / rows[0][1]:.2f} times as fast as one.")
