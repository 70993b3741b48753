import numpy as np
import pennylane as qml
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support.gate_lists import program_of, random_program, random_rows

from qreferee.simulators.gates.expressions import Expressions
from qreferee.simulators.gates.program import Matrix, PauliSum, Rotation
from qreferee.simulators.gates.simulator import Simulator
from qreferee.simulators.sampling import draw_pair_frequencies


def strings(*named):
    return [PauliSum(((1.0, letters, tuple(range(len(letters)))),)) for letters in named]


@pytest.mark.parametrize("noise", [0, 0.05])
def test_shots_are_unbiased_and_belong_to_the_row_and_the_seed(noise):
    program, (x, weights) = random_program(4, 4), random_rows(4)
    simulator = Simulator(program.with_noise("dephasing", noise) if noise else program)
    sampled = simulator.features(x, weights, 200_000, seed=1)
    assert_allclose(sampled, simulator.features(x, weights), rtol=0, atol=0.025)
    assert_array_equal(simulator.features(x[:0:-1], weights, 200_000, seed=1), sampled[:0:-1])
    assert not np.array_equal(simulator.features(x, weights, 200_000, seed=2), sampled)


def test_one_setting_shares_its_shots_and_their_variance_is_binomial():
    graph = Expressions()
    bell = [Rotation("Y", (0,), graph.constant(1.0)), Matrix(qml.CNOT.compute_matrix(), (0, 1))]
    outputs = [*strings("Z", "ZZ", "XX"), PauliSum(((1.0, "Z", (1,)),))]
    simulator = Simulator(program_of(2, graph, bell, outputs))
    z0, zz, xx, z1 = simulator.features(*random_rows(0, 4000), shots=50).T
    assert simulator.executions() == 2
    assert_allclose([z0, zz], [z1, np.ones(4000)], atol=1e-14)
    assert_allclose([z0.var(), xx.var()], [np.sin(1) ** 2 / 50, np.cos(1) ** 2 / 50], rtol=0.1)


@pytest.mark.parametrize("shots, chance", [(1, 0.3), (7, 0.9), (1000, 0.002), (10**6, 0.4)])
def test_a_kernels_entries_are_binomial(shots, chance):
    keys = np.random.default_rng(0).integers(2**64, size=(2, 150), dtype=np.uint64)
    draw_pair_frequencies(drawn := np.full((150, 150), chance), *keys, shots)
    law = stats.binom(shots, chance)
    cuts = law.ppf([0.05, 0.25, 0.5, 0.75, 0.95])
    below = (np.rint(drawn * shots).reshape(-1, 1) <= cuts).mean(axis=0)
    assert_allclose(below, law.cdf(cuts), atol=0.012)


def test_a_sampled_kernel_is_symmetric_and_the_same_in_any_block():
    simulator, (x, weights) = Simulator(random_program(3, 3)), random_rows(3, 9)
    kernel = simulator.kernel(x, None, weights, shots=400)
    assert_array_equal(kernel, kernel.T)
    assert_allclose(kernel.diagonal(), 1)
    assert_allclose(simulator.kernel(x[4:], x[:6], weights, shots=400), kernel[4:, :6])
    assert 0.005 < abs(kernel - simulator.kernel(x, None, weights)).max() < 0.1


def test_costs_are_counted_gate_by_gate():
    graph = Expressions()
    parts = [
        Rotation("X", (0,), graph.input(0)),
        Rotation("Y", (1,), graph.apply("sin", graph.weight(0))),
        Rotation("Y", (2,), graph.weight(1), ((0, 1),)),
        Matrix(qml.CNOT.compute_matrix(), (0, 1)),
    ]
    simulator = Simulator(program_of(3, graph, parts, strings("Z", "ZZ", "X")))
    assert simulator.multiply_adds() == 8 * (4 + 4 + 2 + 0 + 3 * 2)
    assert (simulator.executions(), simulator.gradient_executions()) == (2, 2 * (2 + 4))
