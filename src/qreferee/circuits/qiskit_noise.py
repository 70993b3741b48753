"""Put the errors of an Aer noise model, or of a backend, among a Qiskit circuit's gates."""

from functools import cached_property
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Instruction
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.exceptions import QiskitError
from qiskit.providers import BackendV2
from qiskit.quantum_info import DensityMatrix, SuperOp
from qiskit.transpiler import generate_preset_pass_manager

from qreferee.circuits.source import describe
from qreferee.circuits.symbols import Untraceable
from qreferee.errors import ModelError
from qreferee.simulators.channels import readout_error
from qreferee.simulators.gates.program import MOST_PROCESS_WIRES, READOUT

_KNOWN_GATES = frozenset([*get_standard_gate_name_mapping(), "unitary"])
# What Qiskit and Aer call a channel that is appended to a circuit.
_CHANNELS = ("kraus", "quantum_channel")


class DeviceError(Instruction):
    """The error of the gate before it, or of the measurement that follows the circuit."""

    def __init__(self, name: str, error: Any) -> None:
        super().__init__(name, error.num_qubits, 0, [])
        self.error = error

    @cached_property
    def channel(self) -> SuperOp:
        return SuperOp(self.error)


def is_noise(operation: Any) -> bool:
    return isinstance(operation, DeviceError) or operation.name in _CHANNELS


def channel_of(noise: Any) -> SuperOp:
    """The superoperator of an instruction that is noise."""
    if noise.num_qubits > MOST_PROCESS_WIRES:
        raise Untraceable(f"its noise has a channel on more than {MOST_PROCESS_WIRES} qubits")
    return noise.channel if isinstance(noise, DeviceError) else SuperOp(noise)


def after_noise(state: DensityMatrix, noise: Any, qubits: list[int]) -> DensityMatrix:
    """A wide channel acts term by term, since its superoperator has 16^qubits entries."""
    if noise.num_qubits <= MOST_PROCESS_WIRES:
        return state.evolve(channel_of(noise), qubits)
    if noise.name == "kraus":
        return DensityMatrix(sum(state.evolve(matrix, qubits).data for matrix in noise.params))
    error = noise.error if isinstance(noise, DeviceError) else noise._quantum_error
    error = error.to_quantum_error() if hasattr(error, "to_quantum_error") else error
    total = np.zeros_like(state.data)
    for circuit, chance in zip(error.circuits, error.probabilities, strict=True):
        term = state
        for item in circuit.data:
            own = [qubits[circuit.find_bit(qubit).index] for qubit in item.qubits]
            step = after_noise if is_noise(item.operation) else DensityMatrix.evolve
            term = step(term, item.operation, own)
        total += chance * term.data
    return DensityMatrix(total)


def row_by_row(channel: SuperOp) -> np.ndarray:
    """The superoperator of a density matrix that is read by rows. Qiskit reads it by columns."""
    size = 2**channel.num_qubits
    return channel.data.reshape((size,) * 4).transpose(1, 0, 3, 2).reshape(size**2, -1)


class AerNoise:
    """The noise of an Aer model, or of a backend. Aer's model has no public view of its errors."""

    def __init__(self, noise: Any) -> None:
        try:
            from qiskit_aer.backends.aerbackend import AerBackend
            from qiskit_aer.noise import NoiseModel
        except ModuleNotFoundError:
            raise ModelError("A noise model needs Aer. Run: pip install qiskit-aer") from None
        self._backend = noise if isinstance(noise, BackendV2) else None
        if isinstance(noise, AerBackend):
            noise = noise.options.get("noise_model") or NoiseModel()
        elif self._backend is not None:
            noise = NoiseModel.from_backend(noise)
        if not isinstance(noise, NoiseModel):
            raise ModelError(
                "For a Qiskit circuit, `noise` must be a strength, an Aer NoiseModel or a "
                f"backend, but it is a {type(noise).__name__} from {type(noise).__module__}."
            )
        if any(len(qubits) > 1 for qubits in noise._local_readout_errors):
            raise ModelError(
                "The noise model has a readout error on several qubits at once. Aer never applies "
                "one, since Qiskit measures qubits one by one. Give each qubit its own."
            )
        self._model = noise
        self.is_ideal = noise.is_ideal()
        self._errors: dict[int, DeviceError] = {}

    def added_to(self, circuit: Any) -> QuantumCircuit:
        """The device's gates with their errors.

        Qubit k ends with the state of the circuit's qubit k. Any that routing needs come last.
        """
        native, places = self._transpiled(circuit)
        number = {place: k for k, place in enumerate(places)}
        steps = []
        for item in native.data:
            qubits = tuple(native.find_bit(qubit).index for qubit in item.qubits)
            own = [number.setdefault(qubit, len(number)) for qubit in qubits]
            steps += [(step, own) for step in self._with_error(item.operation, qubits)]
        # A transpiled circuit has all of the device's qubits, and reads only those that it uses.
        read = set(range(len(places)))
        if circuit.layout:
            read &= {*circuit.layout.final_index_layout(), *(k for _, own in steps for k in own)}
        steps += [(error, [k]) for k in sorted(read) if (error := self._readout(places[k]))]
        noisy = QuantumCircuit(len(number), global_phase=native.global_phase)
        for operation, own in steps:
            noisy.append(operation, own, copy=False)
        return noisy

    def _transpiled(self, circuit: Any) -> tuple[Any, list[int]]:
        """The circuit in the device's gates, and the qubit on which each of its own ends."""
        places = list(range(circuit.num_qubits))
        try:
            if self._backend is None or self._backend.coupling_map is None or circuit.layout:
                basis = [name for name in self._model.basis_gates if name in _KNOWN_GATES]
                native = transpile(circuit, basis_gates=basis, optimization_level=0)
            else:
                passes = generate_preset_pass_manager(1, self._backend, seed_transpiler=0)
                # Optimising would give numbers other gates, and so other noise, than parameters.
                passes.optimization = None
                native = passes.run(circuit)
                places = native.layout.final_index_layout()
            # These add the relaxation during delays.
            own_passes = self._model._pass_manager()
            return (own_passes.run(native) if own_passes else native), places
        except QiskitError as error:
            raise ModelError(
                f"The circuit cannot be transpiled for its noise model: {describe(error)}."
            ) from None

    def _with_error(self, operation: Any, qubits: tuple[int, ...]) -> list[Any]:
        error = self._error_of(getattr(operation, "label", None) or operation.name, qubits)
        return [operation] if error is None else [operation, error]

    def _error_of(self, name: str, qubits: tuple[int, ...]) -> DeviceError | None:
        local = self._model._local_quantum_errors.get(name, {})
        if (error := local.get(qubits, self._model._default_quantum_errors.get(name))) is None:
            return None
        if id(error) not in self._errors:
            self._errors[id(error)] = DeviceError("error", error)
        return self._errors[id(error)]

    def _readout(self, qubit: int) -> DeviceError | None:
        """A measurement's own error acts in its basis, so it only adds to the chance of a flip."""
        chances = np.eye(2)  # of each outcome, in a row for each true value
        if (before := self._error_of("measure", (qubit,))) is not None:
            chances = before.channel.data[::3, ::3].real.T
        after = self._model._local_readout_errors.get((qubit,), self._model._default_readout_error)
        if after is not None:
            chances = chances @ after.probabilities
        if before is None and after is None:
            return None
        by_rows = SuperOp(readout_error(chances[0, 1], chances[1, 0]))
        return DeviceError(READOUT, SuperOp(row_by_row(by_rows)))
