"""Torch hybrids as arms, for tests of single fits."""

import numpy as np
import pandas as pd
import pennylane as qml
from support.handed import OBJECTS, handed, request_for

from qreferee.datasets.source import Profile
from qreferee.models.registry import model_class
from qreferee.models.users.kinds import subject_of


def qnode(wires, **options):
    return qml.qnode(qml.device("default.qubit", wires=wires), **options)


def zs(wires):
    return [qml.expval(qml.Z(wire)) for wire in range(wires)]


def layer(wires, depth=2, measure=zs, **options):
    @qnode(wires, **options)
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, range(wires))
        qml.StronglyEntanglingLayers(weights, range(wires))
        return measure(wires)

    return qml.qnn.TorchLayer(circuit, {"weights": (depth, wires, 3)})


class Arms:
    """A module as `referee` would examine it. Whole-numbered `y` are classes."""

    def __init__(self, X, y, module, keys=None, **options):
        self.z, self.y = X.reshape(len(X), -1), y
        self.task = "classification" if y.dtype.kind == "i" else "regression"
        self.row_shape = X.shape[1:] if X.ndim > 2 else None
        sizes = {"rows": len(X), "held_back": 0, "inputs": self.z.shape[1], "classes": len({*y})}
        shape = self.row_shape and list(self.row_shape)
        profile = Profile(identity="", task=self.task, row_shape=shape, **sizes)
        keys = {"code": handed(module, **options), **(keys or {})}
        self.subject = subject_of(keys, pd.DataFrame(self.z), profile, objects=OBJECTS)
        self.entries = {each.name: each.entry for each in self.subject.comparisons}
        self.entries["model"] = self.subject.entry
        self.fitted_on = 2 * len(X) // 3

    def fitted(self, arm="model", seed=0, draw=0, **changes):
        keys = {k: v for k, v in self.entries[arm].items() if k != "draws"} | changes
        rows, inputs = self.fitted_on, self.z.shape[1]
        more = {"task": self.task, "seed": seed, "row_shape": self.row_shape, "draw": draw}
        built = model_class(keys.pop("model"))(**keys).build(request_for(rows, inputs, **more))
        return built.fit(self.z[:rows], self.y[:rows])

    def score(self, arm="model", **changes):
        """Accuracy, or R², on the last third of the rows."""
        y = self.y[self.fitted_on :]
        predicted = self.fitted(arm, **changes).predict(self.z[self.fitted_on :])
        return (
            np.mean(predicted == y)
            if y.dtype.kind == "i"
            else 1 - np.mean((predicted - y) ** 2) / y.var()
        )
