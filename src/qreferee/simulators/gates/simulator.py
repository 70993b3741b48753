"""Exact simulation of a gate list: on a state vector, or on a density matrix if it is noisy."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qreferee.errors import ModelError
from qreferee.simulators.gates import counts
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.base import BaseSimulator
from qreferee.simulators.gates.fidelities import gram, mixed_overlaps, pure_overlaps
from qreferee.simulators.gates.program import MAX_NOISY_QUBITS, MAX_QUBITS, Output, Program, State
from qreferee.simulators.gates.qubit_backend import counted_qubits
from qreferee.simulators.gates.qubits import Qubits
from qreferee.simulators.gates.routine import Routine
from qreferee.simulators.gates.settings import Setting, readings_of
from qreferee.simulators.gates.tally import Results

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

    def states(self, x: ArrayLike, weights: ArrayLike) -> np.ndarray:
        """(rows, 2^qubits) amplitudes, with wire 0 as the most significant bit."""
        if self._noisy:
            raise ModelError(_NO_STATE)
        return self._amplitudes.outputs(*self._checked(x, weights), self.threads).view(complex)

    @property
    def method(self) -> str:
        held = "a density matrix" if self._noisy else "a state vector"
        return f"{held} of {counted_qubits(self.program.n_qubits)}"

    def multiply_adds(self) -> int:
        return counts.multiply_adds(self.program)

    def gradient_executions(self) -> int:
        """How many circuits a device runs for one row's gradient, by parameter shifts."""
        return counts.gradient_executions(self.program)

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

    def _gram(self, x: np.ndarray, y: np.ndarray | None, w: np.ndarray) -> np.ndarray:
        routine, overlaps = self._kernel_states, mixed_overlaps if self._noisy else pure_overlaps
        return gram(
            lambda rows: routine.outputs(rows, w, self.threads),
            routine.n_outputs,
            overlaps,
            x,
            y,
        )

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
