"""A user's circuit, read once and then run on qreferee's simulator."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from qreferee.circuits.arguments import Given
from qreferee.circuits.opening import open_source
from qreferee.circuits.pairs import kernel_of_pairs, read_pair
from qreferee.circuits.reading import read, translation_of
from qreferee.circuits.source import describe
from qreferee.circuits.translation import RunOptions, Translation
from qreferee.circuits.twins import joins_qubits
from qreferee.circuits.used_inputs import used_inputs
from qreferee.circuits.values import (
    Asked,
    as_cotangent,
    as_rows,
    check_asked,
    check_device,
    check_sizes,
)
from qreferee.circuits.written_angles import with_angles_redrawn, written_angles
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend, RowCost, Wanted
from qreferee.simulators.gates.program import Program
from qreferee.simulators.gates.qubit_backend import QubitBackend

__all__ = ["Asked", "Circuit"]

_SEPARATE_SHOTS = (
    "Each of its measurements drew shots of its own, so their errors are independent, "
    "while on a device they are correlated as far as the qubits are."
)
_MIXED_KERNEL = (
    "It was computed as the overlap Tr ρσ of two noisy states. A device that runs one row's "
    "circuit and then the other's inverse would give somewhat different values."
)


class Circuit:
    """A user's circuit as a function of rows of data and of weights.

    >>> import pennylane as qml
    >>> @qml.qnode(qml.device("default.qubit", wires=2))
    ... def pair(x):
    ...     qml.RY(x[0], 0)
    ...     qml.CNOT([0, 1])
    ...     return qml.expval(qml.Z(1)), qml.expval(qml.X(0) @ qml.X(1))
    >>> circuit = Circuit(pair)
    >>> circuit.features([[0.0], [1.0]]).round(3).tolist()
    [[1.0, 0.0], [0.54, 0.841]]
    >>> circuit.twin("gates_removed").features([[1.0]]).round(3).tolist()
    [[1.0, 0.0]]
    >>> circuit.cost().method
    'a state vector of 2 qubits'

    `source` is a QNode, a TorchLayer, a QuantumCircuit, OpenQASM text or the path of such a file.
    It is read into a gate list, which is checked against its library on a few rows.

    - `n_inputs` is the length of a row. Without it, the circuit gets as many values as it reads,
      up to `most_inputs`.
    - `weights` is an array or tensor, or a dict of such by argument or parameter. Weights that
      have only `weight_shapes`, and Qiskit parameters that are not inputs, are drawn with `seed`.
    - `arguments` are values by name that are never trained. An argument that still has no value
      takes the one of its name in `variables`.
    - `inputs` names the arguments or parameters that take the row, if their names do not show it.
    - `observables`, for Qiskit and OpenQASM, are Pauli labels in Qiskit's order, Qiskit operators,
      "probs" or "state". The default is X, Y and Z on each qubit.
    - `input_state`, `outputs` and `detectors` say how a photonic circuit is fed and read.
    - `noise` is a strength, or a library's noise model.
    - `bond` asks for an approximation: matrix product states that are cut to this bond dimension.

    A row outside the circuit's domain, such as 2 for an arcsine, gives NaN.
    """

    def __init__(
        self,
        source: Any,
        n_inputs: int | None = None,
        weights: Any = None,
        *,
        arguments: Mapping[str, Any] | None = None,
        variables: Mapping[str, Any] | None = None,
        weight_shapes: Mapping[str, Any] | None = None,
        inputs: Any = None,
        observables: Any = None,
        most_inputs: int | None = None,
        seed: int = 0,
        input_state: Any = None,
        outputs: Any = None,
        detectors: Any = None,
        noise: Any = None,
        bond: int | None = None,
    ) -> None:
        check_sizes(n_inputs, bond)
        if inputs is not None:
            inputs = [inputs] if isinstance(inputs, str) or not np.iterable(inputs) else [*inputs]
        given = Given(
            n_inputs, weights, arguments or {}, variables or {}, weight_shapes, inputs,
            observables, most_inputs, seed, input_state, outputs, detectors, noise, bond,
        )  # fmt: skip
        whole = open_source(source, given)
        self._whole = whole
        self._source, translation = (
            read_pair(whole) if whole.takes_two_rows else (whole, read(whole))
        )
        self._layout, self._bond = whole.layout, None if bond is None else int(bond)
        self._become(translation, twin=None)

        self.library: str = whole.library
        self.size: str = whole.size
        self.resource: str = whole.resource
        self.twins: dict[str, str] = dict(whole.twins)
        self.n_qubits: int = whole.n_qubits
        self.n_inputs: int = whole.n_inputs
        self.n_outputs: int = self._translation.n_outputs
        self.n_weights: int = len(whole.layout.flat)
        self.weights_drawn: bool = whole.weights_drawn
        self.row_arguments: tuple[str, ...] = whole.row_arguments
        self.from_variables: tuple[str, ...] = whole.from_variables
        self.takes_two_rows: bool = whole.takes_two_rows
        self.has_feature_map: bool = not self._source.takes_two_rows
        self.shots: int | None = whole.shots
        self.noisy: bool = whole.noisy

    @property
    def untraced_reason(self) -> str | None:
        return self._translation.untraced_reason

    @property
    def traced(self) -> bool:
        return self.untraced_reason is None

    @property
    def departures(self) -> list[str]:
        """Sentences on how what runs differs from what was given."""
        cut = (
            f"It was approximated by matrix product states of bond dimension {self._bond}, "
            "which may hold less entanglement than it makes."
        )
        return [*self._whole.departures, *([cut] if self._bond and not self._twin else [])]

    def departures_of_run(
        self, of: Asked, shots: int | None = None, channel: str | None = None, noise: float = 0.0
    ) -> list[str]:
        """Sentences on how these values, with the options of `features`, differ from a device's."""
        if of == "state":
            is_mixed = self.has_feature_map and (self.noisy or noise) and not self._twin
            return [_MIXED_KERNEL] if is_mixed and self.n_qubits else []
        if not shots or self.program is None:
            return []
        backend = self._with_options(shots, channel, noise, "bloch" if of == "bloch" else None)
        return [_SEPARATE_SHOTS] if backend.cost().draws_apart else []

    @property
    def flat_weights(self) -> np.ndarray:
        return self._layout.flat.copy()

    @property
    def weights(self) -> Any:
        return self._layout.shaped(self.flat_weights)

    @property
    def program(self) -> Program | None:
        """The gate list: that of one row if the circuit is not traced, or None if it has none."""
        return max(self._translation.programs, key=lambda program: len(program.gates), default=None)

    @property
    def written_angles(self) -> np.ndarray:
        """The angles that a traced circuit holds as numbers, if they look drawn or fitted."""
        by_gate = written_angles(self.program) if self.traced and self.program else {}
        return np.array([angle for angles in by_gate.values() for angle in angles.values()])

    @property
    def has_multi_qubit_gates(self) -> bool:
        """Whether any gate joins qubits, as a product or a permutation of wires does not."""
        if self._twin is not None:
            return False
        programs = self._translation.programs
        return any(map(joins_qubits, programs)) if programs else self.n_qubits > 1

    @property
    def multiply_adds(self) -> int:
        """What it costs to simulate one row."""
        return self._counted(self.cost().multiply_adds, "multiply-adds")

    @property
    def executions(self) -> int:
        """The circuits that a device runs for one row: one for each setting of the measurement."""
        return self._counted(self.cost().executions, "device executions")

    def cost(self, of: Asked = "outputs", rows: Any = None, weights: Any = None) -> RowCost:
        """The method and the counts for a row's "outputs", its "bloch" vectors or its "state".

        Matrix product states give the most that any row could need, or that these `rows` do.
        """
        check_asked(of)
        backend = self._exact
        if of == "bloch" and self.program is not None:
            backend = self._with_options(None, None, 0.0, measures="bloch")
        wanted: Wanted = "state" if of == "state" and self.has_feature_map else "outputs"
        if rows is None:
            return backend.cost(wanted)
        x = self._paired(self._rows(rows, "rows"))
        return backend.cost_on(x, self._layout.flatten(weights), wanted)

    def diagnostics(self, rows: Any, weights: Any = None) -> dict[str, float]:
        """Named figures that describe the circuit on these rows, such as their entanglement."""
        x = self._paired(self._rows(rows, "rows"))
        return self._exact.diagnostics(x, self._layout.flatten(weights))

    def checked_on(self, rows: Any) -> "Circuit":
        """This circuit, read in a slower way if it needs that to match its library on the rows."""
        translation = read(self._source, self._paired(self._rows(rows, "rows")))
        if self.traced and translation.untraced_reason is None:
            return self
        checked = copy(self)
        checked._become(translation, self._twin)
        return checked

    def features(
        self,
        X: Any,
        weights: Any = None,
        *,
        shots: int | None = None,
        channel: str | None = None,
        noise: float = 0.0,
        seed: int = 0,
    ) -> np.ndarray:
        """The circuit's outputs, (rows, n_outputs). They are exact unless `shots` is given.

        `channel` acts with strength `noise` after each gate, on that gate's qubits. A state gives
        its real parts and then its imaginary parts.
        """
        if not self.has_feature_map:
            raise self._only_a_kernel()
        if shots is None and channel is None and not noise:
            return self._exact.features(self._rows(X), self._layout.flatten(weights))
        backend = self._with_options(shots, channel, noise)
        return backend.features(self._rows(X), self._layout.flatten(weights), shots, seed)

    def kernel(
        self,
        X: Any,
        Y: Any = None,
        weights: Any = None,
        *,
        shots: int | None = None,
        channel: str | None = None,
        noise: float = 0.0,
        seed: int = 0,
    ) -> np.ndarray:
        """The fidelity of each row's state in X with each in Y, which is X by default.

        A circuit of two rows gives its first output for each pair.
        """
        backend = self._with_options(shots, channel, noise)
        x, y = self._rows(X), None if Y is None else self._rows(Y, "Y")
        if self.has_feature_map:
            return backend.kernel(x, y, self._layout.flatten(weights), shots, seed)
        return kernel_of_pairs(backend, x, y, self._layout.flatten(weights), shots, seed)

    def gradient(self, X: Any, cotangent: Any, weights: Any = None) -> Any:
        """The gradient of sum(cotangent · features(X)), in the shape and type of the weights."""
        if not self.has_feature_map:
            raise self._only_a_kernel()
        x = self._rows(X)
        cotangent = as_cotangent(cotangent, (len(x), self.n_outputs))
        flat, _ = self.flat_gradient(x, cotangent, self._layout.flatten(weights))
        return self._layout.shaped(flat, weights)

    def flat_features(self, X: np.ndarray, flat: np.ndarray) -> np.ndarray:
        """`features` for a training loop, which holds arrays of floats and flat weights."""
        return self._exact.features(X, flat)

    def flat_gradient(
        self, X: np.ndarray, cotangent: np.ndarray, flat: np.ndarray, inputs: bool = False
    ) -> tuple[np.ndarray, Any]:
        """The gradient for the flat weights, and that for X if `inputs` is set, or else None."""
        if inputs:
            return self._exact.gradients(X, flat, cotangent)
        return self._exact.gradient(X, flat, cotangent), None

    def bloch_vectors(
        self,
        X: Any,
        weights: Any = None,
        *,
        shots: int | None = None,
        channel: str | None = None,
        noise: float = 0.0,
        seed: int = 0,
    ) -> np.ndarray:
        """⟨X⟩, ⟨Y⟩ and ⟨Z⟩ of each qubit, (rows, n_qubits, 3), with the options of `features`."""
        if not self.has_feature_map:
            raise self._only_a_kernel()
        x, flat = self._rows(X), self._layout.flatten(weights)
        if shots is None:
            return self._of_qubits(self._with_options(shots, channel, noise)).bloch_vectors(x, flat)
        self._of_qubits(self._exact)
        backend = self._with_options(shots, channel, noise, measures="bloch")
        return backend.features(x, flat, shots, seed).reshape(len(x), self.n_qubits, 3)

    def entanglement(self, X: Any, weights: Any = None) -> np.ndarray:
        """The Meyer–Wallach measure of each row's state: 0 for a product, and at most 1.

        It is one minus the mean squared length of the Bloch vectors, so noise raises it too.
        """
        x = self._paired(self._rows(X))
        return self._of_qubits(self._exact).entanglement(x, self._layout.flatten(weights))

    def twin(self, kind: str) -> "Circuit":
        """The same circuit without its `resource`, with the same inputs, weights and outputs.

        `twins` lists the kinds. For qubits, "mean_field" keeps only each qubit's own state after
        each block of gates, and "gates_removed" deletes each gate that joins qubits.
        """
        if kind not in self.twins:
            raise ModelError(f"There is no twin {kind!r}. Choose from {', '.join(self.twins)}.")
        twin = copy(self)
        twin._become(self._translation, kind)
        return twin

    def redrawn(self, rng: np.random.Generator) -> "Circuit":
        """The same circuit with other `written_angles`."""
        if self.program is None or not len(self.written_angles):
            return self
        other, program = copy(self), with_angles_redrawn(self.program, rng)
        other._become(translation_of(self._source, program), self._twin)
        return other

    def inputs_used(self, X: Any, of: Asked = "outputs", weights: Any = None) -> np.ndarray:
        """For each input, whether another row's value for it changes what is asked for."""
        flat = self._layout.flatten(weights)

        def values(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
            if of == "state" or not self.has_feature_map:
                return self.kernel(rows, others, flat)
            return (self.bloch_vectors if of == "bloch" else self.features)(rows, flat)

        check_asked(of)
        return used_inputs(self._rows(X), values)

    def why_not_finite(self, X: Any) -> str | None:
        """What the library says of the first row that gives NaN, or None if no row does."""
        x, flat = self._paired(self._rows(X)), self._layout.flat.copy()
        failing = np.flatnonzero(~np.isfinite(self._exact.features(x, flat)).all(axis=1))
        if not len(failing):
            return None
        try:
            self._source.outputs(x[failing[0]], flat)
        except Exception as error:
            return describe(error)
        return "an angle is not a finite number, as when arcsin gets a value beyond 1"

    def draw(self) -> str:
        """The circuit as text, drawn by its own library."""
        return self._whole.draw()

    def __repr__(self) -> str:
        twin = f", twin={self._twin!r}" if self._twin else ""
        size = f"n_qubits={self.n_qubits}" if self.n_qubits else self.size
        return (
            f"Circuit({self.library}, {size}, n_inputs={self.n_inputs}, "
            f"n_weights={self.n_weights}, n_outputs={self.n_outputs}, traced={self.traced}{twin})"
        )

    def __deepcopy__(self, memo: Any) -> "Circuit":
        """A circuit never changes, and some devices cannot be copied."""
        return self

    def _become(self, translation: Translation, twin: str | None) -> None:
        self._translation, self._twin = translation, twin
        self._exact = translation.backend(RunOptions(twin, bond=self._bond))

    def _of_qubits(self, backend: Backend) -> QubitBackend:
        if not isinstance(backend, QubitBackend):
            raise ModelError(
                f"Only qubits have Bloch vectors and entanglement, but this is {self.size}."
            )
        return backend

    def _counted(self, count: int | None, what: str) -> int:
        if count is None:
            raise ModelError(
                f"Only its own library can run this circuit, because {self.untraced_reason}. "
                f"So qreferee cannot give a count of {what} for it."
            )
        return count

    def _with_options(
        self, shots: int | None, channel: str | None, noise: float, measures: str | None = None
    ) -> Backend:
        check_device(shots, channel, noise)
        return self._translation.backend(
            RunOptions(self._twin, channel if noise else None, float(noise), measures, self._bond)
        )

    def _rows(self, X: Any, name: str = "X") -> np.ndarray:
        return as_rows(X, name, self.n_inputs)

    def _paired(self, x: np.ndarray) -> np.ndarray:
        """For a circuit that needs two rows, each row with the one before it."""
        return x if self.has_feature_map else np.hstack([x, np.roll(x, 1, axis=0)])

    def _only_a_kernel(self) -> ModelError:
        return ModelError(
            "This circuit takes two rows and has no state for one alone. Use it as a kernel."
        )
