"""How a matched arm's columns are chosen. Quantum and classical arms go through the same code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from qreferee.evaluation.operator import OperatorLimits

if TYPE_CHECKING:
    from qreferee.evaluation.operator_weights import Optimum

PolicyName = Literal["fixed", "random", "optimised", "weighted"]


@dataclass(frozen=True)
class Pool:
    """Candidate features and targets on training rows, and how many columns may be kept."""

    features: np.ndarray
    targets: np.ndarray
    width: int
    seed: int
    limits: OperatorLimits | None


@dataclass(frozen=True)
class Selection:
    columns: np.ndarray

    def apply(self, features: np.ndarray) -> np.ndarray:
        return features.take(self.columns, axis=1)


@dataclass(frozen=True)
class Weighting(Selection):
    """A selection whose columns are also weighted.

    `scales` standardise the kept columns and then apply the optimum's weights.
    """

    scales: np.ndarray
    optimum: "Optimum"

    def apply(self, features: np.ndarray) -> np.ndarray:
        return super().apply(features) * self.scales


def _at_random(pool: Pool) -> Selection:
    from qreferee.models.selection import random_columns

    return Selection(random_columns(pool.features.shape[1], pool.width, pool.seed))


def _greedily(pool: Pool) -> Selection:
    from qreferee.models.selection import greedy_columns

    return Selection(greedy_columns(pool.features, pool.targets, pool.width))


def _by_weight(pool: Pool) -> Selection:
    from qreferee.evaluation.operator_weights import OperatorProblem
    from qreferee.models.selection import standardised_moments

    gram, moments = standardised_moments(pool.features, pool.targets)
    unit = np.sqrt(pool.targets.var(axis=0).sum()) or 1.0
    limits = pool.limits or OperatorLimits()
    optimum = OperatorProblem(gram, moments.T / unit, len(pool.targets), pool.width, limits).solve()
    columns = np.argsort(-optimum.weights, kind="stable")[: pool.width]
    weights, spreads = optimum.weights[columns], pool.features.take(columns, axis=1).std(axis=0)
    return Weighting(columns, weights / np.where(weights > 0, spreads, 1), optimum)


SELECTORS: dict[str, Callable[[Pool], Selection]] = {
    "random": _at_random,
    "optimised": _greedily,
    "weighted": _by_weight,
}
