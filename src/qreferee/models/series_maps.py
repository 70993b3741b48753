"""Feature maps for series. Time is the first axis, and no row depends on a later one.

Each takes (steps, columns), or one column as (steps,), and returns (steps, features).
"""

from functools import lru_cache
from math import comb, pi, sqrt

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

MAX_VALUES = 1_000_000_000  # in any one array: 8 GB
MAX_UNITS = 10_000
_SPARSE_FROM = 0.85  # the share of zeros from which a sparse product is the faster one
_FEW_UNITS = 100  # below this, dense methods win


def windows(z: ArrayLike, width: int) -> np.ndarray:
    """Row t holds z_{t−width+1}, …, z_t, oldest first, with zeros before the series starts.

    >>> windows([1, 2, 3], 2).tolist()
    [[0.0, 1.0], [1.0, 2.0], [2.0, 3.0]]
    """
    rows = _as_rows(z)
    channels = rows.shape[1]
    _check_size("width", width, rows.size * width)
    flat = np.concatenate([np.zeros((width - 1) * channels), rows.ravel()])
    return sliding_window_view(flat, width * channels)[::channels].copy()


def leaky_average(x: ArrayLike, rate: float, start: ArrayLike = 0.0) -> np.ndarray:
    """s_t = (1 − rate)·s_{t−1} + rate·x_t, from s_{−1} = `start`, one value or one per column."""
    from scipy.signal import lfilter

    _check_rate("rate", rate)
    rows = _as_rows(x)
    carried = (1 - rate) * np.full((1, rows.shape[1]), start, dtype=float)
    return lfilter([rate], [1, rate - 1], rows, axis=0, zi=carried)[0]


def monomial_count(columns: int, degree: int) -> int:
    return comb(columns + degree, degree) - 1


def monomials(x: ArrayLike, degree: int) -> np.ndarray:
    """Every product of 1 to `degree` of a row's values, lowest degree first."""
    from sklearn.preprocessing import PolynomialFeatures

    rows = _as_rows(x)
    _check_size("degree", degree, len(rows) * monomial_count(rows.shape[1], max(degree, 0)))
    # Columns are filled one by one, which is several times faster in column order.
    return PolynomialFeatures(degree, include_bias=False, order="F").fit_transform(rows)


def fourier_features(x: ArrayLike, size: int, gamma: float, seed: int) -> np.ndarray:
    """√(2/size)·cos(x_t Ω + b), whose inner products approach exp(−gamma·‖x − x′‖²)."""
    rows = _as_rows(x)
    _check_size("size", size, max(rows.shape) * size)
    if not gamma > 0:
        raise ValueError(f"gamma must be above 0, not {gamma}")
    rng = np.random.default_rng(seed)
    angles = rows @ rng.normal(0, sqrt(2 * gamma), (rows.shape[1], size))
    angles += rng.uniform(0, 2 * pi, size)
    np.cos(angles, out=angles)
    angles *= sqrt(2 / size)
    return angles


class EchoStateNetwork:
    """x_t = (1 − leak)·x_{t−1} + leak·tanh(W_in (1, z_t) + W x_{t−1}), from x = 0.

    `input_weights` is W_in, uniform within ±`input_scaling`. `weights` is W, uniform with about
    the share `sparsity` of its entries zeroed, then scaled to `spectral_radius`. The features are
    the states alone: the stage that all arms share appends the inputs.
    """

    def __init__(
        self,
        units: int,
        *,
        channels: int = 1,
        leak: float = 1.0,
        spectral_radius: float = 0.9,
        input_scaling: float = 1.0,
        sparsity: float = 0.0,
        seed: int = 0,
    ) -> None:
        from scipy.sparse import csr_array

        if not 1 <= units <= MAX_UNITS:
            raise ValueError(f"units must be from 1 to {MAX_UNITS:,}, not {units}")
        if not 0 <= sparsity < 1:
            raise ValueError(f"sparsity must be at least 0 and below 1, not {sparsity}")
        if not spectral_radius >= 0:
            raise ValueError(f"spectral_radius must be at least 0, not {spectral_radius}")
        _check_rate("leak", leak)
        input_weights, weights, radius = _draw_network(units, channels, sparsity, seed)
        self.leak = leak
        self.input_weights = input_scaling * input_weights
        # A tiny sparse network can lack a cycle, and then no factor gives it a radius.
        self.weights = weights * (spectral_radius / (radius or 1.0))
        sparse = sparsity >= _SPARSE_FROM and units > _FEW_UNITS
        self._recurrence = csr_array(self.weights) if sparse else self.weights

    def transform(self, z: ArrayLike) -> np.ndarray:
        rows, (units, inputs) = _as_rows(z), self.input_weights.shape
        if rows.shape[1] != inputs - 1:
            raise ValueError(f"the network takes {inputs - 1} channels, not {rows.shape[1]}")
        _check_size("units", units, len(rows) * units)
        states = rows @ self.input_weights[:, 1:].T
        states += self.input_weights[:, 0]
        previous = np.zeros(units)
        for state in states:
            state += self._recurrence @ previous
            np.tanh(state, out=state)
            state *= self.leak
            state += (1 - self.leak) * previous
            previous = state
        return states


def largest_modulus(matrix: np.ndarray) -> float:
    """The spectral radius of a random matrix, without all of its eigenvalues if it is large."""
    from scipy.sparse.linalg import eigs

    size = len(matrix)
    if size < _FEW_UNITS or np.count_nonzero(matrix) < 4 * size:
        return float(np.abs(np.linalg.eigvals(matrix)).max())
    # Eigenvalues crowd the rim of a disc. The fourth power spreads them, and asking for several
    # keeps Arnoldi's method from settling on a runner-up.
    square = matrix @ matrix
    values = eigs(
        square @ square, 6, v0=np.ones(size), ncv=36, tol=1e-12, return_eigenvectors=False
    )
    return float(np.abs(values).max() ** 0.25)


@lru_cache(maxsize=4)
def _draw_network(
    units: int, channels: int, sparsity: float, seed: int
) -> tuple[np.ndarray, np.ndarray, float]:
    rng = np.random.default_rng(seed)
    input_weights = rng.uniform(-1, 1, (units, 1 + channels))
    weights = rng.uniform(-1, 1, (units, units))
    if sparsity > 0:
        weights *= rng.random((units, units)) >= sparsity
    return input_weights, weights, largest_modulus(weights)


def _as_rows(values: ArrayLike) -> np.ndarray:
    rows = np.asarray(values, dtype=float)
    if rows.ndim not in (1, 2) or not rows.size:
        raise ValueError(f"a series must be (steps, columns) and not empty, not {rows.shape}")
    if not np.isfinite(rows).all():
        raise ValueError("a series must hold finite numbers")
    return rows.reshape(len(rows), -1)


def _check_rate(name: str, rate: float) -> None:
    if not 0 < rate <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1, not {rate}")


def _check_size(name: str, setting: int, values: int) -> None:
    if setting < 1:
        raise ValueError(f"{name} must be at least 1, not {setting}")
    if values > MAX_VALUES:
        raise ValueError(f"{name} {setting} makes {values:,} values; the limit is {MAX_VALUES:,}")
