"""Channels that are given as superoperators, against default.mixed."""

import numpy as np
import pennylane as qml
import pytest
from scipy.stats import unitary_group
from support.qnodes import assert_close, bloch, by_pennylane, on, rows

from qreferee.simulators import differences
from qreferee.simulators.channels import readout_error, superoperator_of
from qreferee.simulators.gates.expressions import Expressions
from qreferee.simulators.gates.program import Gate, Process, Program, Rotation, bloch_outputs
from qreferee.simulators.gates.simulator import Simulator


def random_kraus(n_wires):
    size = 2**n_wires
    return list(unitary_group.rvs(3 * size, random_state=n_wires)[:, :size].reshape(3, size, size))


CHANNELS = {
    "any on one wire": (random_kraus(1), (1,)),
    "any on two wires": (random_kraus(2), (2, 0)),
    "relaxation": (qml.ThermalRelaxationError.compute_kraus_matrices(0.2, 1.0, 0.7, 0.3), (0,)),
    "not invertible": ([np.outer(np.eye(4)[1], basis) for basis in np.eye(4)], (0, 1)),
}
TURNS = (("Y", (0,)), ("XY", (1, 2)), ("ZX", (0, 1)))


def program_around(process):
    graph, gates = Expressions(), []
    for layer in range(3):
        for place, (word, wires) in enumerate(TURNS):
            angle = graph.apply("add", graph.input(place), graph.weight(3 * layer + place))
            gates.append(Gate("turn", (Rotation(word, wires, angle),)))
        gates += [Gate("noise", (process,))] * (layer < 2)
    return Program(3, 3, 9, graph, tuple(gates), bloch_outputs(3))


@pytest.mark.parametrize("name", CHANNELS)
def test_values_and_gradients_under_any_channel(name):
    kraus, wires = CHANNELS[name]

    @on(3, "default.mixed")
    def qnode(x, weights):
        for layer in range(3):
            for place, (word, on_wires) in enumerate(TURNS):
                qml.PauliRot(x[place] + weights[3 * layer + place], word, on_wires)
            if layer < 2:
                qml.QubitChannel(kraus, wires)
        return bloch(range(3))

    simulator = Simulator(program_around(Process(superoperator_of(kraus), wires)))
    X, weights, cotangent = rows(2, 3), rows(1, 9)[0], rows(2, 9, 1)
    assert_close(simulator.features(X, weights), by_pennylane(qnode, X, weights))
    by_weights, by_inputs = simulator.gradients(X, weights, cotangent)
    at = simulator.features, X, weights, cotangent
    assert_close(by_weights, differences.by_weights(*at), 1e-8)
    assert_close(by_inputs, differences.by_inputs(*at), 1e-8)


def test_a_readout_error_is_biased_in_every_basis():
    readout = Gate("readout", (Process(readout_error(0.02, 0.1), (0,)),))
    simulator = Simulator(Program(1, 1, 0, Expressions(), (readout,), bloch_outputs(1)))
    assert_close(simulator.features([[0.0]], []), [[0.08, 0.08, 0.96]])
