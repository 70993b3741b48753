"""Noisy Ising features against PennyLane's default.mixed, on one thread.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/ising_noise.py
"""

import numpy as np
from ising_peers import microseconds_per_row, with_default_mixed
from timing import peak_megabytes, print_table

from qreferee.models.ising_reservoir import IsingReservoir


def against_default_mixed(n_qubits, channel):
    z = np.random.default_rng(0).normal(size=(2 ** (22 - 2 * n_qubits), 2 * n_qubits))
    model = IsingReservoir(n_qubits, channel=channel, noise=0.01, n_jobs=1, random_state=0).fit(z)
    peer = with_default_mixed(model)
    np.testing.assert_allclose(peer(z[:1]), model.transform(z[:1]), rtol=0, atol=1e-10)
    ours = microseconds_per_row(model.transform, z)
    theirs = microseconds_per_row(peer, z[: 1 + len(z) // 1024], repeats=2)
    cells = f"{ours:,.1f}", f"{theirs:,.0f}", f"{theirs / ours:,.0f}×"
    return [n_qubits, channel, len(z), *cells, peak_megabytes(lambda: model.transform(z))]


if __name__ == "__main__":
    cases = [(4, "depolarising"), (6, "depolarising")]
    cases += [(8, channel) for channel in ("depolarising", "dephasing", "amplitude_damping")]
    print_table(
        ["qubits", "channel", "rows", "qreferee, µs a row", "default.mixed", "ratio", "peak MB"],
        [against_default_mixed(*case) for case in cases],
    )
