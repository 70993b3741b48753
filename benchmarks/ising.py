"""Exact Ising features against Qulacs, PennyLane Lightning and batched NumPy, on one thread.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/ising.py
"""

from functools import partial

import numpy as np
from ising_peers import with_lightning, with_numpy, with_qulacs
from timing import best_seconds, peak_megabytes, print_table

from qreferee.models.ising_reservoir import IsingReservoir


def microseconds_per_row(features, z, repeats=5):
    return best_seconds(partial(features, z), repeats) / len(z) * 1e6


def against_peers(n_qubits):
    rows = int(np.clip(2 ** (22 - n_qubits), 64, 10_000))
    z = np.random.default_rng(n_qubits).normal(size=(rows, 2 * n_qubits))
    model = IsingReservoir(n_qubits, n_jobs=1, random_state=0).fit(z)
    few = z[: max(4, rows // 16)]
    times = []
    for build, sample in [(with_qulacs, few), (with_lightning, few), (with_numpy, z[: rows // 4])]:
        peer = build(model)
        np.testing.assert_allclose(peer(few), model.transform(few), rtol=0, atol=1e-10)
        times.append(microseconds_per_row(peer, sample, repeats=3))
    ours = microseconds_per_row(model.transform, z)
    memory = peak_megabytes(partial(model.transform, z))
    return [n_qubits, rows, ours, *times, min(times[:2]) / ours, times[2] / ours, memory]


def study_sized(settings):
    """Milliseconds to fit and transform 3,000 rows at 8 qubits."""
    model = IsingReservoir(n_jobs=1, random_state=0, **settings)
    inputs = (np.random.default_rng(0).normal(size=(3000, width)) for width in (16, 32, 64))
    return [str(settings), *(1e3 * best_seconds(partial(model.fit_transform, z)) for z in inputs)]


if __name__ == "__main__":
    times = [f"{name} µs/row" for name in ("qreferee", "Qulacs", "Lightning", "NumPy")]
    print_table(
        ["qubits", "rows", *times, "× faster library", "× NumPy", "peak MB"],
        [against_peers(n_qubits) for n_qubits in range(4, 17)],
    )
    print()
    controls = [{"coupling": 0}, {"dynamics": "spins"}, {"dynamics": "haar"}]
    print_table(
        ["8 qubits, 3,000 rows", "16 inputs, ms", "32 inputs, ms", "64 inputs, ms"],
        [study_sized(settings) for settings in [{}, {"observables": "pool"}, *controls]],
    )
