"""Claims and reports on Boltzmann machines trained towards Ising ground states."""
