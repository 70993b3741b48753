"""Quantum, classical and control models, and users' own."""
