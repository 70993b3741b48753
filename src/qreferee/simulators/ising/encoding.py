"""From input rows to the cosines and sines of their encoding rotations."""

from math import atan2, cos, factorial, isinf, pi, sin

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.circuit import Circuit
from qreferee.simulators.ising.counts import layer_count
from qreferee.simulators.ising.lanes import (
    LANES,
    Lanes,
    broadcast,
    inlined,
    load,
    store_pair,
    times,
)

# Rotations divide by their cosine. With this floor, a product over all qubits stays in range.
LEAST_COSINE = 1e-13

_ROUNDER = 1.5 * 2.0**52  # adding and then subtracting it rounds to a whole number
# 2π in two parts; the first is short, so that its whole multiples are exact.
_TURN_HIGH, _TURN_LOW = 6.2831853069365025, 2.430840202602477e-10
_LARGEST_FAST_ANGLE = 1e5
_COSINE_SERIES = tuple((-1) ** k / factorial(2 * k) for k in range(8, -1, -1))
_SINE_SERIES = tuple((-1) ** k / factorial(2 * k + 1) for k in range(8, -1, -1))


@inlined
def cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Taylor series at a quarter of the reduced angle, then doubled twice; good to about 1e-15."""
    turns = (angle * (0.5 / pi) + _ROUNDER) - _ROUNDER
    quarter = ((angle - turns * _TURN_HIGH) - turns * _TURN_LOW) * 0.25
    square = quarter * quarter
    even, odd = broadcast(_COSINE_SERIES[0]), broadcast(_SINE_SERIES[0])
    for term in range(1, len(_SINE_SERIES)):
        even = even * square + _COSINE_SERIES[term]
        odd = odd * square + _SINE_SERIES[term]
    pair = (even, odd * quarter)
    pair = times(pair, pair)
    return times(pair, pair)


def encode(z: np.ndarray, circuit: Circuit, least_sine: float = 0.0) -> np.ndarray:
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
            if abs(angle) > _LARGEST_FAST_ANGLE:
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
