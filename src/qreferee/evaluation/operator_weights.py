"""Weights a ≥ 0 over a pool of standardised columns Φ, for the kernel K = Φ·diag(a²)·Φᵀ + εI.

They minimise, subject to ‖a‖₁ ≤ A₁ and ‖a‖₂ ≤ A₂,

    min over α of ‖Kα − y‖² / n + λ·αᵀKα,  plus  γ·‖a‖₁ / width,

with y scaled to unit variance. Columns cost alike, so ‖a‖₁ stands in for the count of those read.
The problem is not convex: projected gradient descent from equal weights finds a local optimum.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import brentq

from qreferee.evaluation.operator import OperatorLimits

_MAX_STEPS = 300
# Descent ends once no feasible direction has a slope above this share of the gradient.
TOLERANCE = 1e-2
_MEMORY = 8


@dataclass(frozen=True)
class Optimum:
    """The weights at which the descent ended.

    `stationarity` is the projected gradient's relative length: 0 at a local optimum.
    """

    weights: np.ndarray
    objective: float
    stationarity: float


@dataclass(frozen=True)
class OperatorProblem:
    """The search for weights over one pool of columns.

    `gram` is ΦᵀΦ / n, `moments` Φᵀy / n, (pool, outputs), and ‖y‖² / n is 1.
    """

    gram: np.ndarray
    moments: np.ndarray
    rows: int
    width: int
    limits: OperatorLimits

    def evaluate(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The objective and its gradient, from the primal form on the columns in use."""
        limits, used = self.limits, np.flatnonzero(weights)
        # εI acts as a further ridge penalty, and scales the objective by a constant.
        penalty = limits.penalty + limits.jitter / self.rows
        system = self.gram.take(used, 0).take(used, 1)
        system.flat[:: len(used) + 1] += penalty / weights[used] ** 2
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        solved = cho_solve(factor, self.moments[used], check_finite=False)
        ridge = (1 - np.vdot(solved, self.moments[used])) * limits.penalty / penalty
        price = limits.cost_weight / self.width
        gradient = np.full(len(weights), price)
        gradient[used] -= 2 * limits.penalty * (solved**2).sum(axis=1) / weights[used] ** 3
        return float(ridge + price * weights.sum()), gradient

    def solve(self) -> Optimum:
        """Barzilai–Borwein steps, each cut back until it improves on the worst recent value."""
        radii = self.limits.radii(self.width)
        weights = project(max(radii) * (self.gram.diagonal() > 0), *radii)
        value, gradient = self.evaluate(weights)
        recent, length = [value], 0.0
        for steps in range(_MAX_STEPS + 1):
            stationarity = self._stationarity(weights, gradient)
            if stationarity <= TOLERANCE or steps == _MAX_STEPS:
                break
            # A weight that reaches 0 never returns, so no step may move far.
            longest = 0.5 * np.linalg.norm(weights) / np.linalg.norm(gradient[weights > 0])
            length = min(length, longest) if length > 0 else longest / 2
            move = project(weights - length * gradient, *radii) - weights
            while True:
                value, turned = self.evaluate(weights + move)
                if value <= max(recent[-_MEMORY:]) + 1e-4 * (gradient @ move) + 1e-12:
                    break
                move /= 2
            curvature = move @ (turned - gradient)
            length = move @ move / curvature if curvature > 0 else np.inf
            weights, gradient = weights + move, turned
            recent.append(value)
        return Optimum(weights, value, stationarity)

    def _stationarity(self, weights: np.ndarray, gradient: np.ndarray) -> float:
        # The pull of the fit alone sets the scale, since the price can cancel it at an optimum.
        pull = np.linalg.norm(gradient - self.limits.cost_weight / self.width)
        slope, reach = np.linalg.norm(gradient[weights > 0]), 1e-3 * np.linalg.norm(weights)
        if not reach * slope > 0:
            return 0.0
        moved = project(weights - gradient * (reach / slope), *self.limits.radii(self.width))
        return float(np.linalg.norm(moved - weights) / reach * slope / max(pull, slope))


def project(point: np.ndarray, l1: float, l2: float) -> np.ndarray:
    """The nearest a ≥ 0 with ‖a‖₁ ≤ `l1` and ‖a‖₂ ≤ `l2`: `point` lowered, then shrunk."""

    def lowered(by: float) -> np.ndarray:
        kept = np.maximum(point - by, 0)
        return kept * (l2 / max(float(np.linalg.norm(kept)), l2))

    if (nearest := lowered(0)).sum() <= l1:
        return nearest
    top = point.max()
    return lowered(brentq(lambda by: lowered(by).sum() - l1, 0, top, xtol=1e-15 * top))
