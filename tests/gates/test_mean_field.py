from dataclasses import replace
from functools import reduce

import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose
from support.gate_lists import (
    check_gradients,
    conjugated,
    operators_of,
    outputs_of,
    program_of,
    random_program,
    random_rows,
    reduced,
    values_of,
)

from qreferee.errors import ModelError
from qreferee.simulators.gates.blocks import blocks_of
from qreferee.simulators.gates.expressions import Expressions
from qreferee.simulators.gates.mean_field import MeanField
from qreferee.simulators.gates.program import Gate, Matrix, Rotation, State, wires_of
from qreferee.simulators.gates.simulator import Simulator

CNOT = qml.CNOT.compute_matrix()


def joined(matrices):
    return reduce(np.kron, matrices).reshape([2] * 2 * len(matrices))


def twin_state(program, row, weights):
    values = values_of(program.expressions, row, weights)
    qubits = [np.diag([1.0 + 0j, 0])] * program.n_qubits
    for block in blocks_of(program):
        wires = block.wires
        state = joined([qubits[wire] for wire in wires])
        for part in block.parts:
            axes = [wires.index(wire) for wire in wires_of(part)]
            state = conjugated(operators_of(part, values), state, axes)
        for place, wire in enumerate(wires):
            marginal = reduced(state, len(wires), [place])
            qubits[wire] = marginal / marginal.trace()  # or rounding would compound
    return joined(qubits)


@pytest.mark.parametrize(
    "seed", [*range(24), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(24, 300))]
)
def test_the_twin_keeps_only_the_marginals_of_each_block(seed):
    program = random_program(seed, 1 + seed % 6, 6 + seed % 5 * 6)
    if noisy := seed % 4 == 3:
        program = program.with_noise("amplitude_damping" if seed % 8 == 3 else "depolarising", 0.05)
    (x, weights), twin = random_rows(seed, 2), MeanField(program)
    states = [twin_state(program, row, weights) for row in x]
    expected = [outputs_of(program, state) for state in states]
    assert_allclose(twin.features(x, weights), expected, rtol=0, atol=1e-11)
    assert_allclose(twin.features(x, weights, shots=40_000), expected, rtol=0, atol=0.06)
    check_gradients(twin, x, weights)
    flat = np.reshape(states, (2, -1))
    flat = flat if noisy else flat / np.linalg.norm(flat, axis=1, keepdims=True)
    assert_allclose(twin.kernel(x, None, weights), (flat.conj() @ flat.T).real, rtol=0, atol=1e-11)


def test_a_run_on_a_pair_ends_only_when_one_of_its_qubits_meets_another():
    graph = Expressions()
    wires = [(0,), (0, 1), (1,), (2, 3), (1, 0), (1, 2), (0, 1), (0, 1, 2), (0, 1, 2), (0, 1)]
    angles = [graph.constant(place) for place in range(len(wires))]
    parts = [Rotation("X" * len(on), on, node) for node, on in zip(angles, wires, strict=True)]
    blocks = [[p.angle for p in block.parts] for block in blocks_of(program_of(4, graph, parts))]
    assert blocks == [[0], [1, 2, 4], [3], [5], [6], [7], [8], [9]]


def test_a_block_reads_one_angle_and_holds_no_half_of_the_next_gate():
    graph, cnot = Expressions(), Matrix(CNOT, (0, 1))
    a, b = graph.input(0), graph.weight(0)
    minus_half_a = graph.apply("multiply", graph.constant(-0.5), a)

    def lengths(*parts):
        return [len(block.parts) for block in blocks_of(program_of(2, graph, parts))]

    def turn(axis, angle, wire=1):
        return Rotation(axis, (wire,), angle)

    assert lengths(cnot, turn("Y", a, 0), turn("Y", minus_half_a), cnot, turn("X", b)) == [5]
    assert lengths(cnot, turn("Y", a, 0), turn("Y", b), cnot) == [1, 1, 1, 1]
    assert lengths(cnot, turn("Z", a), cnot, cnot, turn("Y", b), cnot) == [3, 3]


def test_a_circuit_of_two_qubits_is_not_its_own_twin():
    graph, (x, weights) = Expressions(), random_rows(0, 20)
    layer = [Rotation("Y", (0,), graph.input(0)), Rotation("X", (1,), graph.input(1))]
    program = program_of(2, graph, [*layer, Matrix(CNOT, (0, 1)), *layer, Matrix(CNOT, (1, 0))] * 2)
    gap = MeanField(program).features(x, weights) - Simulator(program).features(x, weights)
    assert abs(gap).max() > 0.3


def test_a_swap_made_of_cnots_is_exact_and_a_bell_pair_is_not():
    graph, (x, weights) = Expressions(), random_rows(0)
    turns = [Rotation("Y", (wire,), graph.input(wire)) for wire in range(3)]
    swap = [Matrix(CNOT, on) for on in [(0, 1), (1, 0), (0, 1)]]
    program = program_of(3, graph, turns + swap + turns)
    twin, circuit = MeanField(program), Simulator(program)
    assert_allclose(twin.bloch_vectors(x, weights), circuit.bloch_vectors(x, weights), atol=1e-14)
    assert_allclose(twin.kernel(x, x[:2], weights), circuit.kernel(x, x[:2], weights), atol=1e-14)
    undone = program_of(3, graph, turns + [Matrix(CNOT, on) for on in [(0, 1), (1, 2), (0, 1)]])
    gap = MeanField(undone).features(x, weights) - Simulator(undone).features(x, weights)
    assert abs(gap).max() > 0.1


def test_local_gates_cost_in_proportion_to_the_qubits_and_wide_rotations_run():
    def chain(n_qubits):
        graph = Expressions()
        parts = [Rotation("Y", (wire,), graph.input(wire)) for wire in range(n_qubits)]
        parts += [Matrix(CNOT, (wire, wire + 1)) for wire in range(n_qubits - 1)]
        return program_of(n_qubits, graph, parts, n_inputs=n_qubits, n_weights=0)

    assert 1.9 < MeanField(chain(60)).multiply_adds() / MeanField(chain(30)).multiply_adds() < 2.1
    program, x = chain(30), np.random.default_rng(0).uniform(size=(2, 30))
    wide = Gate("MultiRZ", (Rotation("Z" * 30, tuple(range(30)), program.expressions.input(0)),))
    z = MeanField(replace(program, gates=(*program.gates, wide))).bloch_vectors(x, [])[:, :, 2]
    assert_allclose(z, np.cos(x).cumprod(axis=1))


def test_a_state_is_refused():
    with pytest.raises(ModelError, match="has no state vector"):
        MeanField(program_of(1, Expressions(), [], [State((0,))])).features(*random_rows(0))
