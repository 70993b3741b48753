"""Affine maps of bit strings, which is what any run of NOTs, CNOTs and SWAPs amounts to."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np


def mask_of(bits: Iterable[int]) -> int:
    return sum(1 << bit for bit in bits)


def bits_of(mask: int) -> Iterator[int]:
    return (bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def low_bits(n_bits: int) -> int:
    """Tables over indices are kept in two parts, and this many bits belong to the first."""
    return n_bits if n_bits <= 6 else max(4, (n_bits + 1) // 2)


class Affine(NamedTuple):
    """x → `offset` XOR the `columns[j]` for which bit j of x is set."""

    columns: tuple[int, ...]
    offset: int = 0

    @classmethod
    def identity(cls, n_bits: int) -> "Affine":
        return cls(tuple(1 << bit for bit in range(n_bits)))

    @classmethod
    def placing(cls, bits: Sequence[int]) -> "Affine":
        """The map that takes bit j to `bits[j]`."""
        return cls(tuple(1 << bit for bit in bits))

    @classmethod
    def picking(cls, bits: Sequence[int], n_bits: int) -> "Affine":
        """The map that takes `bits[j]` to bit j, and drops the others."""
        return cls(tuple(1 << bits.index(bit) if bit in bits else 0 for bit in range(n_bits)))

    def linear(self, index: int) -> int:
        image = 0
        for bit in bits_of(index):
            image ^= self.columns[bit]
        return image

    def then(self, local: "Affine", bits: Sequence[int]) -> "Affine":
        """This map, and then a smaller one on the given bits."""
        touched, placing = mask_of(bits), Affine.placing(bits)

        def moved(index: int) -> int:
            if not index & touched:
                return index
            picked = sum((index >> bit & 1) << place for place, bit in enumerate(bits))
            return index & ~touched | placing.linear(local.linear(picked))

        offset = moved(self.offset) ^ placing.linear(local.offset)
        return Affine(tuple(map(moved, self.columns)), offset)

    def parity_before(self, mask: int) -> tuple[int, int]:
        """The parity of these bits of an image, as that of a mask of the original, and a sign."""
        odd = (bit for bit, column in enumerate(self.columns) if (column & mask).bit_count() % 2)
        return mask_of(odd), (-1) ** (self.offset & mask).bit_count()

    def inverse(self) -> "Affine":
        """By Gauss–Jordan elimination on pairs of an image and its original."""
        pairs = [(column, 1 << bit) for bit, column in enumerate(self.columns)]
        for bit in range(len(pairs)):
            found = next(place for place in range(bit, len(pairs)) if pairs[place][0] >> bit & 1)
            image, original = pivot = pairs[found]
            pairs[found] = pairs[bit]
            pairs = [(a ^ image, b ^ original) if a >> bit & 1 else (a, b) for a, b in pairs]
            pairs[bit] = pivot
        back = Affine(tuple(original for _, original in pairs))
        return back._replace(offset=back.linear(self.offset))

    def images(self) -> np.ndarray:
        """The image of every index, in order."""
        images = np.array([self.offset])
        for column in self.columns:
            images = np.concatenate([images, images ^ column])
        return images

    def tables(self) -> tuple[int, int, np.ndarray]:
        """The interpreter's form: how many lows, how many highs, and both tables."""
        split = low_bits(len(self.columns))
        lows = Affine(self.columns[:split]).images()
        highs = Affine(self.columns[split:], self.offset).images()
        return len(lows), len(highs), np.concatenate([lows, highs])
