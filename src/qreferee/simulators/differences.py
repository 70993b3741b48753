"""Gradients by central differences, for circuits that have no adjoint pass."""

from collections.abc import Callable

import numpy as np

# With the five-point formula, this step leaves an error of about 1e-11.
_STEP = 1e-3
_STENCIL = ((-2, 1 / 12), (-1, -2 / 3), (1, 2 / 3), (2, -1 / 12))

Features = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _slopes(function: Callable[[np.ndarray], np.ndarray], at: np.ndarray) -> np.ndarray:
    """The slope of a function with a value for each row, along each place on the last axis."""
    slopes = []
    for step in _STEP * np.eye(at.shape[-1]):
        slopes.append(sum(share * function(at + count * step) for count, share in _STENCIL))
    return np.array(slopes) / _STEP


def by_weights(
    features: Features, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
) -> np.ndarray:
    return _slopes(lambda moved: np.sum(features(x, moved) * cotangent), w)


def by_inputs(
    features: Features, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
) -> np.ndarray:
    slopes = _slopes(lambda moved: np.sum(features(moved, w) * cotangent, axis=1), x)
    return np.ascontiguousarray(slopes.T).reshape(x.shape)
