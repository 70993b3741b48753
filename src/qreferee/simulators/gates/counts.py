"""What a circuit costs for one row, counted gate by gate and so the same on any machine.

The rates are those of the Ising model. On a state vector, a rotation or a diagonal gate costs 4
real multiply-adds for each amplitude that it acts on, and an observable 2. Moving amplitudes is
free. A density matrix has 4^q entries, and takes each gate from both sides.
"""

import numpy as np

from qreferee.simulators.gates.program import (
    Amplitudes,
    Channel,
    Hermitian,
    Matrix,
    Part,
    Phase,
    Process,
    Program,
    Rotation,
    State,
    nodes_of,
)
from qreferee.simulators.gates.settings import readings_of, settings_for


def multiply_adds(program: Program) -> int:
    size, sides = (4**program.n_qubits, 2) if program.noisy else (2**program.n_qubits, 1)
    total = sum(_part_cost(part, size, sides) for part in program.parts)
    for reading in readings_of(program.outputs):
        dense = _rate(reading.matrix) if isinstance(reading, Hermitian) else 0
        total += (2 + dense) * 2**program.n_qubits
    return round(total)


def executions(program: Program) -> int:
    """How many circuits a device runs: one for each setting, and 3^q for a state's tomography."""
    if any(isinstance(output, State) for output in program.outputs):
        return 3**program.n_qubits
    return max(1, len(settings_for(readings_of(program.outputs))))


def gradient_executions(program: Program) -> int:
    """By parameter shifts: two for each angle that a weight feeds, or four under a control."""
    terms = program.expressions.terms
    trained: list[bool] = []
    for term in terms:
        trained.append(term.operation == "weight" or any(trained[a] for a in term.arguments))
    shifts = sum(
        (4 if isinstance(part, Rotation) and part.controls else 2) * trained[node]
        for part in program.parts
        for node in nodes_of(part)
    )
    return shifts * executions(program)


def _part_cost(part: Part, size: int, sides: int) -> float:
    share = sides * size / 2 ** len(getattr(part, "controls", ()))
    if isinstance(part, Rotation | Phase):
        return 4 * share
    if isinstance(part, Matrix):
        return _rate(part.matrix) * share
    if isinstance(part, Process):
        return _rate(part.superoperator) * size
    if isinstance(part, Channel):
        return 3 * size
    return 4 * 2 ** len(part.wires) if isinstance(part, Amplitudes) else 0


def _rate(matrix: np.ndarray) -> float:
    """For each amplitude: 2 for each real or imaginary part in a row that is not 0 or 1."""
    entries = np.asarray(matrix, complex)
    entries = entries[entries != 1]
    return 2 * (np.count_nonzero(entries.real) + np.count_nonzero(entries.imag)) / len(matrix)
