"""Train a kernel by its centred alignment with the labels (Cortes et al., arXiv:1203.0550)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

# Each step takes a Gram matrix for each weight, so both are kept few.
ALIGNED_ROWS, ALIGNMENT_STEPS = 96, 10
_NUDGE = 1e-6
# No column's scale moves by more than this factor.
_MOST_STRETCH = 30


def alignment(gram: np.ndarray, targets: np.ndarray) -> float:
    """The cosine between a centred Gram matrix and that of centred targets, (rows, outputs)."""
    means = gram.mean(axis=0)
    spread = np.linalg.norm(gram - means - means[:, None] + means.mean())
    size = spread * np.linalg.norm(targets.T @ targets)
    return float(np.vdot(targets, gram @ targets) / size) if size > 0 else 0.0


def aligned_weights(
    gram_of: Callable[[np.ndarray, np.ndarray], np.ndarray],
    initial: np.ndarray,
    z: np.ndarray,
    y: np.ndarray,
    classifies: bool,
    limit: float | None = None,
) -> np.ndarray:
    """The weights at which `gram_of(rows, weights)` aligns best with `y`, sought from `initial`."""
    # Evenly spaced in the order of the labels, so that each class keeps its share.
    places = np.linspace(0, len(z) - 1, min(len(z), ALIGNED_ROWS)).round().astype(int)
    chosen = np.argsort(y, kind="stable")[places]
    rows, labels = z[chosen], y[chosen]
    targets = 1.0 * (labels[:, None] == np.unique(labels) if classifies else labels[:, None])
    targets -= targets.mean(axis=0)
    return minimize(
        lambda weights: -alignment(gram_of(rows, weights), targets),
        initial,
        method="L-BFGS-B",
        bounds=None if limit is None else [(-limit, limit)] * len(initial),
        options={"maxiter": ALIGNMENT_STEPS, "eps": _NUDGE},
    ).x


@dataclass
class Aligned:
    """A classical kernel with a scale for each column, which is trained by alignment."""

    kernel: Any
    classifies: bool

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        def gram_of(rows: np.ndarray, logarithms: np.ndarray) -> np.ndarray:
            scaled = rows * np.exp(logarithms)
            return self.kernel.fit(scaled).gram(scaled)

        even = np.zeros(z.shape[1])
        found = aligned_weights(gram_of, even, z, y, self.classifies, np.log(_MOST_STRETCH))
        self.scales_ = np.exp(found)
        self.kernel.fit(z * self.scales_)
        return self

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        return self.kernel.gram(a * self.scales_, None if b is None else b * self.scales_)
