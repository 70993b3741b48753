"""A training step of a quantum layer in Torch, with `accelerate` and in its own library.

OMP_NUM_THREADS=1 python benchmarks/hybrid_layers.py [QUBITS...]

A step is forward and backward on 32 rows, with gradients for the inputs too. The PennyLane circuit
has three strongly entangling layers. Qiskit's is an exact EstimatorQNN of a Z feature map and one
layer of real amplitudes, run only at the smallest size.
"""

import os
import sys
import time
from copy import deepcopy

os.environ["NUMBA_NUM_THREADS"] = "1"

import pennylane as qml
import torch
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.neural_networks import EstimatorQNN
from timing import best_seconds, print_table

from qreferee import accelerate

ROWS = 32


def torch_layer(n_qubits, device, diff_method):
    @qml.qnode(qml.device(device, wires=n_qubits), diff_method=diff_method)
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, range(n_qubits))
        qml.StronglyEntanglingLayers(weights, range(n_qubits))
        return [qml.expval(qml.Z(wire)) for wire in range(n_qubits)]

    torch.manual_seed(0)
    return qml.qnn.TorchLayer(circuit, {"weights": (3, n_qubits, 3)})


def connector(n_qubits):
    encoding, ansatz = z_feature_map(n_qubits, reps=1), real_amplitudes(n_qubits, reps=1)
    network = EstimatorQNN(
        circuit=encoding.compose(ansatz),
        input_params=encoding.parameters,
        weight_params=ansatz.parameters,
        input_gradients=True,
        default_precision=0,
    )
    return TorchConnector(network)


def step(layer, x):
    outputs = layer(x)
    return outputs, *torch.autograd.grad(outputs.square().sum(), [x, *layer.parameters()])


def compare(name, n_qubits, peers):
    x = torch.rand(ROWS, n_qubits, requires_grad=True)
    ours, start = accelerate(deepcopy(peers[0])), time.process_time()
    found = step(ours, x)
    reading = time.process_time() - start
    torch.testing.assert_close(found, step(peers[0], x), atol=1e-4, rtol=1e-3)
    calls = 20 if n_qubits < 10 else 2
    own = best_seconds(lambda: [step(ours, x) for _ in range(calls)], 9) / calls
    theirs = [best_seconds(lambda peer=peer: step(peer, x), 2) for peer in peers]
    times = " and ".join(f"{1e3 * seconds:,.0f}" for seconds in theirs)
    return name, n_qubits, 1e3 * own, times, f"{min(theirs) / own:,.0f}×", reading


def rows(sizes):
    for n_qubits in sizes:
        devices = ("default.qubit", "backprop"), ("lightning.qubit", "adjoint")
        peers = [torch_layer(n_qubits, *device) for device in devices]
        yield compare("default.qubit and Lightning", n_qubits, peers)
    yield compare("TorchConnector", min(sizes), [connector(min(sizes))])


if __name__ == "__main__":
    step(accelerate(torch_layer(2, "default.qubit", "best")), torch.rand(2, 2, requires_grad=True))
    print_table(
        ["library", "qubits", "ours, ms", "theirs, ms", "ratio", "our first step, s"],
        rows([int(word) for word in sys.argv[1:]] or [4, 6, 8, 10, 12]),
    )
