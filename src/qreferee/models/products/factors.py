"""The functions of a row that products are made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from qreferee.errors import ModelError
from qreferee.models.products.formulas import evaluated

# The numbers of its factors, in rising order. A factor may be repeated.
Product = tuple[int, ...]


@dataclass
class Factors:
    """The cosine and the sine of each angle in turn, and then any plain values.

    With `waves`, the angles are the formulas `angles`, or else the inputs. The plain values are
    the `inputs` themselves, or the row at `unit_length`, whose length also counts `padding`.
    """

    row_scale: float = 1.0
    waves: bool = False
    angles: Sequence[str] = ()
    subformulas: Sequence[str] = ()
    inputs: bool = False
    unit_length: bool = False
    padding: float = 0.0

    def fit(self, z: np.ndarray) -> Self:
        self._range = z.min(axis=0), z.max(axis=0)
        sizes = np.sqrt(np.mean(self._plain(z) ** 2, axis=1, keepdims=True))
        self._units = np.where(sizes > 0, sizes, 1)
        return self

    def _plain(self, z: np.ndarray) -> np.ndarray:
        if self.unit_length:
            lengths = np.hypot(np.linalg.norm(z, axis=1), self.padding / self.row_scale)
            return z.T / np.where(lengths > 0, lengths, 1)
        # A product of several values beyond the training rows' range would be wild.
        return z.clip(*self._range).T if self.inputs else np.empty((0, len(z)))

    def arguments(self, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The angles and the plain values, each of shape (count, rows)."""
        scaled = self.row_scale * z
        angles = evaluated(self.angles, self.subformulas, scaled) if self.angles else scaled.T
        return angles if self.waves else angles[:0], self._plain(z) / self._units

    def values(self, z: np.ndarray) -> np.ndarray:
        """(factors, rows)."""
        angles, plain = self.arguments(z)
        values = np.empty((2 * len(angles) + len(plain), len(z)))
        waves, values[2 * len(angles) :] = values[: 2 * len(angles)], plain
        waves[0::2], waves[1::2] = np.cos(angles), np.sin(angles)
        return values


def product_of(spelling: str) -> Product:
    """A candidate as a protocol spells it: "c0 s2" is the cosine of angle 0 times the sine of 2."""
    return tuple(sorted(2 * int(word[1:]) + (word[0] == "s") for word in spelling.split()))


def spelling_of(product: Product) -> str:
    return " ".join(f"{'cs'[factor % 2]}{factor // 2}" for factor in product)


def multiplied(values: np.ndarray, products: Sequence[Product]) -> np.ndarray:
    """Each product of the factors' `values`, (products, rows)."""
    degree = max(1, *map(len, products))
    places = np.array([product + (-1,) * (degree - len(product)) for product in products]).T
    if places.max() >= len(values):
        raise ModelError(f"its 'candidates' name angle {places.max() // 2}, which it lacks.")
    padded = np.vstack([values, np.ones(values.shape[1])])
    found = padded[places[0]]
    for place in places[1:]:
        found *= padded[place]
    return found
