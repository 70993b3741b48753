"""A circuit as one arm runs it, and the transformer and kernels that are made of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from qreferee.circuits.circuit import Asked, Circuit
from qreferee.circuits.symbols import plain
from qreferee.circuits.weights import leaves
from qreferee.circuits.written_angles import like
from qreferee.errors import ModelError
from qreferee.models.abilities import Channel, Cost
from qreferee.models.alignment import aligned_weights
from qreferee.models.gram import Gaussian
from qreferee.models.products.closed_forms import closed_form
from qreferee.models.users.circuit_reading import ReadCircuit
from qreferee.models.users.given_angles import as_drawn, digest_of_given
from qreferee.simulators.gates.program import Hermitian, PauliSum

_ROWS_FOR_DIAGNOSTICS = 64
_ROWS_FOR_COST = 8
_MOST_QUBITS_DRAWN = 24


def weight_arrays(circuit: Circuit) -> list[np.ndarray]:
    """The circuit's flat weights, cut into the arrays in which they were given."""
    ends = np.cumsum([plain(leaf).size for leaf in leaves(circuit.weights)], dtype=int)
    return [part for part in np.split(circuit.flat_weights, ends) if len(part)]


@dataclass(frozen=True)
class CircuitRun:
    """A circuit or its twin, with its weights, shots and noise, and the way that rows reach it."""

    reading: ReadCircuit
    twin: str | None
    row_scale: float
    window_values: Literal["latest", "projection"] | None
    shots: int | None
    channel: Channel | None
    noise: float
    seed: int
    draw: int = 0

    @property
    def circuit(self) -> Circuit:
        return as_drawn(self.reading.twin(self.twin), self.seed, self.draw)

    @cached_property
    def weights(self) -> np.ndarray | None:
        """None for the given ones. Redrawn ones have each array's mean and spread."""
        if not (self.draw and self.circuit.n_weights):
            return None
        rng, arrays = np.random.default_rng([self.seed, self.draw]), weight_arrays(self.circuit)
        return np.concatenate([like(array, rng) for array in arrays])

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

    def checked_rows(self, z: np.ndarray) -> np.ndarray:
        """The same, once the circuit is known to agree with its library on such rows."""
        self.reading.check_on(rows := self.rows(z))
        return rows

    def cost(self, of: Asked, executions: int, more_multiply_adds: float = 0) -> Cost:
        counted = self.circuit.cost(of).multiply_adds
        own = self.circuit.multiply_adds if counted is None else counted
        return Cost(own + more_multiply_adds, executions * (self.shots or 0))

    def largest_outcome(self) -> float:
        """A bound on the size of what one shot gives any output."""
        program = self.reading.circuit.program
        return max(map(_largest_outcome, program.outputs)) if program else np.inf

    @property
    def settings(self) -> int:
        """The circuits that a device runs for one row's outputs, or 1 if they cannot be counted."""
        return self.circuit.cost().executions or 1

    def diagnostics(
        self, rows: np.ndarray, of: Asked, executions: int, trained: np.ndarray | None = None
    ) -> dict[str, Any]:
        """What the report says of any circuit, from the `rows` that reach it."""
        circuit, weights = self.circuit, self.weights if trained is None else trained
        found: dict[str, Any] = {"inputs_read": int(circuit.inputs_used(rows, of, weights).sum())}
        varying = int(np.count_nonzero(np.ptp(rows, axis=0)))
        rows = rows[:: -(-len(rows) // _ROWS_FOR_DIAGNOSTICS)]
        if self.twin:
            return found
        found |= digest_of_given([circuit], *([circuit.flat_weights] if trained is None else []))
        device: dict[str, Any] = {"shots": self.shots, "channel": self.channel, "noise": self.noise}
        found |= circuit_facts(circuit, rows, of, weights, **device)
        if self.shots and circuit.noisy and not circuit.shots:
            sentence = (
                f"It is noisy, so it was sampled with {self.shots:,} shots. Its twins were not."
            )
            found["departures"].append({"sentence": sentence})
        return found | {"executions": executions, "shots": self.shots, "inputs": varying}


def circuit_facts(
    circuit: Circuit, rows: np.ndarray, of: Asked, weights: np.ndarray | None = None, **device: Any
) -> dict[str, Any]:
    """The diagnostics that describe a circuit and what it cost, in whatever model it sits."""
    cost = circuit.cost(of, rows=rows[:: -(-len(rows) // _ROWS_FOR_COST)], weights=weights)
    departures = *circuit.departures, *circuit.departures_of_run(of, **device)
    return circuit.diagnostics(rows, weights) | {
        "resource": circuit.resource,
        "size": circuit.size,
        "library": circuit.library,
        "method": cost.method,
        "multiply_adds": cost.multiply_adds,
        "closed_form": closed_form(circuit, "kernel" if of == "state" else "features"),
        "traced": circuit.traced,
        "drawing": circuit.draw() if circuit.n_qubits <= _MOST_QUBITS_DRAWN else None,
        "departures": [{"sentence": sentence} for sentence in departures],
    }


def _largest_outcome(output: Any) -> float:
    if isinstance(output, PauliSum):
        return sum(abs(coefficient) for coefficient, _, _ in output.terms)
    return float(np.linalg.norm(output.matrix, 2)) if isinstance(output, Hermitian) else 1.0


@dataclass
class Features:
    """Every value that the circuit returns."""

    run: CircuitRun

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        if self.run.circuit.takes_two_rows:
            raise ModelError("it takes two rows, so it is a kernel. Use `model: circuit_kernel`.")
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        rows, run = self.run.checked_rows(z), self.run
        return run.circuit.features(rows, run.weights, **run.options)

    def cost(self, training_rows: int) -> Cost:
        return self.run.cost("outputs", self.run.settings)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        executions = len(z) * self.run.settings
        return self.run.diagnostics(self.run.rows(z), "outputs", executions)


@dataclass
class Fidelities:
    """The overlap of two rows' states, or what a circuit of two rows returns first."""

    run: CircuitRun

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        run = self.run
        left, right = run.checked_rows(a), None if b is None else run.rows(b)
        return run.circuit.kernel(left, right, run.weights, **run.options)

    def cost(self, training_rows: int) -> Cost:
        circuit = self.run.circuit
        whole = 4 * (circuit.n_qubits if self.run.twin else 2**circuit.n_qubits)
        overlap = circuit.cost("state").overlap or whole
        return self.run.cost("state", training_rows, training_rows * overlap)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        return self.run.diagnostics(self.run.rows(z), "state", len(z) * (len(z) - 1) // 2)


@dataclass
class AlignedFidelities(Fidelities):
    """The same, at weights that are trained by the kernel's alignment with the labels."""

    classifies: bool

    def fit(self, z: np.ndarray, y: Any = None) -> Self:
        rows, circuit = self.run.checked_rows(z), self.run.circuit
        self.weights_ = aligned_weights(
            lambda some, weights: circuit.kernel(some, None, weights),
            circuit.flat_weights if self.run.weights is None else self.run.weights,
            rows,
            y,
            self.classifies,
        )
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        run = self.run
        left, right = run.checked_rows(a), None if b is None else run.rows(b)
        return run.circuit.kernel(left, right, self.weights_, **run.options)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        pairs = len(z) * (len(z) - 1) // 2
        return self.run.diagnostics(self.run.rows(z), "state", pairs, self.weights_)


@dataclass
class Projected:
    """An RBF kernel of the qubits' Bloch vectors (Huang et al., arXiv:2011.01938)."""

    run: CircuitRun
    gamma: float

    def _vectors(self, z: np.ndarray) -> np.ndarray:
        rows, run = self.run.checked_rows(z), self.run
        return run.circuit.bloch_vectors(rows, run.weights, **run.options).reshape(len(z), -1)

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        # A qubit's state has a unit of its own, so the 1s keep rounding error from setting it.
        self._outer = Gaussian(self.gamma).fit(self._vectors(z) + 1)
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        return self._outer.gram(self._vectors(a) + 1, None if b is None else self._vectors(b) + 1)

    def cost(self, training_rows: int) -> Cost:
        return self.run.cost("bloch", 3, training_rows * 3 * self.run.circuit.n_qubits)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        return self.run.diagnostics(self.run.rows(z), "bloch", 3 * len(z))
