"""Run every benchmark, each in a process of its own and with one thread for linear algebra."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = [
    "circuit_speed",
    "circuit_kernel",
    "wide",
    "hybrid_layers",
    "qiskit_models",
    "circuit_noise",
    "circuit_ising",
    "ising",
    "ising_shots",
    "ising_noise",
    "circuit_photons",
    "photonic",
    "boltzmann",
    "ridge",
    "interfaces",
    "study",
    "studies",
    "own_table",
    "trials",
    "second_circuit",
    "cores",
    "verification",
    "planning",
]

if __name__ == "__main__":
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for name in SCRIPTS:
        print(f"\n## {name}\n", flush=True)
        script = Path(__file__).with_name(f"{name}.py")
        subprocess.run([sys.executable, script], env=environment, check=True)
