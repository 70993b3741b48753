"""Every twin's name and label. Protocols read these without loading a simulator."""

TWIN_LABELS = {
    "mean_field": "the circuit's mean field",
    "gates_removed": "the circuit without its entangling gates",
    "distinguishable": "the circuit with distinguishable photons",
}
QUBIT_TWINS = {name: TWIN_LABELS[name] for name in ("mean_field", "gates_removed")}
