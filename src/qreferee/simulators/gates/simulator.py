"""Exact simulation of a gate list: on a state vector, or on a density matrix if it is noisy."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qreferee.errors import ModelError
from qreferee.simulators.gates import counts
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import INPUTS, WEIGHTS
from qreferee.simulators.gates.base import BaseSimulator
from qreferee.simulators.gates.fidelities import gram, mixed_overlaps, pure_overlaps
from qreferee.simulators.gates.program import MAX_NOISY_QUBITS, MAX_QUBITS, Output, Program, State
from qreferee.simulators.gates.qubits import Qubits
from qreferee.simulators.gates.routine import Routine
from qreferee.simulators.gates.settings import Setting, readings_of
from qreferee.simulators.gates.tally import Results, output_runs, registers_of

_NO_STATE = "A noisy circuit has no state vector. Ask for expectations or probabilities."


class Simulator(BaseSimulator):
    """A circuit's features, states, kernel and gradients.

    The kernel is the fidelity |⟨a|b⟩|², or Tr ρσ under noise.
    """

    def __init__(self, program: Program, threads: int | None = None) -> None:
        super().__init__(program, threads)
        limit = MAX_NOISY_QUBITS if self._noisy else MAX_QUBITS
        if not 1 <= program.n_qubits <= limit:
            raise ModelError(
                f"The circuit has {program.n_qubits} qubits, and from 1 to {limit} can be simulated"
                + (" with noise." if self._noisy else ".")
            )
        self._wires = tuple(range(program.n_qubits))

    def gradient(self, x: ArrayLike, weights: ArrayLike, cotangent: ArrayLike) -> np.ndarray:
        """The derivatives of sum(cotangent × features) by the weights, by the adjoint method."""
        return self._pull_back(self._weight_gradient, x, weights, cotangent)[0]

    def gradients(
        self, x: ArrayLike, weights: ArrayLike, cotangent: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same, and also the derivatives by the inputs, (rows, inputs)."""
        return self._pull_back(self._both_gradients, x, weights, cotangent)

    def states(self, x: ArrayLike, weights: ArrayLike) -> np.ndarray:
        """(rows, 2^qubits) amplitudes, with wire 0 as the most significant bit."""
        if self._noisy:
            raise ModelError(_NO_STATE)
        return self._amplitudes.outputs(*self._checked(x, weights), self.threads).view(complex)

    def multiply_adds(self) -> int:
        return counts.multiply_adds(self.program)

    def gradient_executions(self) -> int:
        """How many circuits a device runs for one row's gradient, by parameter shifts."""
        return counts.gradient_executions(self.program)

    def _pull_back(
        self, routine: Routine, x: ArrayLike, weights: ArrayLike, cotangent: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        x, weights = self._checked(x, weights)
        cotangent = np.ascontiguousarray(cotangent, float)
        if cotangent.shape != (shape := (len(x), self.n_outputs)):
            raise ValueError(f"The cotangent must have shape {shape}, not {cotangent.shape}.")
        return routine.gradients(x, weights, cotangent, self.threads)

    def _evolved(self, code: Arithmetic, keep_phase: bool = False) -> Qubits:
        qubits = Qubits(code, self._angles(code), self._wires, self._noisy, keep_phase)
        for part in self.program.parts:
            qubits.apply(part)
        return qubits

    def _measure(self, code: Arithmetic, outputs: Sequence[Output]) -> Results:
        states = [output for output in outputs if isinstance(output, State)]
        if states and self._noisy:
            raise ModelError(_NO_STATE)
        qubits = self._evolved(code, keep_phase=bool(states))
        results: Results = {state: qubits.amplitudes(state) for state in states}
        return results | qubits.measure(readings_of(outputs))

    def _read(self, code: Arithmetic, settings: Sequence[Setting]) -> list[Results]:
        return self._evolved(code).read(settings)

    def _gram(self, x: np.ndarray, y: np.ndarray | None, weights: np.ndarray) -> np.ndarray:
        routine, overlaps = self._kernel_states, mixed_overlaps if self._noisy else pure_overlaps
        return gram(
            lambda rows: routine.outputs(rows, weights, self.threads),
            routine.n_outputs,
            overlaps,
            x,
            y,
        )

    @cached_property
    def _weight_gradient(self) -> Routine:
        return self._gradient_routine(WEIGHTS)

    @cached_property
    def _both_gradients(self) -> Routine:
        return self._gradient_routine(WEIGHTS | INPUTS)

    def _gradient_routine(self, wanted: int) -> Routine:
        code, outputs = self._new_code(wanted), self.program.outputs
        runs = output_runs(code, outputs, self._measure(code, outputs))
        pulls = [(code.adjoint(start, size), size) for start, size in runs]
        code.differentiate()
        of_inputs = code.input_adjoints + np.arange(code.n_inputs if wanted & INPUTS else 0)
        return Routine(code, 4 * self._cost, of_inputs, registers_of(pulls))

    @cached_property
    def _amplitudes(self) -> Routine:
        code = self._new_code()
        qubits = self._evolved(code, keep_phase=True)
        places = qubits.column_places(self._wires).images().reshape(2, -1).T.ravel()
        return Routine(code, self._cost, qubits.fuser.settle().state + places)

    @cached_property
    def _kernel_states(self) -> Routine:
        """Real parts and then imaginary, in the order in which they are kept."""
        code = self._new_code()
        state = self._evolved(code).fuser.settle()
        places = np.arange(2 * state.size).reshape(-1, 2).T.ravel()
        return Routine(code, self._cost, state.state + places)
