"""The means of Pauli strings of weight 1 or 2 over a setting's shots."""

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.ising.moments import two_bit_sums
from qreferee.simulators.lanes import LANES
from qreferee.simulators.sampling import add_counts


@kernel()
def average_outcomes(
    weights: np.ndarray,
    keys: np.ndarray,
    setting: int,
    shots: int,
    n_qubits: int,
    paulis: np.ndarray,
    columns: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill the given columns of `out` with those strings' means over the same draws."""
    size = weights.shape[1]
    table, tally = np.empty((4, 2 * size), np.int64), np.zeros(size, np.int32)
    counts, sums = np.zeros((size, LANES)), np.empty((n_qubits**2, LANES))
    for first in range(0, len(out), LANES):
        lanes = min(LANES, len(out) - first)
        for lane in range(lanes):
            add_counts(weights[first + lane], keys[first + lane], setting, shots, table, tally)
            for outcome in range(size):
                counts[outcome, lane], tally[outcome] = tally[outcome], 0
        two_bit_sums(counts, n_qubits, sums, np.int64(0))
        for column in columns:
            slot = paulis[column, 2] * n_qubits + paulis[column, 0]
            for lane in range(lanes):
                out[first + lane, column] = sums[slot, lane] / shots
