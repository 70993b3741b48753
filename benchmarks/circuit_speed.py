"""Features and training steps through `Circuit`, against PennyLane under `jax.jit` and `vmap`.

OMP_NUM_THREADS=1 python benchmarks/circuit_speed.py [QUBITS...] [CIRCUIT...]
"""

import os
import sys
import time

os.environ["NUMBA_NUM_THREADS"] = "1"
os.environ["JAX_ENABLE_X64"] = "1"
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # XLA has a thread for each core

import jax
import numpy as np
from circuit_shapes import SHAPES
from timing import best_seconds, print_table

from qreferee.circuits.circuit import Circuit

STEP_ROWS = 32


def feature_rows(n_qubits):
    return int(np.clip(2 ** (18 - n_qubits), 8, 2048))


def microseconds_a_row(work, rows):
    """Short calls are repeated, so that each timing is long enough for the clock."""
    work()
    start = time.process_time()
    work()
    seconds = time.process_time() - start
    calls = max(1, int(0.01 / max(seconds, 1e-5)))
    best = best_seconds(lambda: [work() for _ in range(calls)], 7 if seconds < 0.3 else 1)
    return 1e6 * best / calls / rows


def with_jax(shape, n_qubits):
    """Features, and a step. A step is one fused call, so JAX runs the circuit forward only once."""
    qnode = shape.qnode(n_qubits, interface="jax", diff_method="backprop")
    features = jax.vmap(lambda x, weights: jax.numpy.stack(qnode(x, weights)), (0, None))

    def step(x, weights, cotangent):
        values, pull_back = jax.vjp(lambda weights: features(x, weights), weights)
        return values, pull_back(cotangent)[0]

    return jax.jit(lambda x, weights, cotangent: [features(x, weights)]), jax.jit(step)


def with_circuit(shape, n_qubits):
    circuit = Circuit(shape.qnode(n_qubits), shape.n_inputs(n_qubits), shape.data(n_qubits, 1)[1])

    def step(x, weights, cotangent):
        return circuit.features(x, weights), circuit.gradient(x, cotangent, weights)

    return lambda x, weights, cotangent: [circuit.features(x, weights)], step


def compare(name, n_qubits):
    shape, start = SHAPES[name], time.process_time()
    own = with_circuit(shape, n_qubits)
    own[0](*shape.data(n_qubits, 0))
    cells, first_calls = [name, n_qubits], [time.process_time() - start]
    sizes = feature_rows(n_qubits), STEP_ROWS
    for ours, theirs, rows in zip(own, with_jax(shape, n_qubits), sizes, strict=True):
        data = shape.data(n_qubits, rows)
        on_device, start = jax.device_put(data), time.process_time()
        theirs = theirs.lower(*on_device).compile()
        first_calls.append(time.process_time() - start)
        for got, expected in zip(ours(*data), theirs(*on_device), strict=True):
            np.testing.assert_allclose(got, expected, rtol=0, atol=1e-10)
        mine = microseconds_a_row(lambda f=ours, d=data: f(*d), rows)
        peer = microseconds_a_row(lambda f=theirs, d=on_device: jax.block_until_ready(f(*d)), rows)
        cells += [f"{mine:,.2f}", f"{peer:,.1f} ({peer / mine:.1f}×)"]
    return [*cells, *first_calls[:2]]


if __name__ == "__main__":
    with_circuit(SHAPES["layers"], 2)[0](*SHAPES["layers"].data(2, 1))  # warms the kernels
    headings = ["circuit", "qubits", "features, µs a row", "JAX", "step, µs a row", "JAX"]
    sizes = [int(word) for word in sys.argv[1:] if word not in SHAPES] or [4, 8, 12, 16]
    names = [word for word in sys.argv[1:] if word in SHAPES] or SHAPES
    print_table(
        [*headings, "reading, s", "JAX compiling, s"],
        (compare(name, n_qubits) for n_qubits in sizes for name in names),
    )
