"""Exact Ising features against Qulacs, PennyLane Lightning and batched NumPy, on one thread.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/ising.py
"""

from functools import partial

import numpy as np
from ising_peers import (
    microseconds_per_row,
    with_lightning,
    with_lightning_core,
    with_lightning_gates,
    with_numpy,
    with_qulacs,
)
from timing import best_seconds, peak_megabytes, print_table

from qreferee.models.ising_reservoir import IsingReservoir

# Each peer, and by how much its rows are cut to keep the run short.
PEERS = {
    "Qulacs": (with_qulacs, 16),
    "Lightning": (with_lightning_gates, 256),
    "Lightning + NumPy": (with_lightning, 256),
    "Lightning core": (with_lightning_core, 16),
    "NumPy": (with_numpy, 4),
}


def against_peers(n_qubits):
    rows = int(np.clip(2 ** (22 - n_qubits), 64, 10_000))
    z = np.random.default_rng(n_qubits).normal(size=(rows, 2 * n_qubits))
    model = IsingReservoir(n_qubits, n_jobs=1, random_state=0).fit(z)
    ours = microseconds_per_row(model.transform, z)
    cells = []
    for build, cut in PEERS.values():
        peer = build(model)
        np.testing.assert_allclose(peer(z[:4]), model.transform(z[:4]), rtol=0, atol=1e-10)
        theirs = microseconds_per_row(peer, z[: max(4, rows // cut)], repeats=3)
        cells.append(f"{theirs:,.1f} ({theirs / ours:.1f}×)")
    return [n_qubits, rows, f"{ours:,.2f}", *cells, peak_megabytes(partial(model.transform, z))]


def study_sized(settings):
    """Milliseconds to fit and transform 3,000 rows at 8 qubits."""
    model = IsingReservoir(n_jobs=1, random_state=0, **settings)
    inputs = (np.random.default_rng(0).normal(size=(3000, width)) for width in (16, 32, 64))
    return [str(settings), *(1e3 * best_seconds(partial(model.fit_transform, z)) for z in inputs)]


if __name__ == "__main__":
    print_table(
        ["qubits", "rows", "qreferee, µs a row", *PEERS, "peak MB"],
        [against_peers(n_qubits) for n_qubits in range(4, 17)],
    )
    print()
    controls = [{"coupling": 0}, {"dynamics": "spins"}, {"dynamics": "haar"}]
    print_table(
        ["8 qubits, 3,000 rows", "16 inputs, ms", "32 inputs, ms", "64 inputs, ms"],
        [study_sized(settings) for settings in [{}, {"observables": "pool"}, *controls]],
    )
