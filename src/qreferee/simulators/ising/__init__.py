"""The stepped Ising circuit: exact, noisy and sampled Pauli expectations."""
