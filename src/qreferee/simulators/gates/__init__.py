"""Any gate list on qubits: its outputs, states, kernels, gradients and mean-field twin."""
