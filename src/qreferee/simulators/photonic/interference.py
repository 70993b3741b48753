"""The chances of output states, for photons that are alike in full, in part or not at all.

As in Perceval, each photon is in the shared internal state with chance √V, and otherwise in one of
its own. The chance of the state S is then a sum over the ways σ to exchange photons,

    P(S) = Σ_σ weight(σ) · Re perm M_σ[S, :] / S!        M_σ[i, j] = C[i, j] · conj C[i, σ(j)]

Identical photons need no sum, since it comes to |perm C[S, :]|². Distinguishable ones leave only
the term that exchanges none.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import permutations
from math import comb, factorial, prod, sqrt

import numpy as np

from qreferee.simulators.photonic.batches import permanents, permanents_back
from qreferee.simulators.photonic.permanents import Expansion


class Interference:
    """Photons from the modes in `sources`. Its `chances` are yet to be divided by S!."""

    def __init__(self, sources: Sequence[int], indistinguishability: float) -> None:
        self._sources, self._shared = list(sources), sqrt(indistinguishability)
        self._crowds = Counter(sources)
        self._are_identical = indistinguishability == 1 or len(sources) == 1
        self.crowding = prod(map(factorial, self._crowds.values()))
        is_partial = not self._are_identical and indistinguishability > 0
        self.n_terms = (factorial(len(sources)) + 1) // 2 if is_partial else 1

    def chances(self, plan: Expansion, columns: np.ndarray) -> np.ndarray:
        if self._are_identical:
            squares = permanents(plan, columns, squared=True)
            return squares if self.crowding == 1 else squares / self.crowding
        total = np.zeros((len(columns), plan.patterns))
        for order, weight in self._exchanges:
            total += weight * permanents(plan, columns * columns[:, order].conj(), squared=False)
        return np.maximum(total, 0, out=total)

    def pull_back(self, plan: Expansion, columns: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        """The derivatives of sum(cotangent × chances) by the columns."""
        if self._are_identical:
            return permanents_back(plan, columns, True, cotangent) / self.crowding
        total = np.zeros_like(columns)
        for order, weight in self._exchanges:
            partners = columns[:, order]
            pull = weight * permanents_back(plan, columns * partners.conj(), False, cotangent)
            total += pull * partners
            total[:, order] += pull.conj() * columns
        return total

    @cached_property
    def _exchanges(self) -> list[tuple[list[int], float]]:
        return list(self._weighted_exchanges())

    def _weighted_exchanges(self) -> Iterator[tuple[list[int], float]]:
        """An exchange and its inverse have the same real part, so one stands for both."""
        photons = range(len(self._sources))
        for order in permutations(photons) if self._shared else [tuple(photons)]:
            inverse = tuple(sorted(photons, key=order.__getitem__))
            if order <= inverse:
                moved = Counter(self._sources[j] for j in photons if order[j] != j)
                weight = prod(self._weight(n, moved[mode]) for mode, n in self._crowds.items())
                yield list(order), weight * (1 if order == inverse else 2)

    def _weight(self, photons: int, moved: int) -> float:
        """Of one input mode. The moved photons are among its k shared ones, whose norm is k!."""
        x = self._shared
        return sum(
            comb(photons - moved, k - moved) * x**k * (1 - x) ** (photons - k) / factorial(k)
            for k in range(moved, photons + 1)
        )
