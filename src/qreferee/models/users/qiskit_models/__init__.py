"""Models of Qiskit Machine Learning, run as written with their quantum parts swapped in place."""
