"""Features and training steps of a MerLin layer, through `Circuit` and in MerLin itself.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/circuit_photons.py

The layer is a trainable mesh, a phase for each input and another mesh, in double precision. Each
side's features are timed at the better of two batch sizes. A step is forward and backward through
Torch on 32 rows, for which ours is the layer under `accelerate`.
"""

import time
from functools import partial

import merlin
import numpy as np
import torch
from timing import best_seconds, print_table

from qreferee import Circuit, accelerate

STEP_ROWS = 32
UNBUNCHED, ALL = merlin.ComputationSpace.UNBUNCHED, merlin.ComputationSpace.FOCK
# Modes, photons, outputs and batch sizes.
SIZES = [
    (6, 3, UNBUNCHED, (1024, 4096)),
    (12, 3, UNBUNCHED, (256, 1024)),
    (12, 6, UNBUNCHED, (64, 256)),
    (20, 4, UNBUNCHED, (32, 128)),
    (9, 4, ALL, (128, 512)),
    (16, 8, UNBUNCHED, (4, 16)),
]


def make_layer(modes, photons, space):
    builder = merlin.CircuitBuilder(n_modes=modes)
    builder.add_entangling_layer(trainable=True, name="first")
    builder.add_angle_encoding(modes=list(range(modes)), name="input")
    builder.add_entangling_layer(trainable=True, name="second")
    return merlin.QuantumLayer(
        modes,
        builder,
        input_state=[1, 0] * photons + [0] * (modes - 2 * photons),
        measurement_strategy=merlin.MeasurementStrategy.probs(space),
        dtype=torch.float64,
    )


def microseconds_a_row(work, x):
    """Short calls are repeated, so that each timing is long enough for the clock."""
    work(x)
    start = time.process_time()
    work(x)
    calls = max(1, int(0.02 / (time.process_time() - start + 1e-5)))
    return 1e6 * best_seconds(lambda: [work(x) for _ in range(calls)], 3) / calls / len(x)


def step(module, cotangent, x):
    return torch.autograd.grad((module(x) * cotangent).sum(), list(module.parameters()))


def compare(modes, photons, space, batches):
    torch.manual_seed(0)
    layer, fast = make_layer(modes, photons, space), accelerate(make_layer(modes, photons, space))
    fast.load_state_dict(layer.state_dict())
    circuit, x = Circuit(layer), torch.randn(max(*batches, STEP_ROWS), modes, dtype=torch.float64)
    cotangent = torch.randn(STEP_ROWS, circuit.n_outputs, dtype=torch.float64)
    steps = [partial(step, module, cotangent) for module in (layer, fast)]
    torch.testing.assert_close(*(each(x[:STEP_ROWS]) for each in steps), rtol=0, atol=1e-8)
    # Moving the weights keeps either side from using the matrices of its last call again.
    weights = circuit.flat_weights

    def our_features(rows):
        weights[0] += 1e-9
        return circuit.features(rows.numpy(), weights)

    def moved(module, work, rows):
        next(module.parameters()).data[0] += 1e-9
        return work(rows)

    with torch.no_grad():
        np.testing.assert_allclose(circuit.features(x[:4]), layer(x[:4]), rtol=0, atol=1e-10)
        features = [
            min(microseconds_a_row(work, x[:rows]) for rows in batches)
            for work in (layer, our_features)
        ]
    training = [
        microseconds_a_row(partial(moved, module, work), x[:STEP_ROWS])
        for module, work in zip((layer, fast), steps, strict=True)
    ]
    size = f"{circuit.size}, {'all states' if space == ALL else 'unbunched'}"
    return [size, *features, features[0] / features[1], *training, training[0] / training[1]]


if __name__ == "__main__":
    torch.set_num_threads(1)
    headings = ["Layer", "MerLin's features, µs a row", "Ours", "Ratio"]
    headings += ["MerLin's step, µs a row", "Ours", "Ratio"]
    print_table(headings, (compare(*size) for size in SIZES))
