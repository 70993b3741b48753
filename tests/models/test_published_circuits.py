"""Two trained circuits of Bowles et al. (arXiv:2403.07059), against their published accuracies."""

import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support.projects import published, run_here, write_study

from qreferee.commands.init import init
from qreferee.protocol.document import parse_document
from qreferee.protocol.freeze import freeze_study
from qreferee.store.layout import Study

DATA = Path(os.environ.get("QREFEREE_DATA", "data")) / "qml-benchmarks"
FILE = """\
import pennylane as qml

WIRES, LAYERS, REPEATS = range({inputs}), {n_layers}, {repeats}
weight_shapes = {{"turns": (LAYERS, len(WIRES)), "angles": (LAYERS, len(WIRES), 3)}}
device = qml.device("default.qubit", wires=WIRES)


@qml.qnode(device)
def IQPVariationalClassifier(x, angles):
    qml.IQPEmbedding(x, WIRES, n_repeats=REPEATS)
    qml.StronglyEntanglingLayers(angles, WIRES, imprimitive=qml.CZ)
    return qml.expval(qml.Z(0) @ qml.Z(1))


@qml.qnode(device)
def DressedQuantumCircuitClassifier(x, turns):
    for wire in WIRES:
        qml.Hadamard(wire)
        qml.RY(x[wire], wire)
    qml.BasicEntanglerLayers(turns, WIRES, rotation=qml.RY)
    return [qml.expval(qml.Z(wire)) for wire in WIRES]
"""


def accuracy(project, row):
    """The circuit at its published depth, tuned and scored as `init` sets it up."""
    project.mkdir()
    for part in ("train", "test"):
        shutil.copyfile(DATA / f"{row.dataset}_{part}.csv", project / f"{part}.csv")
    inputs = pd.read_csv(project / "test.csv").shape[1] - 1
    sizes = {"repeats": 1} | dict(re.findall(r"(n_layers|repeats)=(\d+)", row.settings))
    (project / "c.py").write_text(FILE.format(inputs=inputs, **sizes))
    first = Study(project, "first")
    options = {"test_data": project / "test.csv", "header_row": 0, "kind": "trained"}
    init(first, project / "train.csv", str(inputs), False, circuit=f"c.py:{row.model}", **options)
    protocol = parse_document(first.protocol.read_bytes(), "the starter")
    arm = protocol["arms"]["circuit"]
    if row.model.startswith("Dressed"):
        arm["front"] = True
        protocol["parity"]["width"] += inputs * (inputs + 1)
    study = write_study(
        project,
        base=protocol,
        metric="accuracy",
        seeds=protocol["seeds"][:2],
        arms={"circuit": arm, "network": protocol["arms"]["network"]},
        claims={"advantage": {"kind": "superiority", "arm": "circuit", "against": ["network"]}},
    )
    freeze_study(study)
    run_here(study)
    return published(study, "scores").query("arm == 'circuit'")["score"].mean()


@pytest.mark.long
@pytest.mark.skipif(not DATA.is_dir(), reason="needs qml-benchmarks under QREFEREE_DATA")
@pytest.mark.parametrize("model", ["IQPVariationalClassifier", "DressedQuantumCircuitClassifier"])
def test_a_published_circuit_is_trained_as_well_as_its_authors_trained_it(tmp_path, model):
    rows = pd.read_csv(DATA / "published.csv").query("model == @model")
    rows["ours"] = [accuracy(tmp_path / row.dataset, row) for row in rows.itertuples()]
    print(rows[["dataset", "test_accuracy", "ours"]])
    assert rows["ours"].mean() >= rows["test_accuracy"].mean() - 0.03
