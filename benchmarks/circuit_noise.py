"""A circuit under a fake backend's noise, against Aer's density matrices, on one thread.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/circuit_noise.py
"""

import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Pauli
from qiskit.transpiler import CouplingMap, generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from timing import best_seconds, print_table

from qreferee import Circuit


def against_aer(n_qubits, n_rows):
    """Both run the same transpiled circuit, and Aer gets all its rows in one job."""
    backend = GenericBackendV2(n_qubits, coupling_map=CouplingMap.from_line(n_qubits), seed=0)
    model = NoiseModel.from_backend(backend, readout_error=False)
    source = zz_feature_map(n_qubits, entanglement="linear").compose(real_amplitudes(n_qubits))
    native = generate_preset_pass_manager(1, backend, seed_transpiler=0).run(source)
    circuit = Circuit(native, observables="Z" * n_qubits, noise=model)
    X = np.random.default_rng(0).normal(size=(n_rows, n_qubits))
    values = np.hstack([X, np.tile(circuit.flat_weights, (n_rows, 1))])
    binds = [dict(zip(native.parameters, values.T.tolist(), strict=True))]
    saving = native.copy()
    saving.save_expectation_value(Pauli("Z" * n_qubits), range(n_qubits))
    aer = AerSimulator(noise_model=model, method="density_matrix", max_parallel_threads=1)

    def by_aer():
        result = aer.run(saving, parameter_binds=binds).result()
        return [[result.data(row)["expectation_value"]] for row in range(n_rows)]

    np.testing.assert_allclose(circuit.features(X), by_aer(), rtol=0, atol=1e-7)
    ours, theirs, gradient = (
        1e6 * best_seconds(work, repeats=2) / n_rows
        for work in (lambda: circuit.features(X), by_aer, lambda: circuit.gradient(X, X[:, 0]))
    )
    return [n_qubits, n_rows, f"{ours:,.0f}", f"{theirs:,.0f}", theirs / ours, f"{gradient:,.0f}"]


if __name__ == "__main__":
    print_table(
        ["qubits", "rows", "qreferee, µs a row", "Aer", "ratio", "qreferee's gradient"],
        [against_aer(*case) for case in ((4, 128), (6, 64), (8, 16))],
    )
