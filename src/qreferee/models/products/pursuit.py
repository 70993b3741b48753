"""Choose a few products that explain a target, without listing them all.

A pool starts from the circuit's candidates, likely parities and the best short products. Forward
selection picks from it. The pool is then renewed with what lies one factor away from those picked.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb, inf, log

import numpy as np

from qreferee.models.products.factors import Product, multiplied
from qreferee.models.products.parities import likely_parities

MOST_TERMS = 96
_MOST_ROWS = 2000
_ROUNDS = 4
_MOST_PARENTS = 160
_LEAST_NEWCOMERS = 24
# Below this share of its square, what is left of a column is rounding error.
_ROUNDING = 1e-9


def pursue(
    values: np.ndarray,
    z: np.ndarray,
    y: np.ndarray,
    classifies: bool,
    terms: int,
    strictness: float,
    candidates: Sequence[Product] = (),
) -> list[Product]:
    """From 1 to `terms` products of the factors' `values` on the rows `z`, the best first.

    At a `strictness` of 1, a product must explain more than the best of its degree would by luck.
    """
    kept = slice(None, None, -(-len(z) // _MOST_ROWS))
    values, z, targets = values[:, kept], z[kept], _centred_targets(y[kept], classifies)
    search = _Search(values, targets, min(terms, MOST_TERMS, len(z) // 2), strictness, candidates)
    starts = [*candidates, *_as_products(likely_parities(z, targets), values, z)]
    pool = starts + search.newcomers(_short_products(values, targets), targets)
    chosen: list[Product] = []
    best = -inf
    for _ in range(_ROUNDS):
        picked, residual, merit = search.select(list(dict.fromkeys(pool)))
        if merit <= best + 1:
            break
        chosen, best = picked, merit
        shorter = [each[:at] + each[at + 1 :] for each in chosen for at in range(len(each))]
        parents = list(dict.fromkeys([(), *chosen, *shorter]))[:_MOST_PARENTS]
        pool = chosen + starts + search.newcomers(parents, residual)
    return chosen


def _centred_targets(y: np.ndarray, classifies: bool) -> np.ndarray:
    """(rows, columns) of mean 0 and spread 1: one for a number or two classes."""
    targets = y[:, None].astype(float)
    if classifies and len(classes := np.unique(y)) > 2:
        targets = (targets == classes).astype(float)
    spread = targets.std(axis=0)
    return (targets - targets.mean(axis=0)) / np.where(spread > 0, spread, 1)


def _as_products(sets: list[tuple[int, ...]], values: np.ndarray, z: np.ndarray) -> list[Product]:
    """Each set of inputs, as a product of the factors that best follow their signs."""
    sizes = np.linalg.norm(values, axis=1, keepdims=True)
    following = np.abs(values @ np.sign(z - z.mean(axis=0))) / np.where(sizes > 0, sizes, 1)
    factor_of = following.argmax(axis=0).tolist()
    return [tuple(sorted(factor_of[index] for index in inputs)) for inputs in sets]


def _short_products(values: np.ndarray, targets: np.ndarray) -> list[Product]:
    """Every product up to the degree that can be afforded, or else the most promising factors."""
    if len(values) >= _MOST_PARENTS:
        order = np.argsort(-np.square(values @ targets).sum(axis=1), kind="stable")
        return [(), *((factor,) for factor in order[:_MOST_PARENTS].tolist())]
    degrees = (d for d in range(3) if comb(len(values) + d, d) <= _MOST_PARENTS)
    return [each for d in degrees for each in combinations_with_replacement(range(len(values)), d)]


class _Search:
    """Products are ranked by how far they raise twice the log-likelihood, less a price."""

    def __init__(
        self,
        values: np.ndarray,
        targets: np.ndarray,
        terms: int,
        strictness: float,
        candidates: Sequence[Product],
    ) -> None:
        self._values, self._squares, self._targets = values, values**2, targets
        self._terms, self._strictness, self._candidates = max(1, terms), strictness, {*candidates}

    def _prices(self, rivals: list[int]) -> np.ndarray:
        """What the luckiest of that many useless products would gain, for each count."""
        chance = 2 * np.array([log(count) for count in rivals]) + 2 * self._targets.shape[1]
        return self._strictness * chance

    def _of_degree(self, degree: int) -> int:
        return comb(len(self._values) + degree - 1, degree)

    def newcomers(self, parents: list[Product], residual: np.ndarray) -> list[Product]:
        """Of every parent times every factor, those that best follow the residual."""
        rows, columns = len(residual), multiplied(self._values, parents)
        explained = sum(((columns * each) @ self._values.T) ** 2 for each in residual.T)
        squares = columns**2 @ self._squares.T
        spreads = squares - (columns @ self._values.T) ** 2 / rows
        gains = explained / np.where(spreads > _ROUNDING * squares, spreads, inf)
        gains /= np.mean(residual**2) or 1
        gains -= self._prices([self._of_degree(len(parent) + 1) for parent in parents])[:, None]
        # A product has a parent for each of its factors, so it may come several times.
        count = _LEAST_NEWCOMERS + 2 * self._terms
        best = np.argsort(-gains.ravel(), kind="stable")[: 3 * count].tolist()
        pairs = (divmod(place, len(self._values)) for place in best)
        found = dict.fromkeys(tuple(sorted((*parents[at], factor))) for at, factor in pairs)
        return list(found)[:count]

    def select(self, pool: list[Product]) -> tuple[list[Product], np.ndarray, float]:
        """Orthogonal least squares: the products picked, the residual, and their merit."""
        columns = multiplied(self._values, pool)
        floor = _ROUNDING * np.einsum("ij,ij->i", columns, columns)
        columns -= columns.mean(axis=1, keepdims=True)
        left = np.einsum("ij,ij->i", columns, columns)
        prices = self._prices(
            [
                len(self._candidates) if each in self._candidates else self._of_degree(len(each))
                for each in pool
            ]
        )
        # Row k holds each column's part along the kth picked, once that is made orthogonal.
        parts, along = np.zeros((self._terms, len(pool))), columns @ self._targets
        reach = np.zeros((self._terms, self._targets.shape[1]))
        error = total = float(self._targets.size)
        picked: list[int] = []
        merit = 0.0
        for step in range(self._terms):
            explained = np.einsum("ij,ij->i", along, along) / np.where(left > floor, left, inf)
            gains = -total * np.log(np.maximum(1 - explained / error, _ROUNDING)) - prices
            best = int(gains.argmax())
            if picked and (gains[best] <= 0 or error < _ROUNDING * total):
                break
            if left[best] <= floor[best]:
                return [pool[best]], self._targets, 0.0
            length = np.sqrt(left[best])
            parts[step] = (columns @ columns[best] - parts[:step, best] @ parts[:step]) / length
            reach[step] = along[best] / length
            along -= parts[step, :, None] * reach[step]
            left -= parts[step] ** 2
            picked.append(best)
            error, merit = max(error - explained[best], _ROUNDING), merit + gains[best]
        weights = np.linalg.solve(np.triu(parts[: len(picked), picked]), reach[: len(picked)])
        return [pool[at] for at in picked], self._targets - columns[picked].T @ weights, merit
