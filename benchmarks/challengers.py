"""The default trial's CPU time, and each challenger's score, against another version of qreferee.

python benchmarks/challengers.py PEER_SRC [FILE.csv:TARGET ...], where PEER_SRC is the `src` folder
of another checkout. Each file is one more table to score on. Both versions get the same folds.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.dummy import DummyClassifier, DummyRegressor
from timing import print_table

OWN_SOURCE = Path(__file__).parents[1] / "src"
SCORED_SEEDS, QUBITS, MOST_ROWS = 2, 8, 2000


def three_way_xor(rows):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (rows, 6))
    return x, 1 * ((x[:, :3].prod(axis=1) > 0) ^ (rng.random(rows) < 0.03))


TABLES = {
    "cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "digits": lambda: [part[:600] for part in datasets.load_digits(return_X_y=True)],
    "three-way XOR": lambda: three_way_xor(1000),
    "uneven classes": lambda: datasets.make_classification(
        2000, 12, n_informative=6, weights=[0.9], random_state=0
    ),
}
TIMED = {
    "cancer, 569 rows": TABLES["cancer"],
    "ten digits, 600 rows": TABLES["digits"],
    "numbers, 1,500 rows": lambda: datasets.make_friedman1(1500, noise=1, random_state=0),
    "classes, 5,000 rows": lambda: datasets.make_classification(
        5000, 20, n_informative=8, random_state=0
    ),
}


def table(name):
    if name in TABLES:
        return TABLES[name]()
    path, _, target = name.rpartition(":")
    frame = pd.read_csv(path, sep=None, engine="python").dropna(subset=target)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).reset_index(drop=True)
    return frame.drop(columns=target).select_dtypes("number"), frame[target]


def scores(name):
    """Each challenger's mean score on one table, beside a model that costs nothing."""
    from qreferee import referee

    x, y = table(name)
    classifies = len(set(y)) <= 10
    model = DummyClassifier() if classifies else DummyRegressor()
    task = "classification" if classifies else "regression"
    found = referee(
        x, y, model=model, task=task, seeds=SCORED_SEEDS, cores=1, progress=False
    ).scores
    means = found[found.role == "challenger"].groupby("arm", sort=False).score.mean()
    return {"metric": found.metric.iloc[0], **means}


def seconds(name):
    """The CPU time of a circuit's default trial, after a tiny one that loads libraries."""
    import pennylane as qml

    from qreferee import referee

    @qml.qnode(qml.device("default.qubit", wires=QUBITS))
    def circuit(x):
        qml.IQPEmbedding(x, range(QUBITS), pattern=[[n, n + 1] for n in range(QUBITS - 1)])
        return [qml.expval(p(wire)) for p in (qml.X, qml.Y, qml.Z) for wire in range(QUBITS)]

    x, y = TIMED[name]()
    options = {"circuit": circuit, "cores": 1, "progress": False}
    referee(x[:100], y[:100], trials=2, folds=2, seeds=2, **options)
    start = time.process_time()
    referee(x, y, **options)
    return time.process_time() - start


def measured(source, function, name):
    """What a function of this script gives in a process that imports qreferee from `source`."""
    environment = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--measure", function, name]
    printed = subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return json.loads(printed.splitlines()[-1])


def time_rows(peer):
    for name in TIMED:
        theirs, ours = (measured(source, "seconds", name) for source in (peer, OWN_SOURCE))
        yield [name, theirs, ours, ours / theirs]


def score_rows(peer, files):
    for name in [*TABLES, *files]:
        theirs, ours = (measured(source, "scores", name) for source in (peer, OWN_SOURCE))
        metric = ours.pop("metric")
        for arm, score in ours.items():
            yield [Path(name).name, metric, arm, theirs.get(arm, ""), score]


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(globals()[sys.argv[2]](sys.argv[3])))
    elif len(sys.argv) < 2:
        sys.exit(__doc__)
    else:
        print_table(["table", "peer, s", "ours, s", "ratio"], time_rows(sys.argv[1]))
        rows = score_rows(sys.argv[1], sys.argv[2:])
        print_table(["table", "metric", "challenger", "peer", "ours"], rows)
