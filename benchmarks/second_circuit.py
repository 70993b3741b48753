"""What a second circuit on the same table costs, as a share of the first, in CPU time."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from qiskit.circuit.library import zz_feature_map
from sklearn.datasets import load_breast_cancer
from timing import print_table

from qreferee import referee

FILE = "from qiskit.circuit.library import zz_feature_map\ncircuit = zz_feature_map(6, reps={})\n"


def cpu_seconds(work, *arguments, **options):
    before = sum(os.times()[:4])
    work(*arguments, **options)
    return sum(os.times()[:4]) - before


def from_python(table):
    x, y = table.drop(columns="target"), table["target"]
    options = {"cores": 1, "progress": False}
    referee(x[::5], y[::5], circuit=zz_feature_map(6), seeds=2, folds=2, trials=2, **options)
    return [cpu_seconds(referee, x, y, circuit=zz_feature_map(6, n), **options) for n in (1, 2)]


def in_the_workflow(table):
    """A draft is run, and run again once the circuit's file has been edited."""
    with TemporaryDirectory() as folder:

        def command(words):
            program = [sys.executable, "-m", "qreferee", *words.split()]
            subprocess.run(program, cwd=folder, check=True, capture_output=True)

        table.to_csv(Path(folder, "t.csv"), index=False)
        seconds = []
        for repetitions in (1, 2):
            Path(folder, "c.py").write_text(FILE.format(repetitions))
            if repetitions == 1:
                command("init s --data t.csv --target target --circuit c.py:circuit")
            seconds.append(cpu_seconds(command, "run s --cores 1"))
        return seconds


if __name__ == "__main__":
    cancer = load_breast_cancer(as_frame=True).frame
    timed = {"Python": from_python(cancer), "CLI": in_the_workflow(cancer)}
    rows = ([name, first, second, second / first] for name, (first, second) in timed.items())
    print_table(["interface", "first, s", "second, s", "share"], rows)
