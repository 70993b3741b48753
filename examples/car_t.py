"""A published 61-qubit embedding of engineered T cells, on trial as a projected kernel.

The circuit follows IBM's tutorial on projected quantum kernels, after arXiv:2507.22710. The data
are from Daniels et al., Science 378, 2022 (doi:10.1126/science.abq0225). Put `train_data.csv` and
`test_data.csv` from `datasets/tutorials/pqk/` of https://github.com/Qiskit/documentation, which
has their terms, into `$QREFEREE_DATA/car-t/`. Then run `python examples/car_t.py`.
"""

import os
import sys
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
from qiskit import QuantumCircuit
from qiskit.circuit import ParameterVector
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import random_unitary

from qreferee import Circuit, referee
from qreferee.errors import ModelError

MOTIFS, CODES, STEPS = 4, 15, 6
INPUTS = MOTIFS * CODES


def cells(folder):
    """Each cell's first four motifs, one-hot and times π/2, and whether it kills well."""
    # Each line of the test file is wrapped in quotes.
    texts = [
        (folder / f"{part}_data.csv").read_text().replace('"', "") for part in ("train", "test")
    ]
    table = pd.concat(pd.read_csv(StringIO(text)) for text in texts)
    codes = table.filter(like="motif").to_numpy()[:, :MOTIFS]
    rows = np.pi / 2 * np.eye(CODES)[codes].reshape(len(table), INPUTS)
    return rows, table["Nalm 6 Cytotoxicity"].to_numpy() > 0.62


def heisenberg_embedding():
    """A fixed random state for each qubit, and then input i couples qubits i and i + 1."""
    x, circuit = ParameterVector("x", INPUTS), QuantumCircuit(INPUTS + 1)
    for qubit in range(INPUTS + 1):
        circuit.unitary(random_unitary(2, seed=qubit), qubit)
    links = [*range(0, INPUTS, 2), *range(1, INPUTS, 2)]
    gates = [(gate, i) for i in links for gate in (circuit.rzz, circuit.rxx, circuit.ryy)]
    for step in range(STEPS):
        for gate, i in gates[::-1] if step % 2 else gates:
            gate(x[i] / 3, i, i + 1)
    return circuit


if __name__ == "__main__":
    folder = Path(os.environ.get("QREFEREE_DATA", "data")) / "car-t"
    if not folder.is_dir():
        sys.exit(f"There is no folder {folder}.\n\n{__doc__}")
    X, y = cells(folder)

    try:
        Circuit(zz_feature_map(INPUTS, reps=24, entanglement="pairwise")).bloch_vectors(X)
    except ModelError as error:
        print(f"The tutorial's other embedding, a deep ZZ map, is refused. {error}\n")

    print(referee(X, y, circuit=heisenberg_embedding(), kernel="projected"))
