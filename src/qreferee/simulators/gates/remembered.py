"""Computing each distinct row once, where that is slow."""

from collections.abc import Callable

import numpy as np

_MOST_NUMBERS = 2**17


class Remembered:
    """Wraps `features(x, w)`, and keeps its results for recent rows at the latest weights.

    A light cone sees only a few columns, which in a table of categories take few values. A
    projected kernel also asks for its training rows more than once.
    """

    def __init__(self, features: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        self._features = features
        self._recent: tuple[bytes, dict[bytes, np.ndarray]] = b"", {}

    def __call__(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        if not len(x):
            return self._features(x, w)
        weights, known = self._recent
        known = dict(known) if weights == w.tobytes() else {}
        keys = [row.tobytes() for row in x]
        new = {key: place for place, key in enumerate(keys) if key not in known}
        if new:
            known |= zip(new, self._features(x[list(new.values())], w), strict=True)
        out = np.array([known[key] for key in keys])
        fits = len(known) * (16 + x.shape[1] + out.shape[1]) <= _MOST_NUMBERS
        self._recent = w.tobytes(), known if fits else {}
        return out
