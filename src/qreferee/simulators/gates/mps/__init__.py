"""Matrix product states: wide circuits of little entanglement, and their fidelities."""
