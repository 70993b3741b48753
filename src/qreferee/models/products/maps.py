"""Chosen products as features, and as a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Self

import numpy as np

from qreferee.models.products.factors import Factors, Product, multiplied
from qreferee.models.products.pursuit import pursue


@dataclass
class ProductMap:
    """`width` products of the factors, chosen on the rows that it is fitted to.

    If there is room for all the circuit's `candidates`, it keeps them all, and so can say whatever
    they add up to. If fewer products are worth having than `width`, the columns repeat.
    """

    factors: Factors
    width: int
    classifies: bool
    strictness: float
    candidates: Sequence[Product] = ()

    def pursued(self, z: np.ndarray, y: np.ndarray) -> list[Product]:
        """Fit the factors, and give the products that are worth having, the best first."""
        values = self.factors.fit(z).values(z)
        return pursue(values, z, y, self.classifies, self.width, self.strictness, self.candidates)

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        kept = self.candidates if len(self.candidates) <= self.width else ()
        self.products_ = list(dict.fromkeys([*kept, *self.pursued(z, y)]))[: self.width]
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        products = list(islice(cycle(self.products_), self.width))
        return multiplied(self.factors.values(z), products).T


@dataclass
class ChosenProducts:
    """The kernel whose features are the chosen products, each standardised."""

    chooser: ProductMap

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self.products_ = self.chooser.pursued(z, y)
        columns = self._columns(z)
        self._centre, spread = columns.mean(axis=0), columns.std(axis=0)
        self._spread = np.where(spread > 1e-10 * np.abs(self._centre), spread, np.inf)
        return self

    def _columns(self, z: np.ndarray) -> np.ndarray:
        return multiplied(self.chooser.factors.values(z), self.products_).T

    def _features(self, z: np.ndarray) -> np.ndarray:
        return (self._columns(z) - self._centre) / self._spread

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        left = self._features(a)
        return left @ (left if b is None else self._features(b)).T / len(self.products_)


@dataclass
class SquaredCosine:
    """The kernel whose features are all products of two values of a row at unit length.

    It is the fidelity of two rows that are encoded as amplitudes, with `padding` as one more.
    """

    row_scale: float
    padding: float

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def _directions(self, z: np.ndarray) -> np.ndarray:
        rows = np.column_stack([self.row_scale * z, np.full(len(z), self.padding)])
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return rows / np.where(lengths > 0, lengths, 1)

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        return (self._directions(a) @ self._directions(a if b is None else b).T) ** 2
