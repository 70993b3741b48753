"""Small hybrids in shapes that public projects use, each with rows that it can learn."""

import numpy as np
import pennylane as qml
import torch
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.connectors import TorchConnector
from qiskit_machine_learning.neural_networks import EstimatorQNN
from support.networks import qnode, zs
from torch import nn


def images(side=6, rows=90):
    """Bright above or bright below."""
    y = np.arange(rows) % 2
    upper = np.arange(side)[:, None] < side // 2
    noise = np.random.default_rng(0).uniform(0, 0.4, (rows, 1, side, side))
    return noise + 0.6 * (upper == y[:, None, None, None]), y


def sequences():
    X = np.random.default_rng(0).normal(size=(150, 3, 2))
    return X, (X[:, -1, 0] > 0).astype(int)


def frozen_backbone():
    @qnode(3)
    def circuit(row, angles):
        qml.AngleEmbedding(row, range(3), "Y")
        qml.BasicEntanglerLayers(angles.reshape(2, 3), range(3), qml.RY)
        return tuple(zs(3))

    class Top(nn.Module):
        def __init__(self):
            super().__init__()
            self.narrow, self.wide = nn.Linear(8, 3), nn.Linear(3, 2)
            self.angles = nn.Parameter(torch.randn(6) / 100)

        def forward(self, x):
            gathered = torch.Tensor(0, 3).to("cpu")
            for row in self.narrow(x).tanh() * np.pi / 2:
                values = torch.hstack(circuit(row, self.angles)).float()
                gathered = torch.cat((gathered, values[None]))
            return self.wide(gathered)

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem, self.block = nn.Conv2d(1, 2, 3, padding=1), nn.Conv2d(2, 2, 3, padding=1)
            self.norm, self.act, self.pool = nn.BatchNorm2d(2), nn.ReLU(True), nn.AvgPool2d(3)

        def forward(self, x):
            x = self.stem(x)
            x += self.norm(self.block(x))
            return self.top(self.pool(self.act(x)).flatten(1))

    net = Residual().requires_grad_(False)
    net.top = Top()
    return *images(), net


def a_filter_in_three_loops():
    @qnode(4)
    def circuit(inputs, weights):
        for wire in range(4):
            qml.RY(inputs[wire], wire)
        qml.RandomLayers(weights, range(4), seed=5)
        return zs(2)

    class Sliding(nn.Module):
        def __init__(self):
            super().__init__()
            self.circuit = qml.qnn.TorchLayer(circuit, {"weights": [2, 4]})

        def forward(self, batch):
            made = torch.zeros((len(batch), 2, 2, 2))
            for index in range(len(batch)):
                for row, column in np.ndindex(2, 2):
                    pixels = [
                        batch[index, 2 * row + a, 2 * column + b, 0] for a, b in np.ndindex(2, 2)
                    ]
                    values = self.circuit(inputs=torch.Tensor(pixels))
                    for channel in range(2):
                        made[index, row, column, channel] = values[channel]
            return made

    X, y = images(4)
    return X.transpose(0, 2, 3, 1), y, nn.Sequential(Sliding(), nn.Flatten(), nn.Linear(8, 2))


def gates_in_a_plain_dict():
    """Its circuits are not registered, and each reads the first row of a batch for all its rows."""

    def gate(name):
        wires = [f"{name}{place}" for place in range(2)]

        def circuit(inputs, weights):
            qml.AngleEmbedding(inputs, wires)
            bent = next(torch.arctan(row) for row in inputs)
            for place, wire in enumerate(wires):
                qml.RY(bent[place], wire)
            qml.layer(lambda w: qml.BasicEntanglerLayers(w[None], wires), 2, weights)
            return [qml.expval(qml.Z(wire)) for wire in wires]

        device = qml.device("default.qubit", wires=wires)
        return qml.qnn.TorchLayer(
            qml.QNode(circuit, device, interface="torch"), {"weights": (2, 2)}
        )

    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.gates = {name: gate(name) for name in ("keep", "add")}
            self.before, self.after, self.head = nn.Linear(5, 2), nn.Linear(2, 3), nn.Linear(3, 1)

        def forward(self, x):
            state = torch.zeros(x.size(0), 3, device=x.device)
            for step in range(x.size(1)):
                mixed = self.before(torch.cat((state, x[:, step, :]), dim=1))
                keep, add = (self.after(each(mixed)) for each in self.gates.values())
                state = keep.sigmoid() * state + add.tanh()
            return self.head(state).flatten()

    return *sequences(), Recurrent()


def connector(**options):
    encoding, ansatz = zz_feature_map(2, reps=1), real_amplitudes(2, reps=1)
    roles = {"input_params": encoding.parameters, "weight_params": ansatz.parameters}
    return TorchConnector(EstimatorQNN(circuit=encoding.compose(ansatz), **roles, **options))


def convolutions_before_an_estimator():
    front = [nn.Conv2d(1, 2, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Dropout2d(0.1), nn.Flatten()]
    rest = [nn.Linear(8, 2), connector(input_gradients=True), nn.Linear(1, 1)]
    return *images(), nn.Sequential(*front, *rest)


def attention_by_two_estimators():
    class Attention(nn.Module):
        def __init__(self):
            super().__init__()
            self.score = connector(observables=[SparsePauliOp("IZ")])
            self.value = connector(observables=[SparsePauliOp("IZ"), SparsePauliOp("ZI")])
            self.norm, self.head = nn.LayerNorm(2), nn.Linear(6, 2)

        def forward(self, x):
            tokens = x.reshape(-1, 2)
            weighed = self.score(tokens).view(*x.shape[:2], 1) * self.value(tokens).view(x.shape)
            return self.head(self.norm(x + weighed).flatten(1))

    return *sequences(), Attention()


def forward_returns_the_loss():
    @qnode(6)
    def circuit(inputs, weights):
        qml.AmplitudeEmbedding(inputs, range(6), normalize=True, pad_with=0)
        qml.StronglyEntanglingLayers(weights, range(6))
        return zs(6)

    class WithLoss(nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = qml.qnn.TorchLayer(circuit, {"weights": (2, 6, 3)})

        def forward(self, x, y):
            return nn.CrossEntropyLoss()(self.predict(x), y)

        def predict(self, x):
            return self.layer(x.flatten(1))[:, :2]

    return *images(), WithLoss()


PATTERNS = [
    frozen_backbone,
    a_filter_in_three_loops,
    gates_in_a_plain_dict,
    convolutions_before_an_estimator,
    attention_by_two_estimators,
    forward_returns_the_loss,
]
