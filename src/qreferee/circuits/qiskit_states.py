"""A circuit's state as Qiskit computes it, against which the gate list is checked."""

from collections.abc import Iterator, Sequence
from typing import Any

from qiskit.circuit import Gate, Instruction, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import GlobalPhaseGate, PauliEvolutionGate, UnitaryGate
from qiskit.quantum_info import DensityMatrix, Statevector

from qreferee.circuits.folding import FOLDED_QUBITS, LAST_TURNS, folded_places
from qreferee.circuits.qiskit_gates import PREPARATIONS, has_commuting_terms
from qreferee.circuits.qiskit_noise import after_noise, is_noise

Step = tuple[Any, tuple[int, ...]]

# Past this, Qiskit is given an evolution's gates, since it would make the whole matrix.
_MOST_QUBITS_AS_GIVEN = 8


def final_state(circuit: Any, noisy: bool = False) -> Statevector | DensityMatrix:
    count = circuit.num_qubits
    if noisy:
        state = DensityMatrix.from_int(0, 2**count)
        for operation, qubits in steps(circuit, range(count)):
            if qubits:
                step = after_noise if is_noise(operation) else DensityMatrix.evolve
                state = step(state, operation, list(qubits))
        return state
    if count <= _MOST_QUBITS_AS_GIVEN:
        return Statevector(circuit)
    block = QuantumCircuit(count)
    for operation, qubits in steps(circuit, range(count)):
        block.append(operation, qubits, copy=False)
    return Statevector(block)


def steps(circuit: Any, qubits: Sequence[int]) -> Iterator[Step]:
    """Each operation with its qubits. Plain blocks are opened, and a global phase is a gate."""
    if isinstance(circuit.global_phase, ParameterExpression) or circuit.global_phase:
        yield GlobalPhaseGate(circuit.global_phase), ()
    places = dict(zip(circuit.qubits, qubits, strict=True))
    for instruction in circuit.data:
        operation, own = instruction.operation, tuple(places[qubit] for qubit in instruction.qubits)
        if type(operation) in (Gate, Instruction) and operation.definition is not None:
            yield from steps(operation.definition, own)
        elif has_commuting_terms(operation):
            yield from steps(PauliEvolutionGate(operation.operator, operation.time).definition, own)
        else:
            yield operation, own


def folded(circuit: Any) -> QuantumCircuit:
    """The circuit's gates on a few qubits."""
    small, touched = QuantumCircuit(FOLDED_QUBITS), set[int]()
    for operation, qubits in _narrow(circuit, range(circuit.num_qubits)):
        onto = folded_places(qubits)
        if not (operation.name in PREPARATIONS and touched & {*onto}):
            small.append(operation, onto, copy=False)
            touched |= {*onto}
    small.rz(LAST_TURNS[0], small.qubits)
    small.ry(LAST_TURNS[1], small.qubits)
    return small


def _narrow(circuit: Any, qubits: Sequence[int]) -> Iterator[Step]:
    """Gates that fit the folded qubits. Noise would hide a fault, so it is left out."""
    for operation, own in steps(circuit, qubits):
        if not own or operation.name in ("reset", "barrier") or is_noise(operation):
            continue
        if len(own) <= FOLDED_QUBITS:
            yield operation, own
            continue
        # A wide state or matrix has an exponential number of gates, so it is left out.
        is_dense = operation.name in PREPARATIONS or isinstance(operation, UnitaryGate)
        if not is_dense and getattr(operation, "definition", None) is not None:
            yield from _narrow(operation.definition, own)
