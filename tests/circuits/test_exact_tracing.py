"""Whatever a function does to its row, the circuit gives its library's values on any row."""

import math
import operator

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
import torch
from numpy import nan_to_num
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from support.qnodes import assert_close, bloch, by_pennylane, on

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.telling_rows import telling_rows


def wide_ranging_rows(seed, count=10):
    """Values of many sizes, with the whole numbers and ties that code singles out."""
    rng = np.random.default_rng(seed)
    spread = rng.normal(size=(count, 3)) * 10.0 ** rng.integers(-3, 4, (count, 3))
    notable = rng.choice([0, 1, -1, 0.5, 2.5, 8, 35, 300, 1000, -1000], (count, 3))
    return np.vstack([np.where(rng.random((count, 3)) < 0.5, spread, notable), [[1000, 0, -300]]])


def written_into(x, place, value):
    x[place] = value
    return x


def after(change):
    """The row itself, after a call that changes it in place."""
    return lambda x: (change(x), x)[1]


def root_or_zero(value):
    try:
        return math.sqrt(value)
    except ValueError:
        return 0.0


def lowered_entry_by_entry(x):
    for entry in x:
        entry -= torch.relu(entry - 250)
    return x


def entry_read_before_a_write(x):
    first = x[0]
    x[0] = torch.clamp(first, max=250)
    return [first, x[1], x[2]]


TRACED = {
    "other types tested": lambda x: x * (2 if isinstance("RY", str) else 1),
    "clip out": after(lambda x: np.clip(x, -50, 50, out=x)),
    "clip method out": after(lambda x: x.clip(-50, 50, out=x)),
    "round out": after(lambda x: np.round(x, 9, out=x)),
    "minimum out": after(lambda x: np.minimum(x, 250, out=x)),
    "matmul out": after(lambda x: np.matmul(np.tri(3), x, out=x)),
    "view": after(lambda x: np.maximum(x[1:], -250, out=x[1:])),
    "assigned": lambda x: written_into(x, 1, x[0] - x[2]),
    "tens": lambda x: np.round(x, -1),
    "decade": lambda x: np.floor(np.log10(abs(x) + (x == 0))),
    "octave": lambda x: np.ceil(np.log2(abs(x) + (x == 0))),
    "whole": lambda x: x.astype(int) % 7 + x.astype(np.int64) // 3,
    "truths": lambda x: np.pi * ((x > 0) * (x < 9) | (x == -1000)),
    "remainders": lambda x: x % -2.5 + x // 0.7,
    "chosen": lambda x: np.where(x > 0, np.log1p(abs(x)), np.sign(x)),
    "scaled": lambda x: (x - x.mean()) / (1 + x.std() + np.ptp(x)),
    "mixed": lambda x: np.roll(x, 1) * np.tanh(x[::-1]) + np.cumsum(x),
    "root of a square": lambda x: (x**2) ** 0.5,
    "math": lambda x: np.array([math.atan(x[0]), x[1], math.floor(x[2])]),
}
GIVEN_UP = {
    "positional out": after(lambda x: np.clip(x, -250, 250, x)),
    "nan_to_num": lambda x: np.nan_to_num(np.sqrt(x + 250)),
    "nan_to_num of a list": lambda x: np.nan_to_num([np.sqrt(value + 250) for value in x]),
    "imported nan_to_num": lambda x: nan_to_num(np.array([*np.log(x + 250)]), neginf=0),
    "int8": lambda x: x.astype(int).astype(np.int8) / 7,
    "uint16": lambda x: (x + 250).astype(int).astype(np.uint16) / 7,
    "float16": lambda x: np.where(abs(x) > 250, np.tanh(x / 999).astype(np.float16), x),
    "ufunc type": lambda x: np.add(x.astype(int), 0, dtype=np.int8, casting="unsafe") / 7,
    "into integers": lambda x: written_into(x.astype(int), 0, np.where(x[0] > 250, 0.5, 0)) / 7,
    "like integers": lambda x: x + written_into(np.zeros_like(x.astype(int)), 0, (x[0] > 250) / 2),
    "added truths": lambda x: x + ((x > 250) * (x > 251) + (x > 252)),
    "complex root": lambda x: abs(np.sqrt(x + 250 + 0j)),
    "masked": after(lambda x: np.putmask(x, [x[0] > 250, False, False], 0.0)),
    "caught": lambda x: [root_or_zero(value + 250) for value in x],
    "isinstance": lambda x: [np.minimum(v, 250) if isinstance(v, float) else v for v in x],
    "isscalar": lambda x: [np.minimum(v, 250) if np.isscalar(v) else v for v in x],
    "dtype": lambda x: np.minimum(x, 250) if x.dtype.kind == "f" else x,
    "fillna": lambda x: pd.Series([*np.sqrt(x + 250)]).fillna(0.0).to_list(),
    "frame": lambda x: pd.DataFrame({"a": np.sqrt(x + 250)}).fillna(0.0)["a"].to_list(),
    "narrow factor": lambda x: x + np.where(x > 250, np.int8(100), np.int8(1)) * 2,
    "two bits": lambda x: x + (x[0] == 1000 and x[1] == 0),
    "looked up": lambda x: x + {1000: 1.0}.get(x[0], 0.0),
    "listed": lambda x: x + (x[0] in (999, 1000)),
    "as text": lambda x: x + (str(x[0]) == "1000.0"),
}
IN_TORCH = {
    "clamp_": after(lambda x: x.clamp_(-250, 250)),
    "torch.clamp_": after(lambda x: torch.clamp_(x, -250, 250)),
    "out": after(lambda x: torch.clamp(x, -250, 250, out=x)),
    "inplace": lambda x: after(torch.nn.ReLU(inplace=True))(x + 250),
    "nan_to_num": lambda x: torch.nan_to_num(torch.sqrt(x + 250)),
    "int8": lambda x: x + torch.trunc(x / 3).long().to(torch.int8),
    "where": lambda x: x.where(x < 250, 0 * x),
    "fmod": lambda x: torch.fmod(x + 250, 7.0),
    "entries": lowered_entry_by_entry,
    "view": entry_read_before_a_write,
    "is_tensor": lambda x: x.clamp(max=250) if torch.is_tensor(x) else x,
    "traced sums": lambda x: [operator.iadd(v, 0.3) for v in map(torch.sin, operator.imul(x, 2))],
    "traced spread": lambda x: x * (1 + 1e-7 * x.var()) + torch.sign(torch.sqrt(x + 250)),
    "traced": lambda x: torch.where(x > 1, torch.sigmoid(x), torch.relu(x).sqrt()) / torch.norm(x),
}


def in_pennylane(change, **options):
    @on(1, **options)
    def qnode(x):
        angles = change(x)
        qml.RY(angles[0], 0), qml.RZ(angles[1], 0), qml.RX(angles[2], 0)
        return bloch([0])

    return qnode


def in_qiskit(change):
    def build(x):
        angles, circuit = change(x), QuantumCircuit(1)
        circuit.ry(angles[0], 0), circuit.rz(angles[1], 0), circuit.rx(angles[2], 0)
        return circuit

    return build


def check_both_libraries(change, X):
    """Whether each traced it."""
    with np.errstate(all="ignore"):
        expected = by_pennylane(in_pennylane(lambda x: np.array(change(x), dtype=float)), X)
    circuits = [Circuit(write(change), 3) for write in (in_pennylane, in_qiskit)]
    for circuit in circuits:
        assert_close(circuit.features(X), expected, 1e-8)
    return [circuit.traced for circuit in circuits]


@pytest.mark.parametrize("name", TRACED)
def test_what_is_known_to_be_exact_is_traced(name):
    assert check_both_libraries(TRACED[name], wide_ranging_rows(0)) == [True, True]


@pytest.mark.parametrize("name", GIVEN_UP)
def test_the_rest_is_read_row_by_row(name):
    assert check_both_libraries(GIVEN_UP[name], wide_ranging_rows(1, 4)) == [False, False]


@pytest.mark.parametrize(
    "seed", [*range(12), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(12, 200))]
)
def test_random_transformations_of_the_row(seed):
    rng = np.random.default_rng(seed)
    steps = [*rng.choice([*TRACED.values()], 3), *rng.choice([*GIVEN_UP.values()], seed % 4 // 3)]
    steps = [steps[place] for place in rng.permutation(len(steps))]

    def change(x):
        for step in steps:
            x = step(x + np.zeros(3)) + x / 4
        return x

    check_both_libraries(change, wide_ranging_rows(seed))


@pytest.mark.parametrize("name", IN_TORCH)
def test_torchs_functions(name):
    qnode, X = in_pennylane(IN_TORCH[name], interface="torch"), wide_ranging_rows(2, 4)
    circuit = Circuit(qnode, 3)
    assert circuit.traced == name.startswith("traced")
    assert_close(circuit.features(X), by_pennylane(lambda row: qnode(torch.tensor(row)), X), 1e-8)


@pytest.mark.parametrize(
    "gate",
    [
        lambda x: qml.pow(qml.PhaseShift(x[0], 0), 0.5),
        lambda x: qml.ctrl(qml.RX(x[0], 0) ** 1.5, 1),
        lambda x: qml.pow(qml.S(0), x[0]),
        lambda x: qml.evolve(qml.X(0) + qml.Z(0) @ qml.Z(1), x[0]),
    ],
)
def test_a_gate_whose_decomposition_is_not_its_matrix(gate):
    qnode = on(2)(lambda x: (qml.H(0), qml.H(1), gate(x), bloch([0, 1]))[-1])
    X = np.array([[1.0], [4.0], [7.0], [-20.0]])
    assert_close(Circuit(qnode, 1).features(X), by_pennylane(qnode, X), 1e-8)


def test_a_function_for_qiskit_that_branches_on_two_bits():
    def build(x):
        circuit = in_qiskit(lambda x: x)(x)
        if x[0] == 1 and not x[1]:
            circuit.x(0)
        return circuit

    found = Circuit(build, 3, observables="probs").features([[1.0, 0.0, 0.3]])
    assert_close(found[0], Statevector(build([1.0, 0.0, 0.3])).probabilities())


def test_a_real_row_on_which_the_trace_is_wrong_gets_a_slower_reading():
    qnode = in_pennylane(lambda x: [np.maximum(v, -250) if type(v) is np.float64 else v for v in x])
    X = np.random.default_rng(0).normal(size=(5000, 3))
    circuit = Circuit(qnode, 3)
    assert circuit.checked_on(X).traced
    X[4321, 1] = -300
    checked = circuit.checked_on(X)
    assert "other outputs than PennyLane" in checked.untraced_reason
    assert_close(checked.features(X[4320:4322]), by_pennylane(qnode, X[4320:4322]))
    assert circuit.checked_on(X[:100]).traced


def test_the_rows_checked_hold_the_extremes_and_the_rare_values():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(9000, 3)), rng.choice([1.0, 5.0], 9000)])
    X[17, 3], X[8000:8003, 0] = 3.0, 0.25
    chosen = telling_rows(X, 24)
    assert len(chosen) <= 24
    assert np.array_equal(chosen.min(axis=0), X.min(axis=0))
    assert np.array_equal(chosen.max(axis=0), X.max(axis=0))
    assert 3.0 in chosen[:, 3]
    assert 0.25 in chosen[:, 0]
