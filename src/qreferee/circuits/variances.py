"""Variances as outputs, which the simulator gives as ⟨O⟩ and ⟨O²⟩."""

from dataclasses import dataclass

import numpy as np

from qreferee.simulators.backend import RowCost, Wanted
from qreferee.simulators.gates.program import Program
from qreferee.simulators.gates.qubit_backend import QubitBackend


@dataclass(frozen=True, eq=False)
class ProgramWithVariances(Program):
    """A gate list whose last outputs are ⟨O²⟩, one for the ⟨O⟩ in each of these columns."""

    variance_columns: tuple[int, ...] = ()


def columns_returned(program: Program) -> int:
    return program.n_outputs - len(getattr(program, "variance_columns", ()))


class Variances(QubitBackend):
    """A back end whose features hold ⟨O²⟩ − ⟨O⟩² in the columns given."""

    def __init__(self, moments: QubitBackend, columns: tuple[int, ...]) -> None:
        self._moments, self._columns = moments, list(columns)
        self.is_product = moments.is_product

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        moments = self._moments.features(x, w, shots, seed)
        features, squares = np.split(moments, [-len(self._columns)], axis=1)
        features[:, self._columns] = squares - features[:, self._columns] ** 2
        return np.ascontiguousarray(features)

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        return self._moments.gradient(x, w, self._of_moments(x, w, cotangent))

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._moments.gradients(x, w, self._of_moments(x, w, cotangent))

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        return self._moments.kernel(x, y, w, shots, seed)

    def bloch_vectors(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self._moments.bloch_vectors(x, w)

    def cost(self, of: Wanted = "outputs") -> RowCost:
        return self._moments.cost(of)

    def cost_on(self, x: np.ndarray, w: np.ndarray, of: Wanted = "outputs") -> RowCost:
        return self._moments.cost_on(x, w, of)

    def diagnostics(self, x: np.ndarray, w: np.ndarray) -> dict[str, float]:
        return self._moments.diagnostics(x, w)

    def _of_moments(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """The cotangent of the moments, by the chain rule."""
        widened = np.hstack([cotangent, cotangent[:, self._columns]])
        widened[:, self._columns] *= -2 * self._moments.features(x, w)[:, self._columns]
        return np.ascontiguousarray(widened)
