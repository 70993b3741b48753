"""A user's circuit, read once and then run on qreferee's simulator."""

from collections.abc import Mapping
from copy import copy
from numbers import Integral
from typing import Any, Literal

import numpy as np

from qreferee.circuits import differences
from qreferee.circuits.arguments import Given
from qreferee.circuits.opening import open_source
from qreferee.circuits.pairs import kernel_of_pairs, read_pair
from qreferee.circuits.reading import read
from qreferee.circuits.source import describe
from qreferee.circuits.symbols import plain
from qreferee.circuits.twins import TWINS, Variant, joins_qubits
from qreferee.circuits.weights import FLOAT
from qreferee.errors import ModelError
from qreferee.simulators.channels import CHANNELS
from qreferee.simulators.gates.program import Program

# A change in an output below this is rounding.
_SMALLEST_CHANGE = 1e-9
_MOST_ROWS_PROBED = 32


class Circuit:
    """A PennyLane, Qiskit or OpenQASM circuit as a function of rows of data and of weights.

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
    ) -> None:
        if n_inputs is not None:
            _check_count("n_inputs", n_inputs, least=0)
        if inputs is not None:
            inputs = [inputs] if isinstance(inputs, str) or not np.iterable(inputs) else [*inputs]
        given = Given(
            n_inputs, weights, arguments or {}, variables or {}, weight_shapes, inputs,
            observables, most_inputs, seed,
        )  # fmt: skip
        whole = open_source(source, given)
        self._whole = whole
        self._source, self._reading = (
            read_pair(whole) if whole.takes_two_rows else (whole, read(whole))
        )
        self._layout = whole.layout
        self._become(None)

        self.library: str = whole.library
        self.n_qubits: int = whole.n_qubits
        self.n_inputs: int = whole.n_inputs
        self.n_outputs: int = self._reading.n_outputs
        self.n_weights: int = len(whole.layout.flat)
        self.weights_drawn: bool = whole.weights_drawn
        self.row_arguments: tuple[str, ...] = whole.row_arguments
        self.from_variables: tuple[str, ...] = whole.from_variables
        self.takes_two_rows: bool = whole.takes_two_rows
        self.has_feature_map: bool = not self._source.takes_two_rows
        self.shots: int | None = whole.shots
        self.untraced_reason: str | None = self._reading.untraced_reason
        self.traced: bool = self.untraced_reason is None

    @property
    def flat_weights(self) -> np.ndarray:
        return self._layout.flat.copy()

    @property
    def weights(self) -> Any:
        return self._layout.shaped(self.flat_weights)

    @property
    def program(self) -> Program | None:
        """The gate list: that of one row if the circuit is not traced, or None if it has none."""
        return max(self._reading.programs, key=lambda program: len(program.gates), default=None)

    @property
    def has_multi_qubit_gates(self) -> bool:
        """Whether any gate joins qubits, as a product or a permutation of wires does not."""
        if self._twin is not None:
            return False
        programs = self._reading.programs
        return any(map(joins_qubits, programs)) if programs else self.n_qubits > 1

    @property
    def multiply_adds(self) -> int:
        """What it costs to simulate one row."""
        return self._exact.multiply_adds()

    @property
    def executions(self) -> int:
        """The circuits that a device runs for one row: one for each setting of the measurement."""
        return self._exact.executions()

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
        simulator = self._with_options(shots, channel, noise)
        return simulator.features(self._rows(X), self._layout.flatten(weights), shots, seed)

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
        simulator = self._with_options(shots, channel, noise)
        x, y = self._rows(X), None if Y is None else self._rows(Y, "Y")
        if self.has_feature_map:
            return simulator.kernel(x, y, self._layout.flatten(weights), shots, seed)
        return kernel_of_pairs(simulator, x, y, self._layout.flatten(weights), shots, seed)

    def gradient(self, X: Any, cotangent: Any, weights: Any = None) -> Any:
        """The gradient of sum(cotangent · features(X)), in the shape and type of the weights."""
        if not self.has_feature_map:
            raise self._only_a_kernel()
        x = self._rows(X)
        cotangent = _as_floats(cotangent, "cotangent")
        if cotangent.shape != (len(x), self.n_outputs):
            if self.n_outputs != 1 or cotangent.shape != (len(x),):
                raise ModelError(
                    f"cotangent must have the shape of the features, {(len(x), self.n_outputs)}, "
                    f"but has {cotangent.shape}."
                )
            cotangent = cotangent[:, None]
        flat, _ = self.flat_gradient(x, cotangent, self._layout.flatten(weights))
        return self._layout.shaped(flat, weights)

    def flat_features(self, X: np.ndarray, flat: np.ndarray) -> np.ndarray:
        """`features` for a training loop, which holds arrays of floats and flat weights."""
        return self._exact.features(X, flat)

    def flat_gradient(
        self, X: np.ndarray, cotangent: np.ndarray, flat: np.ndarray, inputs: bool = False
    ) -> tuple[np.ndarray, Any]:
        """The gradient for the flat weights, and that for X if `inputs` is set, or else None."""
        if self._has_own_gradient:
            if inputs:
                return self._exact.gradients(X, flat, cotangent)
            return self._exact.gradient(X, flat, cotangent), None
        at = (self._exact.features, X, flat, cotangent)
        return differences.by_weights(*at), differences.by_inputs(*at) if inputs else None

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
            return self._with_options(shots, channel, noise).bloch_vectors(x, flat)
        simulator = self._with_options(shots, channel, noise, measures="bloch")
        return simulator.features(x, flat, shots, seed).reshape(len(x), self.n_qubits, 3)

    def entanglement(self, X: Any, weights: Any = None) -> np.ndarray:
        """The Meyer–Wallach measure of each row's state: 0 for a product, and at most 1.

        It is one minus the mean squared length of the Bloch vectors, so noise raises it too.
        """
        vectors = self._exact.bloch_vectors(
            self._paired(self._rows(X)), self._layout.flatten(weights)
        )
        return np.clip(1 - np.sum(vectors**2, axis=2).mean(axis=1), 0, 1)

    def twin(self, kind: Literal["mean_field", "gates_removed"]) -> "Circuit":
        """The same circuit without entanglement, with the same inputs, weights and outputs.

        "mean_field" keeps only each qubit's own state after each block of gates. "gates_removed"
        deletes each gate that joins qubits.
        """
        if kind not in TWINS:
            raise ModelError(f"There is no twin {kind!r}. Choose from {', '.join(TWINS)}.")
        twin = copy(self)
        twin._become(kind)
        return twin

    def inputs_used(
        self, X: Any, of: Literal["outputs", "state"] = "outputs", weights: Any = None
    ) -> np.ndarray:
        """For each input, whether another row's value for it changes the outputs or the state."""
        x, flat = self._rows(X), self._layout.flatten(weights)
        x = x[:: max(1, len(x) // _MOST_ROWS_PROBED)]

        def values(rows: np.ndarray) -> np.ndarray:
            if of == "state" or not self.has_feature_map:
                return self.kernel(rows, x, flat)
            return self._exact.features(rows, flat)

        before, used = values(x), []
        for column in range(self.n_inputs):
            moved = x.copy()
            moved[:, column] = np.roll(x[:, column], 1)
            after = values(moved)
            changed = (np.abs(after - before) > _SMALLEST_CHANGE) | (
                np.isnan(after) != np.isnan(before)
            )
            used.append(changed.any())
        return np.array(used, dtype=bool)

    def check_outputs_vary(self, X: Any = None) -> None:
        """Refuse a circuit whose outputs are the same for made-up rows, and for X if it is given.

        Its gates may still depend on the row, so it may yet serve as a kernel.
        """
        rows = self._source.made_up_rows(24)
        if X is not None:
            rows = np.vstack([rows, self._paired(self._rows(X)[:256])])
        # Weights of zero can hide the row until they are trained.
        moved = self._layout.flat + np.random.default_rng(0).uniform(0.05, 0.5, self.n_weights)
        for flat in (self._layout.flat.copy(), moved):
            outputs = self._exact.features(rows, flat)
            outputs = outputs[np.isfinite(outputs).all(axis=1)]
            if len(outputs) and np.ptp(outputs, axis=0).max() > _SMALLEST_CHANGE:
                return
        raise ModelError(
            "The circuit's output does not depend on the row: its gates do, but not in a way that "
            "its measurements can see. Measure in another basis, or use it as a kernel."
        )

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
        return (
            f"Circuit({self.library}, n_qubits={self.n_qubits}, n_inputs={self.n_inputs}, "
            f"n_weights={self.n_weights}, n_outputs={self.n_outputs}, traced={self.traced}{twin})"
        )

    def __deepcopy__(self, memo: Any) -> "Circuit":
        """A circuit never changes, and some devices cannot be copied."""
        return self

    def _become(self, twin: str | None) -> None:
        self._twin = twin
        self._exact = self._reading.simulator(Variant(twin))
        self._has_own_gradient = hasattr(self._exact, "gradients")

    def _with_options(
        self, shots: int | None, channel: str | None, noise: float, measures: str | None = None
    ) -> Any:
        if shots is not None:
            _check_count("shots", shots, least=1)
        if channel not in CHANNELS and (channel is not None or noise):
            raise ModelError(f"channel must be one of {', '.join(CHANNELS)}, but is {channel!r}.")
        if not 0 <= noise <= 1:
            raise ModelError(f"noise must be from 0 to 1, but is {noise}.")
        return self._reading.simulator(
            Variant(self._twin, channel if noise else None, float(noise), measures)
        )

    def _rows(self, X: Any, name: str = "X") -> np.ndarray:
        x = _as_floats(X, name)
        if x.ndim == 2 and x.shape[1] == self.n_inputs:
            return x
        if x.ndim == 1 and self.n_inputs == 1:
            return x[:, None]
        raise ModelError(f"{name} must have the shape (rows, {self.n_inputs}), but has {x.shape}.")

    def _paired(self, x: np.ndarray) -> np.ndarray:
        """For a circuit that needs two rows, each row with the one before it."""
        return x if self.has_feature_map else np.hstack([x, np.roll(x, 1, axis=0)])

    def _only_a_kernel(self) -> ModelError:
        return ModelError(
            "This circuit takes two rows and has no state for one alone. Use it as a kernel."
        )


def _as_floats(values: Any, name: str) -> np.ndarray:
    if type(values) is np.ndarray and values.dtype is FLOAT:
        return values
    try:
        if np.iscomplexobj(array := plain(values)):
            raise TypeError("they are complex")
        return np.ascontiguousarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} must hold real numbers: {error}.") from None


def _check_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number of at least {least}, but is {value!r}.")
