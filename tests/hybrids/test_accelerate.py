"""`accelerate` against each library's own values and gradients."""

import copy
import io
import math
import types
import warnings

import numpy as np
import pennylane as qml
import pytest
import torch
from support.hybrids import assert_same_steps
from torch import nn

from qreferee import accelerate
from qreferee.errors import ModelError

WIRES = range(3)


def qnode(function, device="default.qubit", **options):
    return qml.QNode(function, qml.device(device, wires=3), **options)


def zs():
    return [qml.expval(qml.Z(wire)) for wire in WIRES]


def entangled(inputs, weights):
    qml.AngleEmbedding(inputs, WIRES, rotation="Y")
    qml.BasicEntanglerLayers(weights, WIRES)
    return zs()


GLOBAL = qnode(entangled)


def layer(function=entangled, **options):
    return qml.qnn.TorchLayer(qnode(function, **options), {"weights": (3, 3)})


class Around(nn.Module):
    """A linear layer, and then `middle(self, x)`."""

    def __init__(self, middle):
        super().__init__()
        self.front, self.angles = nn.Linear(4, 3), nn.Parameter(torch.rand(3, 3))
        self.middle, self.depth = middle, 2
        self.method = qnode(self.reading_itself)

    def reading_itself(self, x):
        qml.AngleEmbedding(torch.atan(x), WIRES)
        for angles in self.angles[: self.depth]:
            for wire in WIRES:
                qml.CRY(math.pi * angles[wire], [wire, (wire + 1) % 3])
        return qml.probs([0, 2])

    def forward(self, x):
        return self.middle(self, self.front(x))


def row_by_row(net, x):
    return torch.stack([torch.hstack(GLOBAL(row, net.angles)) for row in x])


def made_in_forward(net, x):
    angles = net.angles.tanh()

    @qml.qnode(qml.device("default.qubit", wires=3))
    def circuit():
        return entangled(x, angles)

    return torch.stack(circuit(), 1)


@qnode
def by_columns(columns, first, second, wire):
    for each in WIRES:
        qml.RY(columns[each] * first[each], each)
    qml.IsingXX(second, [0, 1])
    return {"z": qml.expval(qml.Z(wire)), "p": qml.probs([1]), "v": qml.var(qml.X(2))}


def transposed(net, x):
    found = [by_columns(x.T, net.angles[0], second=net.angles[1, 1], wire=wire) for wire in (0, 1)]
    return torch.column_stack([value for each in found for value in each.values()])


def amplitudes(inputs, weights):
    qml.AmplitudeEmbedding(inputs, [0, 1], normalize=True)
    qml.BasicEntanglerLayers(weights, WIRES)
    return qml.probs(WIRES)


@qnode
def state(inputs, weights):
    qml.AngleEmbedding(inputs, WIRES), qml.BasicEntanglerLayers(weights, WIRES)
    return qml.state()


@qnode
def without_rows(weights):
    qml.BasicEntanglerLayers(weights, WIRES)
    return qml.probs([0, 1])


def damped(inputs, weights):
    qml.AngleEmbedding(inputs, WIRES), qml.BasicEntanglerLayers(weights, WIRES)
    qml.AmplitudeDamping(0.3, 1)
    return zs()


class Scaled(qml.qnn.TorchLayer):
    def forward(self, inputs):
        return 2 * super().forward(inputs.tanh())


NETS = {
    "layer": lambda: nn.Sequential(nn.Linear(4, 3), layer(), nn.Linear(3, 2)),
    "lightning": lambda: nn.Sequential(nn.Linear(4, 3), layer(device="lightning.qubit")),
    "two layers of one function": lambda: nn.Sequential(nn.Linear(4, 3), layer(), layer()),
    "subclass": lambda: nn.Sequential(nn.Linear(4, 3), Scaled(GLOBAL, {"weights": (1, 3)})),
    "amplitudes": lambda: layer(amplitudes),
    "noise": lambda: nn.Sequential(nn.Linear(4, 3), layer(damped, device="default.mixed")),
    "a transform that adds noise": lambda: nn.Sequential(
        nn.Linear(4, 3),
        qml.qnn.TorchLayer(
            qml.noise.insert(qnode(entangled, "default.mixed"), qml.BitFlip, 0.2, position="end"),
            {"weights": (1, 3)},
        ),
    ),
    "global": lambda: Around(lambda net, x: torch.stack(GLOBAL(x, 2 * net.angles))),
    "row by row": lambda: Around(row_by_row),
    "weights read from self": lambda: Around(lambda net, x: net.method(x)),
    "made in forward": lambda: Around(made_in_forward),
    "batch last, with a dict of outputs": lambda: Around(transposed),
    "state": lambda: Around(lambda net, x: torch.view_as_real(state(x, net.angles))),
    "no rows": lambda: Around(lambda net, x: x * without_rows(net.angles)[:3]),
}


@pytest.fixture(autouse=True)
def seeded_and_never_left_to_the_library():
    torch.manual_seed(0)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(left to its own library|called no circuit)")
        yield


@pytest.mark.parametrize("name", NETS)
def test_values_types_and_gradients_are_the_librarys(name):
    # A batch of 3 has the size of a row, and of each axis of the weights.
    assert_same_steps(NETS[name](), [torch.randn(rows, 4) for rows in (3, 5, 1)])


def test_double_precision_a_lone_row_and_several_batch_axes():
    shapes = [(4,), (2, 3, 4)]
    assert_same_steps(NETS["layer"]().double(), [torch.randn(s).double() for s in shapes])


def test_only_calls_within_the_module_leave_the_library():
    net, x = accelerate(Around(row_by_row)), torch.randn(2, 4)
    net(x)
    with qml.Tracker(GLOBAL.device) as tracker:
        net(x).sum().backward()
        assert not tracker.totals
        GLOBAL(np.ones(3), np.ones((1, 3)))
    assert tracker.totals["simulations"] == 1


def test_changed_weights_and_settings_are_followed():
    net, x = Around(lambda net, x: net.method(x)), torch.randn(2, 4)
    accelerate(net)(x)
    net.angles, net.depth = nn.Parameter(torch.rand(3, 3)), 3
    torch.testing.assert_close(net(x), net.method(net.front(x)), atol=1e-5, rtol=0)


def test_copies_have_their_own_weights():
    net, x, file = accelerate(Around(row_by_row)), torch.randn(2, 4), io.BytesIO()
    before = net(x)
    torch.save(net, file)
    copies = copy.deepcopy(net), torch.load(io.BytesIO(file.getvalue()), weights_only=False)
    nn.init.zeros_(net.angles)
    for each in copies:
        torch.testing.assert_close(each(x), before)


def test_shots_are_drawn_and_exact_gradients_are_announced():
    net, x = layer(shots=100), torch.rand(1, 3).expand(1, 3)
    exact = torch.stack(GLOBAL(x, net.weights), 1).detach()
    with pytest.warns(UserWarning, match="100 shots.*gradients are now exact"):
        drawn = torch.cat([accelerate(net)(x) for _ in range(300)]).detach()
    np.testing.assert_allclose(drawn.mean(0), exact[0], atol=0.03)
    np.testing.assert_allclose(drawn.var(0), (1 - exact[0] ** 2) / 100, rtol=0.35)


def test_a_circuit_that_mixes_rows_is_left_to_its_library():
    net = layer(lambda inputs, weights: entangled(inputs - inputs.mean(), weights))
    with pytest.warns(UserWarning, match="left to its own library.*mixes the rows"):
        assert_same_steps(net, [torch.randn(5, 3)])


def test_a_devices_own_noise_is_kept():
    device = qml.noise.insert(
        qml.device("default.mixed", wires=3), qml.BitFlip, 0.2, position="end"
    )
    net = qml.qnn.TorchLayer(qml.QNode(entangled, device), {"weights": (1, 3)})
    with warnings.catch_warnings(action="ignore"):
        assert_same_steps(net, [torch.randn(2, 3)])


def test_what_cannot_be_accelerated_is_named():
    with pytest.raises(ModelError, match="this is a QNode"):
        accelerate(GLOBAL)
    with pytest.warns(UserWarning, match="called no circuit"):
        accelerate(nn.Linear(2, 2))(torch.ones(2))
    x = torch.rand(2, 3, requires_grad=True)
    with pytest.raises(ModelError, match="first derivatives"):
        torch.autograd.grad(accelerate(layer())(x).sum(), x, create_graph=True)


TILT = {"angle": 0.2}


def tilt():
    return [qml.RX(TILT["angle"], wire) for wire in WIRES]


class WithHelpers(nn.Module):
    depth = 1

    def __init__(self):
        super().__init__()
        self.weights, self.pairs = nn.Parameter(torch.tensor([0.3, 0.6, 0.9])), [(0, 1)]
        self.settings, self.steps = types.SimpleNamespace(scale=1.0), 0
        self.circuit = qnode(self.gates)

    def encode(self, x):
        qml.AngleEmbedding(self.settings.scale * x + 0.4 * self.training, WIRES)
        for pair in self.pairs * self.depth:
            qml.CNOT(pair)
        tilt()

    def gates(self, x):
        self.encode(x)
        qml.AngleEmbedding(self.weights, WIRES, rotation="Y")
        return qml.probs(WIRES)

    def forward(self, x):
        self.steps += 1
        return self.circuit(x)


def test_a_circuit_follows_the_settings_that_its_helpers_read(monkeypatch):
    plain, fast, x = WithHelpers(), accelerate(WithHelpers()), torch.rand(4, 3)
    last = [fast(x) for _ in range(80)][-1]
    for change in (
        lambda net: net.eval(),
        lambda net: net.pairs.append((1, 2)),
        lambda net: setattr(net.settings, "scale", 2.0),
        lambda net: monkeypatch.setattr(WithHelpers, "depth", 2),
        lambda net: monkeypatch.setitem(TILT, "angle", 1.0),
    ):
        change(plain), change(fast)
        with warnings.catch_warnings(action="error"):
            found = fast(x)
        assert torch.allclose(found, plain(x), atol=1e-5)
        assert not torch.allclose(found, last, atol=1e-3)
        last = found
