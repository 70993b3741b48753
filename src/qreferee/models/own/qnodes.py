"""Features from a PennyLane QNode that was written for one row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_ROWS_AT_ONCE = 256


@dataclass
class QNodeFeatures:
    """Every value that the circuit returns is a feature.

    Broadcasting is far faster than a call per row, but a circuit may mistake a batch for a row.
    So a batch counts only if it reproduces single calls on its first and last rows.
    """

    circuit: Callable[..., Any]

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
        returned = self.circuit(inputs.copy())
        parts = returned if isinstance(returned, list | tuple) else [returned]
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
