"""A Boltzmann machine p(z) ∝ exp(−θ·f(z)) whose loss is the mean of a target's cost."""

from typing import NamedTuple

import numpy as np

from qreferee.simulators.boltzmann.elimination import Edges, plan_inference
from qreferee.simulators.boltzmann.instances import Target
from qreferee.simulators.boltzmann.passes import infer


class Moments(NamedTuple):
    """Exact properties of p, with one row per parameter vector."""

    energy: np.ndarray
    pstar: np.ndarray
    dominant_index: np.ndarray
    dominant_probability: np.ndarray
    gradient: np.ndarray
    fisher: np.ndarray


class Machine:
    """The features f are the spins, then their products along `edges`.

    The cost of inference is exponential in the treewidth of `edges` alone, whatever the target.
    """

    def __init__(self, target: Target, edges: Edges) -> None:
        self.target = target
        self.coefficients = target.coefficients(edges)
        omitted = tuple(edge for edge in target.edges if edge not in edges)
        self._plan = plan_inference(target.spins, edges, omitted)
        self._cost = target.coefficients(edges + omitted)

    def moments(self, thetas: np.ndarray) -> Moments:
        """Everything about each row of `thetas`, shape (rows, parameters)."""
        return self._infer(thetas, derivative_rows=len(thetas))

    def energies(self, thetas: np.ndarray) -> np.ndarray:
        """The loss alone, for each row of `thetas`."""
        return self._infer(thetas, derivative_rows=0).energy

    def _infer(self, thetas: np.ndarray, derivative_rows: int) -> Moments:
        thetas = np.ascontiguousarray(thetas, dtype=float)
        rows, size = len(thetas), len(self.coefficients)
        if thetas.shape != (rows, size):
            raise ValueError(f"thetas must have shape (rows, {size}), not {thetas.shape}")
        if not np.isfinite(thetas).all():
            raise ValueError("thetas must be finite")
        moments = Moments(
            energy=np.zeros(rows),
            pstar=np.zeros(rows),
            dominant_index=np.zeros(rows, np.int64),
            dominant_probability=np.zeros(rows),
            gradient=np.zeros((derivative_rows, size)),
            fisher=np.zeros((derivative_rows, size, size)),
        )
        infer(self._plan, thetas, self._cost, self.target.ground_index, *moments)
        return moments
