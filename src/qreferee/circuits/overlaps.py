"""Kernels from states that are already in hand."""

import numpy as np


def overlaps(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """|⟨a|b⟩| for each row a of `left` and b of `right`."""
    return np.abs(left.conj() @ right.T)


def sampled(gram: np.ndarray, shots: int | None, seed: int, symmetric: bool) -> np.ndarray:
    """Each entry as the share of `shots` that find the two states equal."""
    if shots is None:
        return gram
    chances = np.clip(np.nan_to_num(gram), 0, 1)
    shares = np.random.default_rng(seed).binomial(shots, chances) / shots
    shares = np.where(np.isnan(gram), np.nan, shares)
    return np.triu(shares) + np.triu(shares, 1).T if symmetric else shares
