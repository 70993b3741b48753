"""The equations of the generated tasks.

Chaos turns a last-digit difference into another series, so the order of draws and of floating-point
operations is part of each definition. Loops use Python's floats, which no compiler reorders.
"""

from itertools import count
from math import sqrt, tanh

import numpy as np

NARMA_BOUND = 10.0
_NARMA_WARM_UP = 1000
_CHANNEL_TAPS = (0.08, -0.12, 1, 0.18, -0.1, 0.091, -0.05, 0.04, 0.03, 0.01)

Pair = tuple[np.ndarray, np.ndarray]
Point = tuple[float, float, float]


def narma(seed: int, length: int, order: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Inputs, targets and the number of draws that were rejected for passing `NARMA_BOUND`.

    Attempt 0 draws from `default_rng(seed)` and attempt k from `default_rng([seed, k])`.
    """
    for attempt in count():
        rng = np.random.default_rng([seed, attempt] if attempt else seed)
        u = rng.uniform(0, 0.5, _NARMA_WARM_UP + length)
        if y := _bounded_narma(u.tolist(), order):
            break
    return u[_NARMA_WARM_UP:], np.array(y[_NARMA_WARM_UP:]), attempt


def _bounded_narma(u: list[float], order: int) -> list[float]:
    """The targets for these inputs, or none at all if one passes the bound."""
    y = [0.0] * order
    for t in range(order - 1, len(u) - 1):
        # Not the built-in sum, which rounds differently from Python 3.12 on.
        recent = 0.0
        for value in y[-order:]:
            recent += value
        following = 0.3 * y[t] + 0.05 * y[t] * recent + 1.5 * u[t - order + 1] * u[t] + 0.1
        if following > NARMA_BOUND:
            return []
        y.append(tanh(following) if order > 10 else following)
    return y


def mackey_glass(seed: int, length: int) -> np.ndarray:
    """Euler steps of 1 with delay 17. The published benchmark starts from v_17 = 0."""
    v = [*(1.2 + 0.01 * np.random.default_rng(seed).standard_normal(17)).tolist(), 0.0]
    for t in range(17, 1016 + length):
        v.append(v[t] + (0.2 * v[t - 17] / (1 + v[t - 17] ** 10) - 0.1 * v[t]))
    return np.array(v[1017:])


def lorenz(seed: int, length: int) -> np.ndarray:
    """The first coordinate of Lorenz-63, by classical Runge–Kutta steps of 0.02."""
    step = 0.02

    def slope(point: Point) -> Point:
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    def moved(point: Point, by: Point, time: float) -> Point:
        return point[0] + time * by[0], point[1] + time * by[1], point[2] + time * by[2]

    point = tuple((1 + 0.01 * np.random.default_rng(seed).standard_normal(3)).tolist())
    values = []
    for _ in range(2000 + length):
        first = slope(point)
        second = slope(moved(point, first, step / 2))
        third = slope(moved(point, second, step / 2))
        fourth = slope(moved(point, third, step))
        point = moved(point, moved(moved(moved(first, second, 2), third, 2), fourth, 1), step / 6)
        values.append(point[0])
    return np.array(values[2000:])


def henon(seed: int, length: int) -> np.ndarray:
    v, w = 0.1 + 0.01 * np.random.default_rng(seed).standard_normal(), 0.1
    values = []
    for _ in range(1000 + length):
        v, w = 1 - (1.4 * v) * v + w, 0.3 * v
        values.append(v)
    return np.array(values[1000:])


def channel(seed: int, length: int) -> Pair:
    """What a nonlinear channel with echoes delivers at 32 dB, and the symbols that were sent."""
    rng, size = np.random.default_rng(seed), length + 210
    symbols = rng.choice([-3.0, -1.0, 1.0, 3.0], size)
    q = np.zeros(size)
    for lag, tap in enumerate(_CHANNEL_TAPS, start=-2):
        q += tap * symbols.take(np.arange(size) - lag, mode="clip")
    u = q + 0.036 * q * q - 0.011 * q * q * q
    u += rng.normal(0, sqrt(np.mean(u * u) / 10**3.2), size)
    return u[200:-10], symbols[200:-10]


def parity(seed: int, length: int) -> Pair:
    """Random signs u_t, and y_t = u_{t−3}·u_{t−4}·u_{t−5}."""
    bits = np.random.default_rng(seed).choice([-1.0, 1.0], length + 6)
    return bits[6:], bits[3:-3] * bits[2:-4] * bits[1:-5]
