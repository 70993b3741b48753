"""Small tables and a way to build the arm that a Qiskit model is."""

import numpy as np
from support.handed import handed, request_for

from qreferee.models.users.qiskit_models.arm import QiskitModel


def blobs(rows=24, columns=2, classes=2, seed=0):
    y = np.arange(rows) % classes
    return np.random.default_rng(seed).normal(0.3, 0.12, (rows, columns)) + y[:, None] / 2, y


def fitted(model, z, y, seed=0, **keys):
    task = "regression" if y.dtype == float else "classification"
    request = request_for(*z.shape, task=task, seed=seed)
    return QiskitModel(code=handed(model), **keys).build(request).fit(z, y)


def departures(estimator, z):
    return " ".join(each["sentence"] for each in estimator.diagnostics(z)["departures"])
