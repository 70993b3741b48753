"""How a matched arm's columns are chosen. Quantum and classical arms go through the same code."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qreferee.evaluation.operator import OperatorLimits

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


def _at_random(pool: Pool) -> Selection:
    from qreferee.models.selection import random_columns

    return Selection(random_columns(pool.features.shape[1], pool.width, pool.seed))


def _greedily(pool: Pool) -> Selection:
    from qreferee.models.selection import greedy_columns

    return Selection(greedy_columns(pool.features, pool.targets, pool.width))


SELECTORS: dict[str, Callable[[Pool], Selection]] = {"random": _at_random, "optimised": _greedily}
