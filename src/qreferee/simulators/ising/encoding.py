"""From input rows to the cosines and sines of their encoding rotations."""

from math import atan2, cos, isinf, sin

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.circuit import IsingDynamics
from qreferee.simulators.ising.counts import layer_count
from qreferee.simulators.lanes import (
    LANES,
    LARGEST_FAST_ANGLE,
    cos_sin,
    load,
    store_pair,
)

# Rotations divide by their cosine. With this floor, a product over all qubits stays in range.
LEAST_COSINE = 1e-13


def encode(z: np.ndarray, circuit: IsingDynamics, least_sine: float = 0.0) -> np.ndarray:
    """(groups, layers, 2q, 2, lanes): cosine and sine of half of each RY angle, then of each RZ."""
    values = np.array(z, dtype=np.float64, order="C")
    layers = layer_count(z.shape[1], circuit.n_qubits)
    return _encode(values, circuit.gain, layers, circuit.n_qubits, least_sine)


@kernel(error_model="numpy")
def _encode(
    z: np.ndarray, gain: float, layers: int, n_qubits: int, least_sine: float
) -> np.ndarray:
    rows, inputs = z.shape
    groups, width = (rows + LANES - 1) // LANES, 2 * n_qubits * layers
    gathered = np.zeros((groups, width, LANES))
    for row in range(rows):
        for column in range(inputs):
            angle = gain * z[row, column]
            if abs(angle) > LARGEST_FAST_ANGLE:
                if isinf(angle):
                    raise ValueError("An input times gain overflows; scale the inputs or the gain.")
                angle = atan2(sin(angle), cos(angle))
            gathered[row // LANES, column, row % LANES] = angle
    encoded = np.empty((groups, layers, 2 * n_qubits, 2, LANES))
    for group in range(groups):
        for layer in range(layers):
            for gate in range(2 * n_qubits):
                at = group * width + 2 * n_qubits * layer + gate
                share = 0.5 if gate < n_qubits else 1.0
                store_pair(encoded, at, cos_sin(load(gathered, at) * share))
            for gate in range(n_qubits):
                for part in range(2):
                    least = least_sine if part else LEAST_COSINE
                    for lane in range(LANES):
                        if abs(encoded[group, layer, gate, part, lane]) < least:
                            encoded[group, layer, gate, part, lane] = least
    return encoded
