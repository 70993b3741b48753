"""What the simulators of a circuit and of its mean-field twin have in common."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qreferee.errors import ModelError
from qreferee.simulators.backend import RowCost, Wanted
from qreferee.simulators.gates import counts
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import INPUTS, ROW, WEIGHTS, Register
from qreferee.simulators.gates.checks import check_program
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.fidelities import draw_shots
from qreferee.simulators.gates.program import (
    Output,
    Probabilities,
    Program,
    State,
    bloch_outputs,
    nodes_of,
)
from qreferee.simulators.gates.qubit_backend import QubitBackend
from qreferee.simulators.gates.routine import Routine
from qreferee.simulators.gates.settings import Setting, readings_of, settings_for
from qreferee.simulators.gates.tally import (
    Results,
    Tally,
    output_runs,
    registers_of,
    with_expectations,
)
from qreferee.simulators.ising.counts import MAX_SHOTS
from qreferee.simulators.sampling import draw_frequencies, row_keys
from qreferee.simulators.threads import each_chunk

_SAMPLED_BYTES = 2**19  # a chunk's probabilities are drawn from while still in the cache


class BaseSimulator(QubitBackend):
    """Runs a program on rows `x`, (rows, inputs), with one flat vector of weights.

    Code is assembled when it is first needed, and nothing is compiled for a new circuit. A row's
    results, shots included, depend on neither the other rows nor the number of threads, which is
    NUMBA_NUM_THREADS by default. An angle that is NaN makes the outputs that it reaches NaN.
    """

    def __init__(self, program: Program, threads: int | None = None) -> None:
        check_program(program)
        self.program, self.threads = program, threads
        self.n_outputs, self._noisy = program.n_outputs, program.noisy
        self._row_shape, self._weight_shape = (program.n_inputs,), (program.n_weights,)

    def features(
        self, x: ArrayLike, w: ArrayLike, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        """(rows, outputs). With `shots`, each measurement setting is sampled that many times."""
        x, w = self._checked(x, w)
        if shots is None:
            return self._features.outputs(x, w, self.threads)
        return self._sampled(x, w, _checked_shots(shots), seed)

    def gradient(self, x: ArrayLike, w: ArrayLike, cotangent: ArrayLike) -> np.ndarray:
        """The derivatives of sum(cotangent × features) by the weights, by the adjoint method."""
        return self._pull_back(self._weight_gradient, x, w, cotangent)[0]

    def gradients(
        self, x: ArrayLike, w: ArrayLike, cotangent: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same, and also the derivatives by the inputs, (rows, inputs)."""
        return self._pull_back(self._both_gradients, x, w, cotangent)

    def bloch_vectors(self, x: ArrayLike, w: ArrayLike) -> np.ndarray:
        """(rows, qubits, 3): ⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit."""
        flat = self._bloch_vectors.outputs(*self._checked(x, w), self.threads)
        return flat.reshape(len(flat), self.program.n_qubits, 3)

    def kernel(
        self,
        x: ArrayLike,
        y: ArrayLike | None,
        w: ArrayLike,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        """The overlap of each row's state with that of each row of `y`, which is `x` if None."""
        x, w = self._checked(x, w)
        y = None if y is None else self._checked(y, w)[0]
        out = self._gram(x, y, w)
        if shots is not None:
            draw_shots(out, x, y, _checked_shots(shots), seed)
        return out

    def cost(self, of: Wanted = "outputs") -> RowCost:
        if of == "state":
            unmeasured = type(self)(replace(self.program, outputs=()))
            return RowCost(self.method, unmeasured.multiply_adds(), 1)
        return RowCost(self.method, self._cost, self.executions())

    def executions(self) -> int:
        """How many circuits a device runs for one row's features."""
        return counts.executions(self.program)

    @property
    @abstractmethod
    def method(self) -> str:
        """What it holds, in words."""

    @abstractmethod
    def multiply_adds(self) -> int:
        """Real multiply-adds for one row's features."""

    @abstractmethod
    def _measure(self, code: Arithmetic, outputs: Sequence[Output]) -> Results:
        """Emit the circuit, and the exact readings for these outputs."""

    @abstractmethod
    def _read(self, code: Arithmetic, settings: Sequence[Setting]) -> list[Results]:
        """Emit the circuit, and each setting's readings."""

    @abstractmethod
    def _gram(self, x: np.ndarray, y: np.ndarray | None, w: np.ndarray) -> np.ndarray:
        """The exact kernel."""

    @cached_property
    def _cost(self) -> int:
        return self.multiply_adds()

    @cached_property
    def _features(self) -> Routine:
        return self._routine(self.program.outputs)

    @cached_property
    def _bloch_vectors(self) -> Routine:
        return self._routine(bloch_outputs(self.program.n_qubits))

    def _routine(self, outputs: Sequence[Output]) -> Routine:
        code = self._new_code()
        runs = output_runs(code, outputs, self._measure(code, outputs))
        return Routine(code, self._cost, registers_of(runs))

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

    def _pull_back(
        self, routine: Routine, x: ArrayLike, w: ArrayLike, cotangent: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        x, w = self._checked(x, w)
        cotangent = np.ascontiguousarray(cotangent, float)
        if cotangent.shape != (shape := (len(x), self.n_outputs)):
            raise ValueError(f"The cotangent must have shape {shape}, not {cotangent.shape}.")
        return routine.gradients(x, w, cotangent, self.threads)

    def _new_code(self, wanted: int = 0) -> Arithmetic:
        return Arithmetic(self.program.n_inputs, self.program.n_weights, wanted)

    def _angles(self, code: Arithmetic) -> dict[Node, Register]:
        nodes = [node for part in self.program.parts for node in nodes_of(part)]
        return code.evaluate(self.program.expressions, nodes)

    def _checked(self, x: ArrayLike, w: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        x, w = np.ascontiguousarray(x, float), np.ascontiguousarray(w, float)
        if x.shape[1:] != self._row_shape:
            raise ValueError(f"Rows must have shape (rows, {self._row_shape[0]}), not {x.shape}.")
        if w.shape != self._weight_shape:
            raise ValueError(f"Weights must have shape {self._weight_shape}, not {w.shape}.")
        return x, w

    @cached_property
    def _sampling(self) -> tuple[Routine, np.ndarray, Routine]:
        """Code for each setting's probabilities, where each starts, and code that reads them."""
        outputs = self.program.outputs
        if any(isinstance(output, State) for output in outputs):
            raise ModelError("Shots cannot measure a state. Return expectations or probabilities.")
        settings = settings_for(readings_of(outputs))
        wholes = [Probabilities(setting.wires[::-1]) for setting in settings]
        code = self._new_code()
        asked = [Setting(s.bases, [whole]) for s, whole in zip(settings, wholes, strict=True)]
        tables = [
            (results[whole], 2 ** len(whole.wires))
            for results, whole in zip(self._read(code, asked), wholes, strict=True)
        ]
        starts = np.cumsum([0, *(size for _, size in tables)])
        reader, results = Arithmetic(int(starts[-1]), 0), Results()
        for setting, start in zip(settings, starts.tolist(), strict=False):
            tallied = Tally(reader, setting, setting.wires).read(start, ROW)
            results |= with_expectations(reader, setting, tallied)
        reading = Routine(reader, 0, registers_of(output_runs(reader, outputs, results)))
        return Routine(code, self._cost, registers_of(tables)), starts, reading

    def _sampled(self, x: np.ndarray, w: np.ndarray, shots: int, seed: int) -> np.ndarray:
        probabilities, starts, reading = self._sampling
        out, no_weights = np.empty((len(x), self.n_outputs)), np.empty(0)

        def work(rows: slice) -> None:
            tables = probabilities.outputs(x[rows], w, 1)
            draw_frequencies(tables, starts, row_keys(x[rows], seed), shots)
            out[rows] = reading.outputs(tables, no_weights, 1)

        row_bytes = 8 * (1 + int(starts[-1]) + x.shape[1])
        size = 4 * max(1, _SAMPLED_BYTES // (4 * row_bytes))
        each_chunk(work, len(x), size, self.threads, probabilities.working_bytes + size * row_bytes)
        return out


def _checked_shots(shots: int) -> int:
    if not 1 <= shots <= MAX_SHOTS or shots != int(shots):
        raise ValueError(f"Shots must be a whole number from 1 to {MAX_SHOTS:,}, not {shots}.")
    return int(shots)
