"""Light cones and matrix product states against the state vector, on seeded random circuits."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import unitary_group
from support.gate_lists import program_of, random_program, random_rows

from qreferee.simulators.gates.cheapest import Cheapest
from qreferee.simulators.gates.expressions import Expressions
from qreferee.simulators.gates.light_cones import LightCones, cones_of
from qreferee.simulators.gates.mps.simulation import MatrixProductStates
from qreferee.simulators.gates.program import Flip, Gate, Matrix, Phase, Process, Rotation
from qreferee.simulators.gates.remembered import Remembered
from qreferee.simulators.gates.rewriting import rewritten
from qreferee.simulators.gates.simulator import Simulator

CNOT, CZ, H, S, X = (gate.compute_matrix() for gate in (qml.CNOT, qml.CZ, qml.H, qml.S, qml.X))
SEEDS = [*range(16), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(16, 400))]


def close(found, expected):
    assert_allclose(found, expected, rtol=0, atol=1e-10)


def commuting_program(seed, n_qubits):
    """Mostly Clifford gates and rotations between CNOTs, where a wrong rule would show."""
    rng, graph, parts = np.random.default_rng(seed), Expressions(), []
    parts += [Rotation("XY"[wire % 2], (wire,), graph.weight(wire % 5)) for wire in range(n_qubits)]
    for _ in range(5 * n_qubits):
        first = int(rng.integers(n_qubits - 1))
        a, b = rng.permutation([first, first + 1]).tolist()
        angle, cnot = graph.input(rng.integers(3)), Matrix(CNOT, (a, b))
        turn = Rotation(str(rng.choice(list("XYZZ"))), (int(rng.choice([a, b, b])),), angle)
        choices = [
            [cnot], [cnot, cnot], [Matrix(X, (b,), ((a, 1),))], [Matrix(CZ, (a, b))], [turn],
            [cnot, turn, cnot], [cnot, Phase(angle, ((b, 1),)), cnot], [Matrix(H, (a,))],
            [Matrix(S, (a,))], [Matrix(X, (a,))], [Phase(angle, ((a, 0), (b, 1)))],
        ]  # fmt: skip
        parts += choices[rng.integers(len(choices))]
    program = program_of(n_qubits, graph, parts)
    return replace(program, outputs=program.outputs[seed % 3 :: 1 + seed % 4])


def some_program(seed, n_qubits):
    if seed % 2:
        return commuting_program(seed, n_qubits)
    return random_program(seed, n_qubits, 4 * n_qubits, widest=2 + seed % 3)


def cones(program):
    plain = rewritten(program)
    return LightCones(plain, cones_of(plain, program.n_qubits))


@pytest.mark.parametrize("seed", SEEDS)
def test_light_cones_give_the_same_outputs_and_gradients(seed):
    program, (x, w) = some_program(seed, 9 if seed % 8 < 5 else 5), random_rows(seed, 3)
    if program.n_qubits == 5:
        channel = ("depolarising", "dephasing", "amplitude_damping")[seed % 3]
        program = program.with_noise(channel, 0.05)
    whole, local = Simulator(program), cones(program)
    close(local.features(x, w), expected := whole.features(x, w))
    cotangent = np.random.default_rng(seed).normal(size=expected.shape)
    by_weights, by_inputs = whole.gradients(x, w, cotangent)
    close(local.gradient(x, w, cotangent), by_weights)
    close(local.gradients(x, w, cotangent)[0], by_weights)
    close(local.gradients(x, w, cotangent)[1], by_inputs)


@pytest.mark.parametrize("seed", SEEDS)
def test_matrix_product_states_give_the_same_outputs_and_kernel(seed):
    program, (x, w) = some_program(seed, 2 + seed % 9), random_rows(seed, 11)
    whole, chain = Simulator(program), MatrixProductStates(rewritten(program))
    close(chain.features(x, w), whole.features(x, w))
    x = x[0] + 0.2 * x
    close(gram := chain.kernel(x, None, w), whole.kernel(x, None, w))
    close(chain.kernel(x[1:], x[:3], w), gram[1:, :3])
    assert_array_equal(gram, gram.T)


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_light_cones_take_any_noise(seed):
    program, (x, w), gates = commuting_program(seed, 5), random_rows(seed, 2), []
    for place, gate in enumerate(program.gates):
        size = 2 ** len(gate.wires)
        error = (
            unitary_group.rvs(size, random_state=place) if place % 7 == 0 else CZ[-size:, -size:]
        )
        noise = 0.9 * np.eye(size**2) + 0.1 * np.kron(error, error.conj())
        gates.append(Gate(gate.name, (*gate.parts, Process(noise, gate.wires))))
    program = replace(program, gates=tuple(gates))
    close(cones(program).features(x, w), Simulator(program).features(x, w))


@pytest.mark.parametrize("seed", SEEDS[:6] + SEEDS[16:80])
def test_reused_qubits_give_the_same_outputs_and_gradients(seed):
    rng, graph = np.random.default_rng(seed), Expressions()
    order, parts = rng.permutation(8).tolist(), []
    for layer in range(2):
        for wire in order:
            parts += [Rotation("Y", (wire,), graph.weight(wire % 5))]
            parts += [Rotation("ZX"[layer], (wire,), graph.input(rng.integers(3)))]
        pairs = pairwise(order + order[: seed % 2 * layer])
        parts += [Matrix(unitary_group.rvs(4, random_state=rng), pair) for pair in pairs]
    program, (x, w) = program_of(8, graph, parts), random_rows(seed, 2)
    if seed % 3 == 0:
        program = program.with_noise("amplitude_damping", 0.05)
    plain = rewritten(program)
    whole, local = Simulator(program), LightCones(plain, cones_of(plain, 8, reusing=True))
    assert local.method.endswith("at a time")
    close(local.features(x, w), expected := whole.features(x, w))
    cotangent = rng.normal(size=expected.shape)
    close(local.gradient(x, w, cotangent), whole.gradient(x, w, cotangent))


def zz_line(n_qubits, repeats, order=None):
    graph, parts, order = Expressions(), [], order or range(n_qubits)
    for _ in range(repeats):
        parts += [Matrix(H, (wire,)) for wire in order]
        for place, pair in enumerate(pairwise(order)):
            cnot = Matrix(CNOT, pair)
            parts += [cnot, Phase(graph.input(place % 3), ((pair[1], 1),)), cnot]
    return program_of(n_qubits, graph, parts)


def test_commuting_gates_keep_a_cone_narrow_with_and_without_noise():
    assert Cheapest(zz_line(40, 2)).cost().method == "light cones of at most 5 qubits"
    noisy = zz_line(40, 2).with_noise("depolarising", 0.01)
    assert Cheapest(noisy).cost().method == "light cones of at most 6 qubits"


def test_the_cheapest_method_is_picked_below_the_state_vectors_limit_too():
    shallow, deep = Cheapest(zz_line(20, 2)), Cheapest(zz_line(12, 8))
    assert shallow.cost().method == "light cones of at most 5 qubits"
    assert shallow.cost("state").method == "matrix product states of bond dimension 4"
    assert deep.cost().method == deep.cost("state").method == "a state vector of 12 qubits"


def test_a_line_is_found_however_its_wires_are_numbered():
    order = np.random.default_rng(0).permutation(40).tolist()
    (x, w), shuffled = random_rows(0), Cheapest(zz_line(40, 2, order))
    assert shuffled.cost("state").method == "matrix product states of bond dimension 4"
    close(shuffled.kernel(x / 9, None, w), Cheapest(zz_line(40, 2)).kernel(x / 9, None, w))


@pytest.mark.parametrize("of", ["outputs", "state"])
def test_the_work_grows_in_proportion_to_the_width(of):
    narrow, wide = (Cheapest(zz_line(count, 2)).cost(of).multiply_adds for count in (60, 120))
    assert 1.9 < wide / narrow < 2.1


def test_a_cut_state_is_normalised_and_nears_the_exact_one():
    program, (x, w) = zz_line(10, 4), random_rows(0)
    exact, errors = Simulator(program).features(x / 3, w), []
    for bond in (1, 2, 4, 16):
        cut = Cheapest(program, bond)
        close(np.diag(cut.kernel(x, None, w)), 1)
        errors.append(abs(cut.features(x / 3, w) - exact).max())
        assert (cut.diagnostics(x, w)["discarded_weight"] > 1e-6) == (bond < 16)
    assert errors == sorted(errors, reverse=True)
    assert errors[0] > 0.01 > 1e-10 > errors[-1]
    close(np.linalg.norm(Cheapest(program, 1).bloch_vectors(x, w), axis=2), 1)


def test_a_row_outside_the_domain_gives_nan_and_spoils_no_other():
    graph = Expressions()
    parts = [Flip(graph.input(0), (0,)), Matrix(CNOT, (0, 1))]
    chain = Cheapest(program_of(2, graph, parts, n_inputs=1, n_weights=0), bond=2)
    x, w = np.array([[0.0], [0.5], [1.0]]), np.empty(0)
    close(chain.features(x, w)[:, 5], [1, np.nan, -1])
    close(chain.kernel(x, None, w)[0], [1, np.nan, 0])


def test_a_remembered_row_is_computed_again_only_at_other_weights():
    def features(x, w):
        counts.append(len(x))
        return x * w

    counts, remembered, x = [], Remembered(features), np.array([[1.0], [2.0], [1.0], [3.0]])
    for rows, w in (x[:3], [2.0]), (x, [2.0]), (x[1:], [2.0]), (x, [5.0]):
        assert_array_equal(remembered(rows, np.array(w)), rows * w)
    assert counts == [2, 1, 3]


def test_separate_shots_have_the_spread_of_a_devices():
    narrow, (x, w) = random_program(2, 5, 12), random_rows(0, 1)
    # The last column is idle, so that the rows share their state and not their draws.
    narrow = replace(narrow, n_inputs=4, outputs=narrow.outputs[:3] + narrow.outputs[-3:])
    x = np.column_stack([np.repeat(x, 3000, axis=0), np.arange(3000)])
    joint = Simulator(narrow).features(x, w, 50)
    apart = Cheapest(replace(narrow, n_qubits=30)).features(x, w, 50)
    assert_allclose(apart.mean(axis=0), joint.mean(axis=0), atol=0.02)
    assert_allclose(apart.std(axis=0), joint.std(axis=0), rtol=0.08, atol=0.002)
    assert joint.std(axis=0).max() > 0.1
