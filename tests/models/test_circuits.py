"""PennyLane circuits as their tutorials write them, from `init --circuit` to features."""

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from support.handed import entangles, handed, request_for, subject
from support.own_tables import started

from qreferee.errors import FreezeError, ModelError, ProtocolError
from qreferee.evaluation.arm import Arm
from qreferee.models.contract import Request, Shape
from qreferee.models.users.circuits import CircuitMap
from qreferee.models.users.imports import imported_files
from qreferee.protocol.loading import load_protocol
from qreferee.protocol.own_code import refuse_unrepeatable

FILE = """\
import numpy as np
import pennylane as qml
{top}

@qml.qnode(qml.device({device}))
def circuit({arguments}):
    {gates}
    return {returns}
"""
USUAL = {
    "top": "weights = np.random.random((1, 4, 3))",
    "device": "'default.qubit', wires=4",
    "arguments": "x, weights",
    "gates": "qml.AngleEmbedding(x, range(4)); qml.StronglyEntanglingLayers(weights, range(4))",
    "returns": "[qml.expval(qml.Z(wire)) for wire in range(4)]",
}
Z = np.random.default_rng(0).normal(size=(5, 4))


def write(project, **changes):
    (project / "c.py").write_text(FILE.format(**USUAL | changes))


def protocol_for(project, needs=None, **changes):
    write(project, **changes)
    z = np.random.default_rng(0).normal(size=(200, 10))
    np.savez(project / "t.npz", X=z, y=z[:, 0] > 0)
    return load_protocol(started(project, "t.npz", circuit="c.py:circuit", needs=needs))


def examined(project, kind=None, series=False, **changes):
    write(project, **changes)
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 1 if series else 10)))
    return subject("c.py:circuit", rows, "classification", kind, project, series)


def features(project, seed=0, **keys):
    model = CircuitMap(code="c.py:circuit", **keys)
    return model.build(Request(Shape(5, 4, 4), seed, "classification", project)).transform(Z)


@pytest.mark.parametrize(
    ("changes", "inputs", "width", "is_entangled"),
    [
        ({}, 4, 4, True),
        ({"arguments": "weights, x=None", "returns": "qml.probs()"}, 4, 16, True),
        ({"device": "'lightning.qubit', wires=4", "returns": "qml.expval(qml.Z(0))"}, 4, 1, True),
        ({"gates": "[qml.RY(max(x[i], 0), i) for i in range(3)]"}, 10, 4, False),
        ({"gates": "qml.AmplitudeEmbedding(x, range(3), normalize=True)"}, 8, 4, True),
        ({"gates": "qml.AngleEmbedding(x, range(len(x)))"}, 4, 4, False),
        (
            {"gates": "qml.AngleEmbedding(x, range(len(x)))", "device": "'default.qubit'"},
            8,
            4,
            False,
        ),
        ({"gates": "[qml.RX(value, 0) for value in x]"}, 10, 4, False),
        (
            {"arguments": "weights, sample", "gates": "qml.IQPEmbedding(sample, [0, 1]); qml.H(0)"},
            2,
            4,
            True,
        ),
    ],
)
def test_a_circuit_is_measured_on_real_rows(tmp_path, changes, inputs, width, is_entangled):
    found = examined(tmp_path, **changes)
    assert (found.inputs, found.width, entangles(found)) == (inputs, width, is_entangled)


def test_init_sizes_the_protocol_to_the_circuit(tmp_path):
    protocol = protocol_for(tmp_path)
    assert (protocol.sweep.rank, protocol.parity.width) == ([4], 4)
    twins = [
        protocol.arms[arm].parameters["twin"] for arm in protocol.claims["entanglement"].against
    ]
    assert twins == ["mean_field", "gates_removed"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"top": ""}, "'x' takes the row, but 'weights' has no value"),
        ({"returns": "qml.expval(Z(0))"}, "c.py, line 8: .*NameError"),
        ({"gates": "qml.RX(x[10], 0)"}, "c.py, line 7: .*1 to 10 values.*IndexError"),
        ({"gates": "qml.RX(x[0], 7)"}, "no wire 7"),
        ({"gates": "qml.Hadamard(0)"}, "no gate depends on 'x'"),
        ({"returns": "qml.state()"}, "complex.*--as kernel"),
        ({"gates": "qml.IQPEmbedding(x, range(4))"}, "does not depend on the row.*--as kernel"),
        ({"gates": "qml.BasisState(x, range(4))"}, "values of 0 and 1"),
        ({"gates": "qml.AmplitudeEmbedding(x, range(2))"}, "normalize=True"),
        ({"top": "np.load('w.npy')"}, "c.py, line 3: FileNotFoundError.*--needs"),
        ({"top": "a = b = 1", "arguments": "a, b"}, "Name it `inputs`"),
        ({"returns": "0\ndef circuit(): pass"}, "must be a QNode"),
        ({"returns": "0\ndef circuit(x, weights): pass"}, "must be a QNode.*argument: 'x'"),
        ({"returns": "qml.counts()\ncircuit = qml.set_shots(circuit, 9)"}, "returned counts"),
    ],
)
def test_init_names_a_circuits_fault_and_writes_nothing(tmp_path, changes, message):
    with pytest.raises(ModelError, match=message):
        protocol_for(tmp_path, **changes)
    assert not (tmp_path / "config/mine.yaml").exists()


def test_init_keeps_the_files_that_a_circuit_needs(tmp_path):
    np.save(tmp_path / "w.npy", np.ones((1, 4, 3)))
    (tmp_path / "saved.py").write_text("import numpy as np\nweights = np.load('w.npy')\n")
    protocol = protocol_for(tmp_path, needs=["w.npy"], top="from saved import weights")
    assert protocol.user_files() == ["c.py", "saved.py", "w.npy"]
    assert "reads w.npy" in protocol.all_variants["circuit"][0].typical_model.caveat()


def test_no_model_may_read_the_data_set(tmp_path):
    with pytest.raises(ProtocolError, match=r"needs: t\.npz holds the held-back rows"):
        protocol_for(tmp_path, needs=["t.npz"])


def test_imports_are_followed_through_packages(tmp_path):
    files = {
        "lib/main.py": "import os, beside\ndef late():\n    from kit.deep import gates",
        "lib/beside.py": "import main, loose.part",
        "loose/part.py": "",
        "kit/__init__.py": "",
        "kit/deep/gates.py": "from ..angles import half",
        "kit/angles.py": "",
    }
    for path, text in (files | {"unused.py": ""}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    assert imported_files(tmp_path, "lib/main.py") == sorted(files.keys() - {"lib/main.py"})


@pytest.mark.parametrize("top", [USUAL["top"], "from drawn import weights"])
def test_weights_drawn_at_import_follow_the_seed_whichever_came_first(tmp_path, top):
    (tmp_path / "drawn.py").write_text(f"import numpy as np\n{USUAL['top']}\n")
    write(tmp_path, top=top, gates="qml.AngleEmbedding(x + weights[0, :, 0], range(4))")
    for seed in (1, 2, 1):
        offsets = np.random.RandomState(seed).random((4, 3))[:, 0]
        found = features(tmp_path, seed, needs=["drawn.py"])
        np.testing.assert_allclose(found, np.cos(Z + offsets))


def test_shot_noise_follows_the_seed(tmp_path):
    write(tmp_path, top="", arguments="x", gates="qml.AngleEmbedding(x, range(4))")
    (tmp_path / "c.py").write_text(
        (tmp_path / "c.py").read_text() + "circuit = qml.set_shots(circuit, 1000)\n"
    )
    first, other, again = (features(tmp_path, seed) for seed in (1, 2, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_allclose(first, np.cos(Z), atol=0.15)


def test_twins_keep_a_circuits_swaps(tmp_path):
    write(tmp_path, gates="qml.AngleEmbedding(x, range(4)); qml.SWAP([0, 3])")
    for twin in ("mean_field", "gates_removed"):
        found = features(tmp_path, twin=twin, row_scale=0.5)
        np.testing.assert_allclose(found, np.cos(Z / 2)[:, [3, 1, 2, 0]])


def test_the_old_pennylane_model_is_answered_with_its_replacement():
    with pytest.raises(ValueError, match=r"is now 'circuit'.*twin: mean_field"):
        Arm(role="control", model="pennylane", code="c.py:circuit", entangle=False)


def built(project, inputs=4, **keys):
    request = Request(Shape(5, inputs, 4), 0, "regression", project)
    return CircuitMap(code="c.py:circuit", **keys).build(request)


def test_diagnostics_show_a_twin_that_has_lost_its_inputs(tmp_path):
    ring = "[qml.H(i) for i in range(4)]; [qml.CRY(x[i], [i, (i + 1) % 4]) for i in range(4)]"
    write(tmp_path, gates=ring)
    whole, *twins = (
        built(tmp_path, twin=t).diagnostics(Z) for t in (None, "mean_field", "gates_removed")
    )
    assert [found["inputs_read"] for found in (whole, *twins)] == [4, 4, 0]
    assert whole["entanglement"] > 0.05
    assert (whole["executions"], whole["traced"]) == (5, True)
    assert "RY" in whole["drawing"]
    assert "gates-removed twin depends on fewer" in examined(tmp_path, gates=ring).notes[-1]


def test_a_circuit_is_read_once_for_all_its_settings(tmp_path):
    write(tmp_path)
    settings = [{}, {"row_scale": 2}, {"twin": "mean_field"}, {"shots": 5}]
    assert len({id(built(tmp_path, **keys).run.reading) for keys in settings}) == 1


def test_on_a_series_it_reads_the_latest_values_or_a_projection(tmp_path):
    found = examined(tmp_path, series=True, gates="qml.AngleEmbedding(x, range(4))")
    assert (found.inputs, found.entry["n_inputs"], found.entry["n_outputs"]) == (None, 4, 4)
    window = np.random.default_rng(1).uniform(0, 0.5, (5, 7))

    def angles(values, how):
        model = built(tmp_path, values.shape[1], n_inputs=4, window_values=how)
        return np.arccos(model.transform(values))

    np.testing.assert_allclose(angles(window, "latest"), window[:, 3:])
    np.testing.assert_allclose(angles(window[:, :3], "latest"), window[:, [2, 0, 1, 2]])
    assert np.all(angles(np.eye(7), "projection").max(axis=1) > 0.1)
    with pytest.raises(ModelError, match="takes 4 values but is given 7"):
        angles(window, None)


def test_noise_and_shots_can_be_put_on_and_taken_off(tmp_path):
    write(tmp_path, gates="[qml.RX(x[i], i) for i in range(4)]")
    request = Request(Shape(5, 4, 4), 0, "regression", tmp_path)
    sampled = CircuitMap(code="c.py:circuit", shots=100)
    assert sampled.count(request, Z).shots == 100
    assert sampled.largest_outcome(sampled.build(request), Z) == 1
    noisy = sampled.without_shots().under_noise("depolarising", 0.3)
    np.testing.assert_allclose(noisy.build(request).transform(Z), 0.6 * np.cos(Z))
    for emulator in sampled.emulators().values():
        np.testing.assert_allclose(emulator.build(request).transform(Z), np.cos(Z))


def test_qiskit_and_openqasm_give_the_same_features(tmp_path):
    (tmp_path / "c.qasm").write_text(
        'OPENQASM 3.0; include "stdgates.inc"; input float a; input float b; qubit[2] q;\n'
        "ry(a) q[0]; ry(b) q[1]; cx q[0], q[1];"
    )
    (tmp_path / "c.py").write_text("from qiskit import qasm3\ncircuit = qasm3.load('c.qasm')\n")
    request, (a, b) = Request(Shape(5, 2, 2), 0, "regression", tmp_path), np.cos(Z.T[:2])
    for keys in ({"code": "c.qasm"}, {"code": "c.py:circuit", "needs": ["c.qasm"]}):
        model = CircuitMap(observables=["IZ", "ZI"], **keys)
        np.testing.assert_allclose(model.build(request).transform(Z[:, :2]), np.c_[a, a * b])


def test_a_function_may_return_the_qnode(tmp_path):
    (tmp_path / "c.py").write_text(
        "import pennylane as qml\n"
        "def circuit(n_inputs, shift):\n"
        "    def gates(x):\n"
        "        qml.AngleEmbedding(x + shift, range(n_inputs))\n"
        "        return [qml.expval(qml.Z(wire)) for wire in range(n_inputs)]\n"
        "    return qml.QNode(gates, qml.device('default.qubit'))\n"
    )
    np.testing.assert_allclose(features(tmp_path, shift=0.3), np.cos(Z + 0.3))


def by_template(z):
    qml.AngleEmbedding(z, range(3), rotation="Y")


def by_index(z):
    for wire in range(3):
        qml.RY(z[wire], wire)


def by_branch(z):
    by_index([abs(value) if value < 0 else value for value in z])


def by_norm(z):
    by_template(z * np.linalg.norm(z) / np.linalg.norm(z, axis=-1, keepdims=True))


@pytest.mark.parametrize("device", ["default.qubit", "lightning.qubit", "default.mixed"])
@pytest.mark.parametrize("encode", [by_template, by_index, by_branch, by_norm])
def test_a_qnode_gives_each_rows_own_features_however_it_reads_them(tmp_path, device, encode):
    @qml.qnode(qml.device(device, wires=3))
    def circuit(z):
        encode(z)
        return *(qml.expval(qml.Z(wire)) for wire in range(3)), qml.probs(0)

    z = np.random.default_rng(0).normal(size=(3, 3))
    expected = np.column_stack([np.cos(z), np.cos(z[:, 0] / 2) ** 2, np.sin(z[:, 0] / 2) ** 2])
    model = CircuitMap(code=handed(circuit))
    found = model.build(request_for(3, 3, 5)).transform(z)
    np.testing.assert_allclose(found, expected, atol=1e-12)


def test_freeze_refuses_products_that_follow_an_earlier_circuit(tmp_path):
    protocol = protocol_for(tmp_path)
    refuse_unrepeatable(protocol, tmp_path)
    write(tmp_path, gates=USUAL["gates"].replace("AngleEmbedding(x", "AngleEmbedding(np.sin(x)"))
    with pytest.raises(FreezeError, match="'products' follows another circuit"):
        refuse_unrepeatable(protocol, tmp_path)
