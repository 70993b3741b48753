import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.gate_lists import (
    check_gradients,
    features_of,
    final_state,
    program_of,
    random_program,
    random_rows,
    values_of,
)

from qreferee.errors import ModelError
from qreferee.simulators.channels import CHANNELS
from qreferee.simulators.gates import fidelities, routine
from qreferee.simulators.gates.expressions import ARITY, Expressions
from qreferee.simulators.gates.program import Amplitudes, Flip, Matrix, PauliSum, Rotation
from qreferee.simulators.gates.simulator import Simulator
from qreferee.simulators.threads import at_most_threads, each_chunk

Z0 = [PauliSum(((1.0, "Z", (0,)),))]


def close(got, expected, tolerance=1e-11):
    assert_allclose(got, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    "seed", [*range(40), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(40, 600))]
)
def test_outputs_states_and_gradients_of_random_circuits(seed):
    program = random_program(seed, 1 + seed % 10, 4 + seed % 7 * 8, with_state=seed % 3 == 0)
    (x, weights), simulator = random_rows(seed), Simulator(program)
    close(simulator.features(x, weights)[-2:], features_of(program, x[-2:], weights))
    close(simulator.states(x, weights)[1], final_state(program, x[1], weights).ravel())
    check_gradients(simulator, x, weights)


@pytest.mark.parametrize("n_qubits", [3, 4, 6, 7, 9])
@pytest.mark.parametrize("awkward", [False, True])
def test_whole_layers_of_rotations_even_at_no_turn_or_half_a_turn(n_qubits, awkward):
    graph, wires, rng = Expressions(), range(n_qubits), np.random.default_rng(n_qubits)
    inputs, weights = [*map(graph.input, range(3))], [*map(graph.weight, range(5))]
    ring = [Matrix(np.eye(2)[::-1], ((wire + 1) % n_qubits,), ((wire, 1),)) for wire in wires]
    parts = []
    for nodes in inputs, weights, weights + inputs, inputs, weights, weights:
        parts += [Rotation(axis, (w,), int(rng.choice(nodes))) for w in wires for axis in "ZYX"]
        parts += ring
    program = program_of(n_qubits, graph, parts)
    (x, w), simulator = random_rows(0, 3), Simulator(program)
    if awkward:
        x, w = (
            np.pi * np.array([[0, 0, 0], [1, 1, 1], [1, 0, 0.5]]),
            np.pi * np.array([0, 0, 1, 1, 0]),
        )
    close(simulator.states(x, w), [final_state(program, row, w).ravel() for row in x])
    check_gradients(simulator, x, w)


@pytest.mark.parametrize("kind", CHANNELS)
@pytest.mark.parametrize("seed, strength", [(0, 0.01), (1, 0.2), (2, 0.75), (3, 0.03), (5, 1.0)])
def test_noisy_outputs_kernels_and_gradients(kind, seed, strength):
    program = random_program(seed, 1 + seed % 4, 14).with_noise(kind, strength)
    (x, weights), simulator = random_rows(seed, 2), Simulator(program)
    tolerance = 1e-6 if strength == 1 else 1e-11  # PennyLane adds 1e-14 under a square root
    close(simulator.features(x, weights), features_of(program, x, weights), tolerance)
    states = np.array([final_state(program, row, weights).ravel() for row in x])
    close(simulator.kernel(x, None, weights), (states.conj() @ states.T).real, tolerance)
    check_gradients(simulator, x, weights)


@pytest.mark.parametrize("operation", ARITY)
def test_each_operation_and_its_derivatives(operation):
    graph = Expressions()
    arguments = [graph.input(0), graph.weight(0), graph.input(1)][: ARITY[operation]]
    if operation == "where":
        arguments[0] = graph.apply("less", arguments[0], graph.constant(0.5))
    angle = graph.apply(operation, *arguments)
    simulator = Simulator(program_of(1, graph, [Rotation("Y", (0,), angle)], n_weights=1))
    x = np.array([[0.3, 1, 0], [0.8, -2, 0], [1.7, 0.4, 0], [-0.6, 1, 0], [-2.6, 3, 0]])
    with np.errstate(all="ignore"):
        expected = np.array([values_of(graph, row, [0.7])[angle] for row in x])
    close(simulator.features(x, [0.7])[:, ::2].T, [np.sin(expected), np.cos(expected)])
    check_gradients(simulator, x[np.isfinite(expected)], np.array([0.7]))


def test_gradients_when_every_qubit_starts_with_the_same_gate():
    graph = Expressions()
    parts = [Rotation("Y", (wire,), graph.weight(0)) for wire in range(4)]
    check_gradients(Simulator(program_of(4, graph, parts)), *random_rows(0))


def test_an_unused_branch_that_is_nan_spoils_no_gradient():
    graph = Expressions()
    x = graph.input(0)
    root = graph.apply("multiply", graph.apply("sqrt", x), graph.weight(0))
    angle = graph.apply("where", graph.apply("less", graph.constant(0), x), root, graph.weight(0))
    simulator = Simulator(program_of(1, graph, [Rotation("Y", (0,), angle)], Z0, 1, 1))
    close(simulator.gradient([[-1.0]], [0.4], [[1.0]]), [-np.sin(0.4)])


def test_huge_angles_are_exact_and_impossible_ones_spoil_only_their_row():
    graph = Expressions()
    simulator = Simulator(program_of(1, graph, [Rotation("X", (0,), graph.input(0))], Z0, 1, 0))
    angles = np.array([1e7, np.nan, 0.2, np.inf, -3e18, 1e300])
    with np.errstate(invalid="ignore"):
        close(simulator.features(angles[:, None], [])[:, 0], np.cos(angles))
    spoilt = ~np.isfinite(angles)
    assert_array_equal(np.isnan(simulator.features(angles[:, None], [], shots=9)[:, 0]), spoilt)
    for shots in (None, 9):
        kernel = simulator.kernel(angles[:, None], None, [], shots)
        assert_array_equal(np.isnan(kernel), spoilt | spoilt[:, None])


def test_encodings_give_nan_for_what_they_cannot_encode():
    graph = Expressions()
    pair = graph.input(0), graph.input(1)

    def z(part, x):
        return Simulator(program_of(1, graph, [part], Z0, 2, 0)).features(x, [])[:, 0]

    x = [[0.6, 0.8], [3, 4], [0, 0], [1, 0], [np.inf, 1]]
    close(z(Amplitudes(pair, (), (0,), normalise=True), x), [-0.28, -0.28, np.nan, 1, np.nan])
    close(z(Amplitudes(pair, (), (0,)), x), [-0.28, np.nan, np.nan, 1, np.nan])
    close(z(Flip(pair[0], (0,)), x), [np.nan, np.nan, 1, -1, np.nan])


@pytest.mark.parametrize(("block", "memory"), [(4, 0), (4, 4 * 2048), (4, 2**30), (1024, 0)])
def test_the_kernel_is_the_fidelity_however_it_is_cut_into_blocks(block, memory, monkeypatch):
    monkeypatch.setattr(fidelities, "_free_bytes", lambda: memory)
    monkeypatch.setattr(fidelities, "_BLOCK_ROWS", block)
    program, (x, weights) = random_program(3, 4), random_rows(3, 11)
    states = np.array([final_state(program, row, weights).ravel() for row in x])
    expected, simulator = abs(states.conj() @ states.T) ** 2, Simulator(program)
    close(kernel := simulator.kernel(x, None, weights), expected)
    assert_array_equal(kernel, kernel.T)
    close(simulator.kernel(x[:5], x[2:], weights), expected[:5, 2:])


def test_a_state_is_simulated_once_if_memory_holds_them_all(monkeypatch):
    def states_of(rows):
        simulated.append(len(rows))
        return rows

    x, totals = np.eye(64), []
    monkeypatch.setattr(fidelities, "_BLOCK_BYTES", 0)
    for memory in (0, 2 * x.nbytes, 4 * x.nbytes):
        monkeypatch.setattr(fidelities, "_free_bytes", lambda memory=memory: memory)
        simulated = []
        assert_array_equal(fidelities.gram(states_of, 64, fidelities.mixed_overlaps, x, None), x)
        totals.append(sum(simulated))
    assert totals == [160, 96, 64]


def test_results_depend_on_neither_threads_nor_the_other_rows(monkeypatch):
    monkeypatch.setattr(routine, "_CHUNK_MULTIPLY_ADDS", 1)
    program, (x, weights) = random_program(8, 4), random_rows(8, 301)
    one, three = Simulator(program, 1), Simulator(program, 3)
    features = one.features(x, weights)
    assert_array_equal(three.features(x, weights), features)
    assert_array_equal(one.features(x[::-3], weights), features[::-3])
    gradient = one.gradient(x, weights, features)
    assert_array_equal(three.gradient(x, weights, features), gradient)
    close(sum(one.gradient(x[[i]], weights, features[[i]]) for i in range(301)), gradient, 1e-9)
    assert_array_equal(pickle.loads(pickle.dumps(one)).features(x, weights), features)


def test_threads_keep_to_numbas_limit_and_end_with_the_call_so_a_fork_is_safe(monkeypatch):
    def threads_used(limit):
        monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", limit)
        seen, all_there = set(), threading.Barrier(limit, timeout=30)

        def work(rows):
            seen.add(threading.current_thread())
            all_there.wait()

        each_chunk(work, 12, 1, None, 1)
        return seen

    assert threads_used(1) == {threading.current_thread()}
    assert [thread.is_alive() for thread in threads_used(3)] == [False] * 3


def test_a_lower_limit_on_threads_holds_for_a_while(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    within, after = set(), set()
    with at_most_threads(1):
        each_chunk(lambda rows: within.add(threading.current_thread()), 12, 1, None, 1)
    each_chunk(lambda rows: after.add(threading.current_thread()), 12, 1, None, 1)
    assert within == {threading.current_thread()} and within.isdisjoint(after)


@pytest.mark.parametrize(
    "part, said",
    [
        (Rotation("X", (2,), 0), "on wires"),
        (Rotation("X", (1,), 0, ((1, 1),)), "on wires"),
        (Matrix(np.eye(4), (0,)), "does not fit"),
        (Amplitudes((0, 0, 0), (), (0, 1)), "does not fit"),
    ],
)
def test_a_malformed_gate_list_is_refused(part, said):
    with pytest.raises(ValueError, match=said):
        Simulator(program_of(2, Expressions(), [part]))


def test_memory_beyond_the_output_does_not_grow_with_the_rows():
    simulator = Simulator(random_program(2, 9), threads=1)

    def beyond_output(rows):
        x, weights = random_rows(0, rows)
        tracemalloc.start()
        size = simulator.features(x, weights).nbytes
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - size

    beyond_output(1)
    assert beyond_output(5000) < beyond_output(500) + 10_000


def test_no_rows_give_empty_results():
    simulator, (x, weights) = Simulator(random_program(1, 3)), random_rows(1, 0)
    features = simulator.features(x, weights)
    assert features.shape == simulator.features(x, weights, 5).shape == (0, simulator.n_outputs)
    assert_array_equal(simulator.gradient(x, weights, features), np.zeros(5))
    assert simulator.kernel(x, None, weights).shape == (0, 0)


def test_limits_and_wrong_shapes_are_refused():
    with pytest.raises(ModelError, match="has 60 qubits, and from 1 to 22"):
        Simulator(program_of(60, Expressions(), []))
    with pytest.raises(ModelError, match="1 to 10 can be simulated with noise"):
        Simulator(random_program(0, 11).with_noise("dephasing", 0.1))
    simulator, (x, weights) = Simulator(random_program(0, 2)), random_rows(0)
    with pytest.raises(ValueError, match=r"\(rows, 3\), not \(5, 2\)"):
        simulator.features(x[:, :2], weights)
    with pytest.raises(ValueError, match=r"Weights must have shape \(5,\)"):
        simulator.features(x, weights[1:])
    with pytest.raises(ValueError, match="cotangent must have shape"):
        simulator.gradient(x, weights, x)
    with pytest.raises(ValueError, match="Shots must be a whole number"):
        simulator.features(x, weights, shots=0)
