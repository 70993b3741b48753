"""Small QNodes, and PennyLane's own answers for them."""

import numpy as np
import pennylane as qml


def on(wires, name="default.qubit", **options):
    return qml.qnode(qml.device(name, wires=wires), **options)


def bloch(wires):
    return [qml.expval(axis(wire)) for wire in wires for axis in (qml.X, qml.Y, qml.Z)]


def rows(count, length, seed=0):
    return np.random.default_rng(seed).normal(size=(count, length))


def by_pennylane(qnode, X, *arguments, **keywords):
    def flat(returned):
        values = returned if isinstance(returned, list | tuple) else [returned]
        columns = []
        for value in map(np.ravel, qml.math.unwrap(values)):
            columns += [value.real, value.imag] if np.iscomplexobj(value) else [value]
        return np.concatenate(columns)

    return np.array([flat(qnode(row.copy(), *arguments, **keywords)) for row in X])


def assert_close(found, expected, tolerance=1e-10):
    assert np.shape(found) == np.shape(expected)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)
