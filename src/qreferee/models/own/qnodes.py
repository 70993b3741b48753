"""Features from a PennyLane QNode that was written for one row."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pennylane as qml

from qreferee.errors import ModelError

_ROWS_AT_ONCE = 256
_NAMES_OF_A_ROW = ("inputs", "x", "z", "features", "data", "row")


@dataclass(frozen=True)
class Bound:
    """A QNode with every argument fixed but `row`. The file gave those in `from_file`."""

    qnode: qml.QNode
    row: str
    given: dict[str, Any]
    from_file: dict[str, Any]

    def arguments(self, row: np.ndarray) -> dict[str, Any]:
        return self.given | self.from_file | {self.row: row}

    def __call__(self, row: np.ndarray) -> Any:
        return self.qnode(**self.arguments(row))


def bound(qnode: qml.QNode, given: dict[str, Any], variables: dict[str, Any]) -> Bound:
    """Find the argument that takes the row. The file's variables fill in the others, by name."""
    free = {
        name: parameter.default is parameter.empty
        for name, parameter in inspect.signature(qnode.func).parameters.items()
        if name not in given and parameter.kind is not parameter.VAR_KEYWORD
    }
    rows = [name for usual in _NAMES_OF_A_ROW for name in free if name.lower() == usual]
    rows += [name for name in free if name not in variables or len(free) == 1]
    if not rows:
        raise ModelError("it is unclear which argument takes a row of data. Name it `inputs`.")
    required = [name for name in free if free[name] and name != rows[0]]
    for name in required:
        if name not in variables:
            raise ModelError(
                f"'{rows[0]}' takes the row, but '{name}' has no value. Set it at the top level of "
                f"the file, such as `{name} = np.random.uniform(0, 2 * np.pi, shape)`, or under "
                "the arm's `search`."
            )
    return Bound(qnode, rows[0], given, {name: variables[name] for name in required})


def in_cnots(gates: list[Any]) -> Iterator[Any]:
    """The same circuit in CNOTs and gates on one qubit."""
    for gate in gates:
        if len(gate.wires) <= 1 or isinstance(gate, qml.CNOT):
            yield gate
        elif gate.has_decomposition:
            with qml.QueuingManager.stop_recording():
                parts = gate.decomposition()
            yield from in_cnots(parts)
        else:
            raise ModelError(f"{gate.name} has no decomposition, so its CNOTs cannot be removed")


@qml.transform
def without_cnots(tape: Any) -> tuple[list[Any], Callable[..., Any]]:
    kept = [gate for gate in in_cnots(tape.operations) if not isinstance(gate, qml.CNOT)]
    # The identities keep a wire that only CNOTs touched, which `probs()` may count.
    idle = [qml.Identity(wire) for wire in tape.wires]
    return [tape.copy(operations=idle + kept)], lambda results: results[0]


@dataclass
class QNodeFeatures:
    """Every value that the circuit returns is a feature.

    Broadcasting is far faster than a call per row, but a circuit may mistake a batch for a row.
    So a batch counts only if it reproduces single calls on its first and last rows.
    """

    circuit: Callable[..., Any]
    row_scale: float = 1.0

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        # Templates expect rows on the first axis. Code that reads z[i] needs them on the last.
        layouts: list[Callable[..., np.ndarray]] = [np.asarray, np.transpose]
        features = []
        for rows in np.array_split(z, -(-len(z) // _ROWS_AT_ONCE)):
            ends = np.array([self._single(row) for row in rows[[0, -1]]])
            while layouts and (batch := self._broadcast(layouts[0](rows), len(rows), ends)) is None:
                layouts.pop(0)
            features.append(batch if layouts else [self._single(row) for row in rows])
        return np.vstack(features)  # type: ignore[arg-type]

    def _measured(self, inputs: np.ndarray) -> list[np.ndarray]:
        returned = self.circuit(self.row_scale * inputs)
        parts = returned if isinstance(returned, list | tuple) else [returned]
        if any(isinstance(part, dict) for part in parts):
            raise ModelError("it returned counts. Return qml.probs or qml.expval instead.")
        return [np.asarray(part) for part in parts]

    def _single(self, row: np.ndarray) -> np.ndarray:
        return np.concatenate([part.ravel() for part in self._measured(row)])

    def _broadcast(self, inputs: np.ndarray, rows: int, ends: np.ndarray) -> np.ndarray | None:
        try:
            batch = np.hstack([part.reshape(rows, -1) for part in self._measured(inputs)])
            return batch if np.allclose(batch[[0, -1]], ends, rtol=0, atol=1e-9) else None
        except Exception:
            # The single calls worked, so this says only that the circuit takes no such batch.
            return None
