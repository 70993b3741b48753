"""Checks of a scikit-learn style parameter, whose errors name it."""

from math import inf, isfinite
from numbers import Integral, Real
from typing import Any


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def whole_number(name: str, value: Any, low: int = 1, high: float = inf) -> int:
    _check_number(name, value, Integral, low, high)
    return int(value)


def finite_number(name: str, value: Any, low: float = -inf, high: float = inf) -> float:
    _check_number(name, value, Real, low, high)
    return float(value)


def _check_number(name: str, value: Any, kind: Any, low: float, high: float) -> None:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and (kind is Integral or isfinite(value))):
        noun = "a whole number" if kind is Integral else "a finite number"
        bounds = (f" from {low}" if low > -inf else "") + (f" to {high}" if high < inf else "")
        raise ValueError(f"{name} must be {noun}{bounds}; got {value!r}.")
