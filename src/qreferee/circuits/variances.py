"""Variances as outputs, which the simulator gives as ⟨O⟩ and ⟨O²⟩."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qreferee.simulators.gates.program import Program


@dataclass(frozen=True, eq=False)
class ProgramWithVariances(Program):
    """A gate list whose last outputs are ⟨O²⟩, one for the ⟨O⟩ in each of these columns."""

    variance_columns: tuple[int, ...] = ()


def columns_returned(program: Program) -> int:
    return program.n_outputs - len(getattr(program, "variance_columns", ()))


class Variances:
    """A simulator whose features hold ⟨O²⟩ − ⟨O⟩² in the columns given."""

    def __init__(self, simulator: Any, columns: tuple[int, ...]) -> None:
        self._simulator, self._columns = simulator, list(columns)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        method = getattr(self._simulator, name)
        if name not in ("gradient", "gradients"):
            return method
        return lambda x, w, cotangent: method(x, w, self._of_moments(x, w, cotangent))

    def features(self, x: np.ndarray, w: np.ndarray, *sampling: Any) -> np.ndarray:
        moments = self._simulator.features(x, w, *sampling)
        features, squares = np.split(moments, [-len(self._columns)], axis=1)
        features[:, self._columns] = squares - features[:, self._columns] ** 2
        return np.ascontiguousarray(features)

    def _of_moments(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """The cotangent of the simulator's own outputs, by the chain rule."""
        widened = np.hstack([cotangent, cotangent[:, self._columns]])
        widened[:, self._columns] *= -2 * self._simulator.features(x, w)[:, self._columns]
        return np.ascontiguousarray(widened)
