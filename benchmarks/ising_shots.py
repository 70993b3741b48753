"""Sampled Ising features against PennyLane Lightning with the same shots, on one thread.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/ising_shots.py
"""

import numpy as np
from ising_peers import microseconds_per_row, with_lightning, with_lightning_core
from timing import peak_megabytes, print_table

from qreferee.models.ising_reservoir import IsingReservoir

PEERS = {"Lightning": with_lightning, "Lightning core": with_lightning_core}


def against_lightning(n_qubits, shots):
    z = np.random.default_rng(0).normal(size=(3000 if n_qubits <= 8 else 200, 2 * n_qubits))
    model = IsingReservoir(n_qubits, n_jobs=1, random_state=0).fit(z)
    few = z[:32]
    exact = model.transform(few)

    def assert_binomial_scatter(features):
        variance = ((features(few) - exact) ** 2).mean() * shots
        np.testing.assert_allclose(variance, (1 - exact**2).mean(), rtol=0.25)

    assert_binomial_scatter(model.set_params(shots=shots).transform)
    ours = microseconds_per_row(model.transform, z)
    cells = []
    for build in PEERS.values():
        peer = build(model, shots)
        assert_binomial_scatter(peer)
        theirs = microseconds_per_row(peer, few, repeats=2)
        cells.append(f"{theirs:,.0f} ({theirs / ours:.1f}×)")
    return [n_qubits, shots, len(z), ours, *cells, peak_megabytes(lambda: model.transform(z))]


if __name__ == "__main__":
    print_table(
        ["qubits", "shots", "rows", "qreferee, µs a row", *PEERS, "peak MB"],
        [
            against_lightning(*case)
            for case in [(4, 1024), (8, 32), (8, 256), (8, 1024), (12, 1024)]
        ],
    )
