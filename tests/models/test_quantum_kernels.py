"""Users' kernels, however they are written, against their own libraries."""

from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from support.handed import OBJECTS, entangles, handed, subject

from qreferee.errors import ModelError
from qreferee.models.contract import Request, Shape
from qreferee.models.registry import model_class

Z, NEW = np.random.default_rng(0).normal(size=(6, 3)), np.random.default_rng(1).normal(size=(3, 3))
DEVICE = qml.device("default.qubit", wires=3)


def encode(x):
    qml.IQPEmbedding(x, range(3), n_repeats=2)


@qml.qnode(DEVICE)
def state(x):
    encode(x)
    return qml.state()


@qml.qnode(DEVICE)
def overlap(x1, x2):
    encode(x1)
    qml.adjoint(encode)(x2)
    return qml.probs()


def fidelities(a, b):
    return np.abs(state(a) @ state(b).conj().T) ** 2


def examined(source, kind=None):
    return subject(handed(source), Z, "regression", kind)


def fitted(found, **keys):
    entry = dict(found.entry)
    model = model_class(entry.pop("model"))(**entry, **keys)
    return model.build(Request(Shape(6, 3, 1), 0, "regression", Path(), OBJECTS)).fit(Z)


@pytest.mark.parametrize(
    ("source", "kind", "model"),
    [
        (state, "kernel", "circuit_kernel"),
        (overlap, None, "circuit_kernel"),
        (lambda a, b: overlap(a, b)[0], None, "circuit_kernel"),
        (fidelities, None, "kernel_function"),
        (lambda a, b: abs(np.vdot(state(a), state(b))) ** 2, "kernel", "kernel_function"),
    ],
)
def test_each_way_to_write_a_fidelity_kernel_gives_it(source, kind, model):
    found = examined(source, kind)
    assert (found.family, found.entry["model"]) == ("kernel", model)
    kernel = fitted(found, row_scale=0.5)
    np.testing.assert_allclose(kernel.gram(NEW, Z), fidelities(NEW / 2, Z / 2), atol=1e-10)
    np.testing.assert_allclose(kernel.gram(NEW), fidelities(NEW / 2, NEW / 2), atol=1e-10)


def test_a_function_that_changes_its_qnodes_result_is_not_taken_for_the_qnode():
    found = examined(lambda a, b: overlap(a, b)[0] ** 2)
    np.testing.assert_allclose(fitted(found).gram(NEW), fidelities(NEW, NEW) ** 2, atol=1e-10)


def test_a_kernels_own_width_is_left_to_it():
    found = examined(lambda a, b, width=2: rbf_kernel(a, b, gamma=1 / width))
    np.testing.assert_allclose(fitted(found).gram(Z), rbf_kernel(Z, gamma=0.5))


def test_the_projected_kernel_compares_each_qubits_own_state():
    reduced = [qml.math.reduce_statevector(state(Z), [wire]).reshape(6, 4) for wire in range(3)]
    entries = np.hstack([np.real(reduced[q]) for q in range(3)] + [np.imag(r) for r in reduced])
    kernel = fitted(examined(state, "kernel"), kernel="projected", gamma=0.4)
    np.testing.assert_allclose(
        kernel.gram(Z), rbf_kernel(entries, gamma=0.4 / entries.var(0).sum())
    )
    assert "gamma" in model_class("circuit_kernel").search_space({"kernel": "projected"})


@pytest.mark.parametrize("twin", ["mean_field", "gates_removed"])
def test_the_twins_of_a_product_kernel_are_the_kernel(twin):
    @qml.qnode(DEVICE)
    def product(x1, x2):
        qml.AngleEmbedding(x1, range(3))
        qml.adjoint(qml.AngleEmbedding)(x2, range(3))
        return qml.probs()

    found = examined(product)
    expected = np.prod(np.cos((NEW[:, None] - Z) / 2) ** 2, axis=2)
    np.testing.assert_allclose(fitted(found, twin=twin).gram(NEW, Z), expected, atol=1e-10)
    assert fitted(found, twin=twin).diagnostics(Z)["inputs_read"] == 3
    assert not entangles(found)


def test_a_qiskit_kernel_is_read_as_its_circuit():
    from qiskit.circuit.library import zz_feature_map
    from qiskit_machine_learning import kernels

    theirs = kernels.FidelityStatevectorKernel(feature_map=zz_feature_map(3))
    for source in (theirs, theirs.evaluate):
        found = examined(source)
        assert (found.entry["model"], entangles(found)) == ("circuit_kernel", True)
        np.testing.assert_allclose(fitted(found).gram(NEW, Z), theirs.evaluate(NEW, Z), atol=1e-10)


@pytest.mark.parametrize(
    ("source", "kind", "message"),
    [
        (overlap, "features", "two rows, so it is a kernel"),
        (lambda a, b: 1.0, "kernel", "does not depend on the rows"),
        (lambda a, b: None, "kernel", "no number"),
        (lambda a, b: a[0] - b[0], "kernel", "change places"),
        (lambda a, b: np.append(a, b), "kernel", "6 values for two rows"),
        (lambda a, b: np.vdot(state(a), state(b)), "kernel", "complex"),
    ],
)
def test_what_is_no_kernel_is_refused(source, kind, message):
    with pytest.raises(ModelError, match=message):
        examined(source, kind)
