"""A circuit's state as Qiskit computes it, against which the gate list is checked."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from qiskit.circuit import Gate, Instruction, QuantumCircuit
from qiskit.circuit.library import GlobalPhaseGate, PauliEvolutionGate
from qiskit.quantum_info import Operator, Statevector

from qreferee.circuits.qiskit_gates import has_commuting_terms

Step = tuple[Any, tuple[int, ...]]

# Past this, Qiskit is given an evolution's gates, since it would make the whole matrix.
_MOST_QUBITS_AS_GIVEN = 8
# Each gate costs a pass over the state. In a larger circuit, runs of gates are multiplied first.
_MOST_QUBITS_GATE_BY_GATE, _MOST_QUBITS_IN_A_RUN = 13, 4


def final_state(circuit: Any) -> Statevector:
    count = circuit.num_qubits
    if count <= _MOST_QUBITS_AS_GIVEN:
        return Statevector(circuit)
    if count <= _MOST_QUBITS_GATE_BY_GATE:
        return Statevector(_block(steps(circuit, range(count)), range(count)))
    state = Statevector.from_int(0, 2**count)
    for run in _runs(circuit):
        qubits = sorted({qubit for _, own in run for qubit in own}) or [0]
        block = _block(run, qubits)
        state = state.evolve(Operator(block) if _can_join(run[0], set()) else block, qubits)
    return state


def _block(run: Iterable[Step], qubits: Sequence[int]) -> QuantumCircuit:
    block = QuantumCircuit(len(qubits))
    for operation, own in run:
        block.append(operation, [qubits.index(qubit) for qubit in own], copy=False)
    return block


def steps(circuit: Any, qubits: Sequence[int]) -> Iterator[Step]:
    """Each operation with its qubits. Plain blocks are opened, and a global phase is a gate."""
    if circuit.global_phase:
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


def _runs(circuit: Any) -> Iterator[list[Step]]:
    """Consecutive gates on a few qubits. Anything else, such as a reset, is a run alone."""
    run: list[Step] = []
    used: set[int] = set()
    for step in steps(circuit, range(circuit.num_qubits)):
        if run and not (_can_join(run[0], set()) and _can_join(step, used)):
            yield run
            run, used = [], set()
        run.append(step)
        used.update(step[1])
    if run:
        yield run


def _can_join(step: Step, used: set[int]) -> bool:
    return isinstance(step[0], Gate) and len(used | {*step[1]}) <= _MOST_QUBITS_IN_A_RUN
