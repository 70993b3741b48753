"""A circuit as one arm runs it, and the transformer and kernels that are made of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.models.abilities import Channel, Cost, Emulator
from qreferee.models.gram import Gaussian
from qreferee.models.own.sources import Reading
from qreferee.simulators.gates.program import Hermitian, PauliSum
from qreferee.store.digests import digest_bytes

_ROWS_FOR_DIAGNOSTICS = 64


@dataclass(frozen=True)
class Use:
    """A circuit or its twin, with its shots, its noise and the way in which rows reach it."""

    reading: Reading
    twin: Emulator | None
    row_scale: float
    window_values: Literal["latest", "projection"] | None
    shots: int | None
    channel: Channel | None
    noise: float
    seed: int
    is_live: bool = False

    @cached_property
    def circuit(self) -> Circuit:
        return self.reading.twin(self.twin)

    @property
    def options(self) -> dict[str, Any]:
        return {
            "shots": self.shots,
            "channel": self.channel,
            "noise": self.noise,
            "seed": self.seed,
        }

    def rows(self, z: np.ndarray, wanted: int | None = None) -> np.ndarray:
        """The arm's inputs as the circuit takes them, or as a layer that wants another number."""
        wanted, given = wanted or self.circuit.n_inputs, z.shape[1]
        if given != wanted and self.window_values is None:
            raise ModelError(
                f"it takes {wanted} values but is given {given}. On a table, set sweep.rank to "
                f"{wanted}. On a series, set the arm's `window_values`."
            )
        if given < wanted:
            # The latest value keeps its place whatever the window, and the window repeats.
            z = z[:, np.arange(-wanted, 0) % given]
        elif given > wanted and self.window_values == "latest":
            z = z[:, -wanted:]
        elif given > wanted:
            z = z @ np.linalg.qr(np.random.default_rng(self.seed).normal(size=(given, wanted))).Q
        return self.row_scale * z

    def cost(self, executions: int, more_multiply_adds: float = 0) -> Cost:
        return Cost(self.circuit.multiply_adds + more_multiply_adds, executions * (self.shots or 0))

    def largest_outcome(self) -> float:
        """A bound on the size of what one shot gives any output."""
        program = self.reading.circuit.program
        return max(map(_largest_outcome, program.outputs)) if program else np.inf

    @property
    def settings(self) -> int:
        """The circuits that a device runs for one row's outputs, or 1 if they cannot be counted."""
        return self.circuit.executions if self.circuit.program else 1

    def diagnostics(
        self,
        rows: np.ndarray,
        of: Literal["outputs", "state"],
        executions: int,
        weights: np.ndarray | None = None,
    ) -> dict[str, Any]:
        """What the report says of any circuit, from the `rows` that reach it."""
        rows = rows[:: -(-len(rows) // _ROWS_FOR_DIAGNOSTICS)]
        entanglement = 0 if self.twin else self.circuit.entanglement(rows, weights).mean()
        return {
            "entanglement": float(entanglement),
            "inputs_read": int(self.circuit.inputs_used(rows, of, weights).sum()),
            "traced": self.circuit.traced,
        } | ({} if self.twin else self._of_the_circuit(executions, weights is None))

    def _of_the_circuit(self, executions: int, untrained: bool) -> dict[str, Any]:
        circuit = self.circuit
        found = {"executions": executions, "drawing": circuit.draw()}
        if not (untrained and circuit.n_weights):
            return found
        # Weights that no seed changes may have been fitted on the very rows that are scored.
        return found | {
            "weights_digest": digest_bytes(circuit.flat_weights.tobytes())[:16],
            "weights_from_session": self.is_live and bool(circuit.from_variables),
        }


def _largest_outcome(output: Any) -> float:
    if isinstance(output, PauliSum):
        return sum(abs(coefficient) for coefficient, _, _ in output.terms)
    return float(np.linalg.norm(output.matrix, 2)) if isinstance(output, Hermitian) else 1.0


@dataclass
class Features:
    """Every value that the circuit returns."""

    use: Use

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        if self.use.circuit.takes_two_rows:
            raise ModelError("it takes two rows, so it is a kernel. Use `model: circuit_kernel`.")
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        return self.use.circuit.features(self.use.rows(z), **self.use.options)

    def cost(self, training_rows: int) -> Cost:
        return self.use.cost(self.use.settings)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        executions = len(z) * self.use.settings
        return self.use.diagnostics(self.use.rows(z), "outputs", executions)


@dataclass
class Fidelities:
    """The overlap of two rows' states, or what a circuit of two rows returns first."""

    use: Use

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        use = self.use
        return use.circuit.kernel(use.rows(a), None if b is None else use.rows(b), **use.options)

    def cost(self, training_rows: int) -> Cost:
        qubits = self.use.circuit.n_qubits
        overlap = 4 * qubits if self.use.twin else 4 * 2**qubits
        return self.use.cost(training_rows, training_rows * overlap)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        return self.use.diagnostics(self.use.rows(z), "state", len(z) * (len(z) - 1) // 2)


@dataclass
class Projected:
    """An RBF kernel of the qubits' Bloch vectors (Huang et al., arXiv:2011.01938)."""

    use: Use
    gamma: float

    def _vectors(self, z: np.ndarray) -> np.ndarray:
        vectors = self.use.circuit.bloch_vectors(self.use.rows(z), **self.use.options)
        return vectors.reshape(len(z), -1)

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        # A qubit's state has a unit of its own, so the 1s keep rounding error from setting it.
        self._outer = Gaussian(self.gamma).fit(self._vectors(z) + 1)
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        return self._outer.gram(self._vectors(a) + 1, None if b is None else self._vectors(b) + 1)

    def cost(self, training_rows: int) -> Cost:
        return self.use.cost(3, training_rows * 3 * self.use.circuit.n_qubits)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        return self.use.diagnostics(self.use.rows(z), "state", 3 * len(z))
