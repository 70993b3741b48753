"""Run a circuit that cannot be traced, by letting its library build the gates of each row.

The numbers in a row's gates become the inputs of a gate list. Rows whose gates differ in nothing
else then share that list, and are simulated together.
"""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from qreferee.circuits.source import Source
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.translation import RunOptions
from qreferee.circuits.twins import backend_of
from qreferee.circuits.variances import columns_returned
from qreferee.errors import ModelError
from qreferee.simulators.backend import RowCost, TooLarge, Wanted
from qreferee.simulators.gates import fidelities
from qreferee.simulators.gates.expressions import Expressions, Node
from qreferee.simulators.gates.fidelities import product_coordinates
from qreferee.simulators.gates.program import MAX_QUBITS, Hermitian, Matrix, Process, Program
from qreferee.simulators.gates.qubit_backend import QubitBackend

_MOST_REMEMBERED_NUMBERS = 4_000_000
_MOST_REMEMBERED_GATE_LISTS = 512
_MOST_NOISY_KERNEL_QUBITS = 7


class _NumbersAsInputs(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.numbers: list[float] = []

    def constant(self, value: float) -> Node:
        self.numbers.append(value)
        return self.input(len(self.numbers) - 1)


@dataclass(eq=False)
class SharedGates:
    """A gate list that some rows share, with its back ends."""

    program: Program
    form: Hashable = None  # equal for equal gate lists
    backends: dict[RunOptions, QubitBackend] = field(default_factory=dict)

    def backend(self, options: RunOptions) -> QubitBackend:
        if options not in self.backends:
            self.backends[options] = backend_of(self.program, options)
        return self.backends[options]


def read_row(
    source: Source, row: np.ndarray, weights: np.ndarray | None
) -> tuple[Program, Hashable, np.ndarray]:
    """A row's gate list, a key that equal lists share, and the numbers that are its inputs.

    With no weights, they are traced.
    """
    expressions = _NumbersAsInputs()
    trace = Trace(expressions)
    held = trace.weights(len(source.layout.flat)) if weights is None else weights
    program = source.program(trace, row, held)
    if trace.refusal:
        raise Untraceable(trace.refusal)
    key = (tuple(expressions.terms), *map(_key, (*program.parts, *program.outputs)))
    # The row comes along, so that rows with the same gates still get shots of their own.
    numbers = np.array([*expressions.numbers, *row], dtype=np.float64)
    return replace(program, n_inputs=len(numbers)), key, numbers


def _key(item: Any) -> Hashable:
    if isinstance(item, Matrix | Hermitian):
        return item.matrix.tobytes(), item.wires, getattr(item, "controls", None)
    if isinstance(item, Process):
        return item.superoperator.tobytes(), item.wires
    return item


class RowReader:
    """Reads rows and remembers them, so that later passes of training call no library."""

    def __init__(self, source: Source, traces_weights: bool) -> None:
        self.source, self.traces_weights = source, traces_weights
        self._gate_lists: dict[Hashable, SharedGates] = {}
        self._rows: dict[bytes, tuple[SharedGates, np.ndarray] | None] = {}
        self._numbers_held = 0

    def groups(
        self, x: np.ndarray, w: np.ndarray
    ) -> Iterator[tuple[SharedGates, list[int], np.ndarray]]:
        """Each gate list, with its rows' places and numbers. A row that is refused is left out."""
        for start in range(0, len(x), _MOST_REMEMBERED_GATE_LISTS):
            found: dict[SharedGates, dict[int, np.ndarray]] = {}
            for place, row in enumerate(x[start : start + _MOST_REMEMBERED_GATE_LISTS], start):
                if reading := self._remembered(row, w):
                    found.setdefault(reading[0], {})[place] = reading[1]
            for shared, rows in found.items():
                yield shared, list(rows), np.array(list(rows.values()))

    def _remembered(self, row: np.ndarray, w: np.ndarray) -> tuple[SharedGates, np.ndarray] | None:
        key = row.tobytes() + (b"" if self.traces_weights else w.tobytes())
        if key not in self._rows:
            too_many = len(self._gate_lists) > _MOST_REMEMBERED_GATE_LISTS
            if too_many or self._numbers_held > _MOST_REMEMBERED_NUMBERS:
                self._gate_lists, self._rows, self._numbers_held = {}, {}, 0
            try:
                program, form, numbers = read_row(
                    self.source, row, None if self.traces_weights else w
                )
            except Exception as error:
                if not self.source.accepts(row):
                    return None
                if not self.traces_weights:
                    raise ModelError(
                        f"The circuit cannot be read for the row {row}: {error}."
                    ) from error
                self.traces_weights = False
                return self._remembered(row, w)
            self._rows[key] = self._gate_lists.setdefault(form, SharedGates(program, form)), numbers
            self._numbers_held += len(numbers) + len(key) // 8 + 40
        return self._rows[key]


class RowByRow(QubitBackend):
    """A back end for a circuit whose gates are read anew for each row."""

    def __init__(self, reader: RowReader, typical: Program, options: RunOptions) -> None:
        self._reader, self._typical, self._options = reader, SharedGates(typical), options
        self._n_qubits, self.is_product = typical.n_qubits, options.twin is not None

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        def run(shared: SharedGates, numbers: np.ndarray) -> np.ndarray:
            return shared.backend(self._options).features(numbers, w, shots, seed)

        widths = {"bloch": 3 * self._n_qubits, "paulis": 4**self._n_qubits}
        width = widths.get(self._options.measures or "", columns_returned(self._typical.program))
        return self._gathered(x, w, run, (width,))

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        groups = list(self._reader.groups(x, w)) if self._reader.traces_weights else []
        if not self._reader.traces_weights or self._options.twin == "mean_field":
            return super().gradient(x, w, cotangent)
        total = np.full(len(w), 0.0 if sum(len(group[1]) for group in groups) == len(x) else np.nan)
        for shared, places, numbers in groups:
            total += shared.backend(self._options).gradient(numbers, w, cotangent[places])
        return total

    def bloch_vectors(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        def run(shared: SharedGates, numbers: np.ndarray) -> np.ndarray:
            return shared.backend(self._options).bloch_vectors(numbers, w)

        return self._gathered(x, w, run, (self._n_qubits, 3))

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        added = self._options.channel is not None or bool(self._options.closing)
        noisy = added or self._typical.program.noisy
        count = self._n_qubits
        if self._options.twin == "mean_field" or (
            self.is_product and count > _MOST_NOISY_KERNEL_QUBITS
        ):

            def states(rows: np.ndarray) -> np.ndarray:
                return product_coordinates(self.bloch_vectors(rows, w), noisy)

            gram = fidelities.gram(states, 4 * count, fidelities.product_overlaps, x, y)
        elif count > MAX_QUBITS or (self._options.bond and not self.is_product):
            gram = self._kernel_of_one_gate_list(x, y, w)
        elif noisy:
            paulis = partial(self._pauli_coordinates, w=w)
            gram = fidelities.gram(paulis, 4**count, fidelities.mixed_overlaps, x, y)
        else:
            amplitudes = partial(self._amplitudes, w=w)
            gram = fidelities.gram(amplitudes, 2 * 2**count, fidelities.pure_overlaps, x, y)
        if shots is not None:
            fidelities.draw_shots(gram, x, y, shots, seed)
        return gram

    def cost(self, of: Wanted = "outputs") -> RowCost:
        return self._typical.backend(self._options).cost(of)

    def cost_on(self, x: np.ndarray, w: np.ndarray, of: Wanted = "outputs") -> RowCost:
        groups = self._reader.groups(x, w)
        costs = [
            gates.backend(self._options).cost_on(numbers, w, of) for gates, _, numbers in groups
        ]
        return max(costs, key=lambda cost: cost.multiply_adds or 0, default=self.cost(of))

    def _kernel_of_one_gate_list(
        self, x: np.ndarray, y: np.ndarray | None, w: np.ndarray
    ) -> np.ndarray:
        """Matrix product states can be compared only if they come from the same gates."""
        rows = x if y is None else np.vstack([x, y])
        if not (groups := list(self._reader.groups(rows, w))):
            return np.full((len(x), len(x if y is None else y)), np.nan)
        shared = groups[0][0]
        if any(other.form != shared.form for other, _, _ in groups):
            raise TooLarge(
                f"The circuit's gates differ from row to row, so its kernel is limited to "
                f"{MAX_QUBITS} qubits and takes no `bond`. Let only angles depend on the row, as "
                "with np.where in place of an `if`."
            )
        numbers = np.full((len(rows), shared.program.n_inputs), np.nan)
        for _, places, own in groups:
            numbers[places] = own
        others = None if y is None else numbers[len(x) :]
        return shared.backend(self._options).kernel(numbers[: len(x)], others, w)

    def _amplitudes(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        def run(shared: SharedGates, numbers: np.ndarray) -> np.ndarray:
            return shared.backend(self._options._replace(measures="state")).features(numbers, w)

        return self._gathered(x, w, run, (2 * 2**self._n_qubits,))

    def _pauli_coordinates(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        if self._n_qubits > _MOST_NOISY_KERNEL_QUBITS:
            raise ModelError(
                f"The noisy kernel of a circuit whose gates differ from row to row is limited to "
                f"{_MOST_NOISY_KERNEL_QUBITS} qubits, and this one has {self._n_qubits}."
            )
        options = self._options._replace(measures="paulis")
        return RowByRow(self._reader, self._typical.program, options).features(x, w) / 2 ** (
            self._n_qubits / 2
        )

    def _gathered(
        self,
        x: np.ndarray,
        w: np.ndarray,
        run: Callable[[SharedGates, np.ndarray], np.ndarray],
        size: tuple[int, ...],
    ) -> np.ndarray:
        gathered = np.full((len(x), *size), np.nan)
        for shared, places, numbers in self._reader.groups(x, w):
            gathered[places] = run(shared, numbers)
        return gathered
