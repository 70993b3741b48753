"""The default trial of an 8-qubit circuit on 600 rows, through Python, the CLI and Snakemake.

python benchmarks/trials.py [KIND...]. The commands go from `init` to a frozen report. Python scores
every row and saves the report, and its time leaves out imports.
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from commands import QREFEREE, SNAKEMAKE, cost_of, from_scratch
from sklearn.datasets import make_classification
from timing import print_table

from qreferee import referee
from qreferee.api.in_memory import REMEMBERED

CIRCUIT = """\
import numpy as np
import pennylane as qml

weights = np.random.default_rng(0).uniform(0, 2 * np.pi, (3, 1, 8, 3))


@qml.qnode(qml.device("default.qubit", wires=8))
def circuit(x, weights):
    for layer in weights:
        qml.AngleEmbedding(x, range(8))
        qml.StronglyEntanglingLayers(layer, range(8))
    return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in range(8)]
"""
X, Y = make_classification(600, 8, n_informative=5, n_redundant=0, random_state=0)


def seconds(work):
    REMEMBERED.clear()  # or a later call would reuse the rivals of an earlier one
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def trial(kind):
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "c.py").write_text(CIRCUIT)
        pd.DataFrame(X).add_prefix("x").assign(y=Y).to_csv(project / "t.csv", index=False)
        options = {"circuit": runpy.run_path(project / "c.py")["circuit"], "kind": kind}
        python = seconds(lambda: referee(X, Y, progress=False, **options).save(project / "python"))
        init = ["init", "s", "--data", "t.csv", "--target", "y", "--circuit", "c.py:circuit"]
        steps = [*init, "--as", kind], ["freeze", "s"]
        before = sum(cost_of([*QREFEREE, *step], project).wall for step in steps)
        runs = [*QREFEREE, "run", "s"], [*SNAKEMAKE, "s", "--cores", "all"]
        return [kind, round(python), *(round(before + from_scratch(c, project).wall) for c in runs)]


def tiny():
    """The Ising reservoir against one rival, with two seeds, two folds and four trials."""
    return referee(X[:200], Y[:200], seeds=2, folds=2, trials=4, rivals=["rff"], progress=False)


if __name__ == "__main__":
    first, again = seconds(tiny), seconds(tiny)
    print(f"A tiny study from Python: {first:.1f} s, and {again:.1f} s the second time.\n")
    kinds = sys.argv[1:] or ["features", "kernel", "trained"]
    print_table(["kind", "Python, s", "CLI, s", "Snakemake, s"], map(trial, kinds))
