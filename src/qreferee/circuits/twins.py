"""The back end of a gate list: as it is, with noise, or without entanglement."""

from dataclasses import replace
from itertools import product

import numpy as np

from qreferee.circuits.translation import RunOptions
from qreferee.circuits.variances import Variances
from qreferee.simulators.gates.cheapest import Cheapest, fits_whole
from qreferee.simulators.gates.mean_field import MeanField
from qreferee.simulators.gates.program import (
    Gate,
    Matrix,
    Output,
    Part,
    PauliSum,
    Permutation,
    Process,
    Program,
    State,
    bloch_outputs,
    wires_of,
)
from qreferee.simulators.gates.qubit_backend import QubitBackend
from qreferee.simulators.gates.simulator import Simulator
from qreferee.simulators.gates.wide_product import WideProduct

# A state of so few bits is quicker than any other method, and a table of so few qubits is small.
_MOST_PLAIN_BITS, _MOST_TABLED_QUBITS = 8, 12
# Wide enough for a matrix that was built in single precision.
_PRODUCT_TOLERANCE = 1e-6


def backend_of(program: Program, options: RunOptions) -> QubitBackend:
    if options.measures is not None:
        outputs = {"bloch": bloch_outputs, "paulis": _pauli_outputs, "state": _state_output}
        program = replace(program, outputs=outputs[options.measures](program.n_qubits))
    if options.twin == "gates_removed":
        program = gates_removed(program)
    if options.channel is not None:
        program = program.with_noise(options.channel, options.noise)
    program = replace(program, gates=program.gates + options.closing)
    simulator = _simulator(program, options)
    simulator.is_product = options.twin is not None
    columns = getattr(program, "variance_columns", ())
    return Variances(simulator, columns) if columns and options.measures is None else simulator


def _simulator(program: Program, options: RunOptions) -> QubitBackend:
    bits = program.n_qubits * (2 if program.noisy else 1)
    if options.twin is None:
        is_plain = bits <= _MOST_PLAIN_BITS and options.bond is None
        return Simulator(program) if is_plain else Cheapest(program, options.bond)
    gives_state = any(isinstance(output, State) for output in program.outputs)
    needs_whole = bits <= _MOST_PLAIN_BITS or (gives_state and fits_whole(program))
    if options.twin == "gates_removed" and needs_whole:
        return Simulator(program)
    # With no gate that joins qubits, the mean field is exact.
    return MeanField(program) if program.n_qubits <= _MOST_TABLED_QUBITS else WideProduct(program)


def _pauli_outputs(n_qubits: int) -> tuple[Output, ...]:
    outputs = []
    for word in product("IXYZ", repeat=n_qubits):
        wires = tuple(wire for wire, letter in enumerate(word) if letter != "I")
        outputs.append(PauliSum(((1.0, "".join(word).replace("I", ""), wires),)))
    return tuple(outputs)


def _state_output(n_qubits: int) -> tuple[Output, ...]:
    return (State(tuple(range(n_qubits))),)


def gates_removed(program: Program) -> Program:
    """The circuit without each gate that joins qubits. Products and permutations of wires stay."""
    kept = (gate for gate in map(_unentangling, program.gates) if gate is not None)
    return replace(program, gates=tuple(kept))


def joins_qubits(program: Program) -> bool:
    return any(_unentangling(gate) is None for gate in program.gates)


def _unentangling(gate: Gate) -> Gate | None:
    """The gate as one-qubit parts and permutations of wires, or None if it is not made of such."""
    parts: list[Part] = []
    for part in gate.parts:
        is_error = isinstance(part, Process) and not part.may_entangle
        if len(wires_of(part)) <= 1 or isinstance(part, Permutation) or is_error:
            parts.append(part)
        elif isinstance(part, Matrix) and not part.controls and (factors := _factors(part)):
            parts += factors
        else:
            return None
    return Gate(gate.name, tuple(parts))


def _factors(part: Matrix) -> list[Part] | None:
    """One-qubit matrices and then a permutation, if these make up the matrix."""
    count = len(part.wires)
    rest = part.matrix.reshape((2,) * (2 * count))
    ends = list(part.wires)
    factors: list[Part] = []
    sources = {}
    for source in part.wires:
        # A wire is a factor if the matrix has rank one between it, with its end, and the others.
        for place in range(len(ends)):
            table = np.moveaxis(rest, (place, len(ends)), (0, 1)).reshape(4, -1)
            left, sizes, right = np.linalg.svd(table, full_matrices=False)
            if sizes[1:].sum() <= _PRODUCT_TOLERANCE * sizes[0]:
                break
        else:
            return None
        sources[ends.pop(place)] = source
        factor = np.sqrt(2) * left[:, 0].reshape(2, 2)
        rest = (sizes[0] / np.sqrt(2) * right[0]).reshape((2,) * (2 * len(ends)))
        factors.append(Matrix(factor if ends else factor * rest, (source,)))
    return [*factors, Permutation(tuple(sources), tuple(sources.values()))]
