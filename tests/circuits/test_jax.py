"""A compiled QNode that is written in jax.numpy."""

import jax
import numpy as np
import pennylane as qml
from support.qnodes import assert_close, on, rows

from qreferee.circuits.circuit import Circuit

jnp = jax.numpy


def test_jax_functions_are_traced_and_then_put_back():
    @jax.jit
    @on(1, interface="jax")
    def qnode(params, x):
        qml.RY(jnp.dot(params["scale"], jnp.tanh(x)), 0)
        return qml.expval(qml.Z(0))

    circuit, X = Circuit(qnode, 2, {"scale": jnp.array([0.5, 2.0])}), rows(3, 2)
    assert circuit.untraced_reason is None
    assert_close(circuit.features(X)[:, 0], np.cos(np.tanh(X) @ [0.5, 2.0]))
    assert jnp is jax.numpy
