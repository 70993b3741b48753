"""The claims on shots, noise, cost and emulation, made of a user's own circuit."""

import numpy as np
import pandas as pd
import pytest
from support.analysing import analysed
from support.projects import write_study
from support.shots import rows_of

CIRCUITS = """
import pennylane as qml

def made(gate, shots=None):
    @qml.set_shots(shots)
    @qml.qnode(qml.device("default.qubit", wires=2))
    def circuit(x):
        qml.AngleEmbedding(x, wires=[0, 1], rotation="Y")
        gate(wires=[0, 1])
        return [qml.expval(each) for each in (qml.Z(0), qml.Z(1), qml.Z(0) @ qml.Z(1))]
    return circuit

entangled, swapped, sampled = made(qml.CNOT), made(qml.SWAP), made(qml.CNOT, shots=1)

weight_shapes = {"weights": (1, 2, 3)}

@qml.qnode(qml.device("default.qubit", wires=2))
def weighted(x, weights):
    qml.AngleEmbedding(x, wires=[0, 1], rotation="Y")
    qml.StronglyEntanglingLayers(weights, wires=[0, 1])
    return [qml.expval(qml.Z(wire)) for wire in (0, 1)]
"""
AGAINST = {"arm": "mine", "against": "rival"}
SHOTS = {"kind": "tolerance", "parameter": "shots", "values": [1, None], "reference": None}
ANY_FAMILY = {
    "shots": SHOTS | {"arm": "mine", "margin": 0.02},
    "noise": AGAINST
    | {"kind": "channel_stress", "channels": "depolarising", "strengths": [0, 0.75]},
    "cost": AGAINST | {"kind": "operating_point"},
}


def circuit(name, model="circuit", **keys):
    return {"role": "quantum", "model": model, "code": f"circuits.py:{name}"} | keys


def findings(project, arms, claims):
    x = np.random.default_rng(0).uniform(-2, 2, size=(600, 2))
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "label": 1 * (abs(x[:, 0]) < 1)})
    table.to_csv(project / "table.csv", index=False)
    (project / "circuits.py").write_text(CIRCUITS)
    protocol = {
        "format": 1,
        "question": "Does it help?",
        "datasets": {"table": {"source": "file", "path": "table.csv", "target": "label"}},
        "seeds": [1, 2, 3],
        "parity": {"max_width": 20, "trials": 1},
        "arms": arms,
        "claims": claims,
    }
    return {f.claim: f for f in analysed(write_study(project, base=protocol)).findings}


@pytest.mark.parametrize(
    ("mine", "rival"),
    [
        (circuit("sampled"), "rff"),
        (circuit("entangled", "circuit_kernel", shots=500), "rbf_kernel"),
        pytest.param(
            circuit("weighted", "trained_circuit", shots=500), "network", marks=pytest.mark.long
        ),
    ],
    ids=["features", "kernel", "trained"],
)
def test_shots_and_noise_hurt_a_circuit_and_its_cost_is_counted(mine, rival, tmp_path):
    arms = {"mine": mine, "rival": {"role": "classical", "model": rival}}
    found = findings(tmp_path, arms, ANY_FAMILY)
    assert found["shots"].slices[0].estimate < -0.02
    noiseless, erased = rows_of(found["noise"], "channels")
    assert noiseless["Error shift"] == 0 and erased["Error shift"] > 0.15
    own, classical = rows_of(found["cost"], "points")
    assert own["Multiply-adds"] > 0 and own["Shots"] > classical["Shots"] == 0


def test_emulators_stand_in_for_a_product_in_disguise_and_not_for_entanglement(tmp_path):
    arms = {name: circuit(name) for name in ("swapped", "entangled")}
    claims = {name: {"kind": "kernel_null", "arm": name} for name in arms}
    arms["by_shots"] = circuit("swapped", sweep={"shots": [16, 10**5]})
    claims["boundary"] = {"kind": "simulability", "arm": "by_shots"}
    claims["removed"] = claims["swapped"] | {"emulator": "gates_removed"}
    found = findings(tmp_path, arms, claims)
    assert found["swapped"].verdict == found["removed"].verdict == "supported"
    assert not found["swapped"].self_check
    assert [piece.verdict for piece in found["boundary"].slices] == ["inconclusive", "supported"]
    assert rows_of(found["boundary"], "terms")[0]["Simulation error"] == pytest.approx(0, abs=1e-9)
    assert found["entangled"].verdict == "unsupported"
