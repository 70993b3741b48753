"""Diagonal Boltzmann machines trained on sparse Ising targets, by exact inference."""
