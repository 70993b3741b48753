"""Gates, templates, arithmetic and measurements, against PennyLane itself."""

import math

import numpy as np
import pennylane as qml
import pytest
from pennylane import numpy as pnp
from scipy.stats import unitary_group
from support.qnodes import assert_close, bloch, by_pennylane, on, rows

from qreferee.circuits.circuit import Circuit

NAMES = """
    H X Y Z S T SX CNOT CY CZ CH SWAP ISWAP SISWAP ECR CSWAP Toffoli CCZ QubitCarry QubitSum
    RX RY RZ PhaseShift Rot U1 U2 U3 CRX CRY CRZ CRot ControlledPhaseShift CPhaseShift00
    CPhaseShift01 CPhaseShift10 IsingXX IsingYY IsingZZ IsingXY PSWAP SingleExcitation
    SingleExcitationMinus SingleExcitationPlus DoubleExcitation DoubleExcitationMinus
    DoubleExcitationPlus OrbitalRotation FermionicSWAP
"""
LABELS = ["a", 3, "b", 0, -1]
U2, U4 = (unitary_group.rvs(size, random_state=0) for size in (2, 4))


def sized(name):
    kind = getattr(qml, name)
    return lambda angles, wires: kind(*angles[: kind.num_params], wires=wires[: kind.num_wires])


GATES = [
    *map(sized, NAMES.split()),
    lambda a, w: qml.MultiRZ(a[0], w[:3]),
    lambda a, w: qml.PauliRot(a[0], "XIYZ", w[:4]),
    lambda a, w: qml.PauliRot(a[0], "II", w[:2]),
    lambda a, w: qml.GlobalPhase(a[0]),
    lambda a, w: qml.PCPhase(a[0], 3, w[:2]),
    lambda a, w: qml.QubitUnitary(U4, w[:2]),
    lambda a, w: qml.ControlledQubitUnitary(U2, wires=w[:3], control_values=[0, 1]),
    lambda a, w: qml.DiagonalQubitUnitary(np.exp(1j * np.arange(4)), w[:2]),
    lambda a, w: qml.MultiControlledX(w[:4], control_values=[1, 0, 1]),
    lambda a, w: qml.evolve(qml.X(w[0]) @ qml.X(w[1]) + 0.3 * qml.Z(w[2]), a[0]),
    lambda a, w: qml.exp(qml.Y(w[0]) @ qml.Z(w[1]), 0.7j * a[0]),
    lambda a, w: qml.pow(qml.RX(a[0], w[0]), 3),
    lambda a, w: qml.pow(qml.SWAP(w[:2]), 0.5),
    lambda a, w: qml.prod(qml.RY(a[0], w[0]), qml.CZ(w[:2])),
]


def random_qnode(seed, gates):
    """Each gate once, in a random order: plain, inverted or controlled."""

    @on(LABELS)
    def circuit(x, weights):
        rng = np.random.default_rng(seed)
        for place, wire in enumerate(LABELS):
            qml.Rot(*rng.normal(size=2), x[place % 3], wire)
        for index in rng.permutation(len(gates)):
            wires = [LABELS[place] for place in rng.permutation(5)]
            angles = [x[rng.integers(3)] * weights[rng.integers(4)] + shift for shift in range(3)]
            gate = gates[index](angles, wires)
            if (style := rng.integers(4)) == 0:
                qml.adjoint(gate)
            elif style == 1:
                qml.ctrl(gate, wires[4], control_values=[int(rng.integers(2))])
        return qml.state() if gates is GATES else bloch(LABELS)

    return circuit


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 20))]
)
def test_a_random_circuit_of_every_gate_gives_pennylanes_state(seed):
    qnode, X, weights = random_qnode(seed, GATES), rows(2, 3), rows(1, 4, seed)[0]
    circuit = Circuit(qnode, 3, weights)
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X), by_pennylane(qnode, X, weights))


@pytest.mark.parametrize(
    ("seed", "step"), [(0, 6), *(pytest.param(k, 1, marks=pytest.mark.long) for k in range(8))]
)
def test_gradients_equal_pennylanes(seed, step):
    # PennyLane's own backpropagation takes no fractional power.
    qnode = random_qnode(seed, [*GATES[20:-5:step], *GATES[-1:]])
    X, weights, cotangent = rows(1, 3), rows(1, 4, seed)[0], rows(1, 15, 2)

    def loss(x, weights):
        return pnp.stack(qnode(x, weights)) @ cotangent[0]

    expected = qml.grad(loss)(pnp.array(X[0]), pnp.array(weights))
    circuit = Circuit(qnode, 3, weights)
    assert_close(circuit.gradient(X, cotangent), expected[1], 1e-8)
    assert_close(circuit.flat_gradient(X, cotangent, weights, inputs=True)[1][0], expected[0], 1e-8)


W = range(3)
HAMILTONIAN = qml.Hamiltonian([0.5, -1.2], [qml.X(0) @ qml.Z(1), qml.Y(1)])
TRACED = {
    "angles": lambda x, w: qml.AngleEmbedding(x * w[:3], W, rotation="Y"),
    "iqp": lambda x, w: qml.IQPEmbedding(x, W, n_repeats=2, pattern=[[2, 0], [1, 2]]),
    "qaoa": lambda x, w: qml.QAOAEmbedding(x, w.reshape(3, 6), W),
    "strong": lambda x, w: qml.StronglyEntanglingLayers(w.reshape(2, 3, 3), W, imprimitive=qml.CZ),
    "basic": lambda x, w: qml.BasicEntanglerLayers(w.reshape(6, 3) + x, W),
    "random": lambda x, w: qml.RandomLayers(w.reshape(3, 6), W, seed=3),
    "two_design": lambda x, w: qml.SimplifiedTwoDesign(x, w[:8].reshape(2, 2, 2), W),
    "arbitrary": lambda x, w: qml.ArbitraryUnitary(w[:15], [2, 0]),
    "fourier": lambda x, w: (qml.QFT(W), qml.Permute([2, 0, 1], W), qml.GroverOperator(W)),
    "trotter": lambda x, w: qml.ApproxTimeEvolution(HAMILTONIAN, x[0], 2),
    "trotter_product": lambda x, w: qml.TrotterProduct(HAMILTONIAN, x[0], n=2, order=2),
    "inverted": lambda x, w: qml.adjoint(qml.IQPEmbedding)(x, W),
    "controlled": lambda x, w: qml.ctrl(qml.QFT, 1)(wires=[2, 0]),
    "functions": lambda x, w: qml.Rot(np.arctan(x[0]), np.exp(x[1]) ** 2, 2 / abs(x[2]) % 3, 0),
    "arrays": lambda x, w: qml.AngleEmbedding(np.tanh(w[:9].reshape(3, 3) @ x + x.mean()), W),
    "own_numpy": lambda x, w: qml.AngleEmbedding(pnp.sin(x) * pnp.array([x[2], 1, w[0]]), W),
    "lists": lambda x, w: qml.AngleEmbedding([np.dot(x, w[:3]), np.linalg.norm(x), sum(x)], W),
    "limits": lambda x, w: qml.AngleEmbedding(np.arcsin(np.clip(x, -0.9, 0.9)) + x.max(), W),
    "choices": lambda x, w: qml.AngleEmbedding(np.where((x > 0) & (x < 1), x, np.round(x, 1)), W),
    "steps": lambda x, w: qml.AngleEmbedding((3 * x).astype(int) + (x > 0.2) * np.pi + x // 2, W),
    "math_module": lambda x, w: qml.RY(math.atan(x[0]) * math.pi, math.ceil(0.5)),
    "own_tensors": lambda x, w: qml.AngleEmbedding(pnp.ones(3) * x + pnp.array(0.4) * x[0], W),
    "reduced": lambda x, w: qml.RY(np.outer(x, w).sum() + np.std(w.reshape(2, 9)) + x.prod(), 0),
    "in_place": lambda x, w: qml.AngleEmbedding(np.multiply(x, 2, out=x), W),
    "measured": lambda x, w: qml.cond(qml.measure(0), qml.RY)(x[0], wires=1),
}
ROW_BY_ROW = {
    "float": lambda x, w: qml.RY(float(x[0]) * w[0], 0),
    "math": lambda x, w: qml.RY(math.erf(x[0]) + w[0], 0),
    "int": lambda x, w: qml.RY(w[0], int(abs(x[0]) * 9) % 3),
    "branch": lambda x, w: qml.CRY(w[0], [0, 1]) if x[0] > 0.3 else qml.RX(w[1] * x[1], 2),
    "rare_branch": lambda x, w: qml.X(0) if 0.12 < x[0] < 0.13 else None,
    "sorted": lambda x, w: qml.AngleEmbedding(np.sort(x), W),
    "looked_up": lambda x, w: qml.RY({0.0: 2.0}.get(np.round(x[0]), 0.5), 0),
    "weight_branch": lambda x, w: qml.RY(max(float(w[0]), x[0]), 0),
    "matrix": lambda x, w: qml.QubitUnitary(qml.RY.compute_matrix(float(x[0])), 0),
    "special": lambda x, w: qml.SpecialUnitary(x, 0),
}


def around(body):
    @on(3)
    def circuit(x, weights):
        for wire in W:
            qml.Rot(0.3 + wire, x[wire], 0.8, wire)
        body(x, weights)
        return bloch([1, 2] if body is TRACED["measured"] else W)

    return circuit


@pytest.mark.parametrize("name", [*TRACED, *ROW_BY_ROW])
def test_circuits_as_people_write_them(name):
    qnode, X, weights = around((TRACED | ROW_BY_ROW)[name]), rows(5, 3), rows(1, 18)[0]
    circuit = Circuit(qnode, 3, weights)
    assert circuit.traced == (name in TRACED), circuit.untraced_reason
    assert circuit.program is not None, circuit.untraced_reason
    assert_close(circuit.features(X), by_pennylane(qnode, X, weights))


def test_a_refusal_that_the_circuit_catches_still_stops_the_trace():
    def body(x, w):
        try:
            if x[0] > 50:
                qml.X(0)
        except Exception:
            pass

    qnode, X = around(body), np.array([[60.0, 1, 2]])
    assert_close(Circuit(qnode, 3, [0.0]).features(X), by_pennylane(qnode, X, [0.0]))


ENCODINGS = {
    "padded": lambda x: qml.AmplitudeEmbedding(x, [2, 0], pad_with=0.3),
    "normalised": lambda x: qml.AmplitudeEmbedding([*x, 1], wires=[2, 0], normalize=True),
    "by_hand": lambda x: qml.StatePrep(x[:2] / np.linalg.norm(x[:2]), [1]),
    "complex": lambda x: qml.StatePrep(np.exp(1j * x[:2]) / np.sqrt(2), [1]),
    "bits": lambda x: qml.BasisEmbedding((x > 0).astype(int), [2, 0, 1]),
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_amplitude_and_basis_encodings_are_traced(name):
    @on(3)
    def qnode(x):
        ENCODINGS[name](x)
        qml.CRX(0.4, [0, 1])
        return qml.state()

    circuit, X = Circuit(qnode, 3), rows(4, 3)
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X), by_pennylane(qnode, X))
    assert qml.StatePrep.__init__.__module__.startswith("pennylane")


@pytest.mark.parametrize("wires", [None, ["spare", "b", "a"]])
def test_any_mix_of_measurements(wires):
    @on(wires)
    def qnode(x):
        qml.Rot(*x, "a")
        qml.CRot(*x[::-1], ["a", "b"])
        return (
            qml.probs(),
            qml.var(qml.X("a") + 2 * qml.Z("a") @ qml.Y("b")),
            qml.probs(["b", "a"]),
            qml.var(qml.Hermitian(U2 + U2.conj().T, "b")),
            qml.expval(0.5 * qml.X("a") @ qml.Y("b") + qml.Z("b") - 2 * qml.I("a")),
            qml.expval(qml.Hermitian(U4 + U4.conj().T, ["b", "a"])),
            qml.expval(qml.Projector([1], ["a"]) @ qml.H("b")),
        )

    circuit, X = Circuit(qnode), rows(3, 3)
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X), by_pennylane(qnode, X))


def test_the_gradient_of_a_variance():
    @on(1)
    def qnode(x, weights):
        qml.RY(x[0] * weights[0], 0)
        return qml.var(qml.Z(0)), qml.expval(qml.Z(0))

    gradient = Circuit(qnode, weights=[0.3]).gradient([[2.0]], [[1.0, 5.0]])
    assert_close(gradient, [2 * np.sin(1.2) - 10 * np.sin(0.6)])


def test_noise_within_a_circuit_and_added_to_it():
    def gates(x, noise):
        qml.RY(x[0], 0)
        noise(0.2, 0)
        qml.CRX(x[1], [0, 1])
        noise(0.2, 0)
        noise(0.2, 1)
        return bloch([0, 1])

    X, qnode = rows(3, 2), on(2, "default.mixed")(gates)
    clean = Circuit(qnode, arguments={"noise": lambda *_: None})
    for channel, noise in [
        ("depolarising", qml.DepolarizingChannel),
        ("dephasing", qml.PhaseFlip),
        (None, qml.BitFlip),
        (None, qml.PhaseDamping),
        ("amplitude_damping", qml.AmplitudeDamping),
    ]:
        expected = by_pennylane(qnode, X, noise)
        noisy = Circuit(qnode, arguments={"noise": noise})
        assert noisy.traced
        assert_close(noisy.features(X), expected)
        if channel:
            assert_close(clean.features(X, channel=channel, noise=0.2), expected)
