"""Decide which parameters of a Qiskit circuit are inputs, and which are weights."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qreferee.circuits.arguments import ROW_NAMES, WEIGHT_NAMES, Given
from qreferee.circuits.symbols import plain
from qreferee.circuits.weights import drawn
from qreferee.errors import ModelError

# x[10], x10 and x_10, and _x_10_, which is how Qiskit writes x[10] in OpenQASM 3.
_NUMBERED = re.compile(r"_*(.*?)[\[_]*(\d*)[\]_]*")


@dataclass(frozen=True)
class Roles:
    """The parameters in the order of the row and of the flat weights, and those that are fixed."""

    inputs: list[Any]
    trained: list[Any]
    weights: Any
    fixed: dict[Any, float]
    weights_drawn: bool


def family_of(parameter: Any) -> str:
    """A parameter's name without its number."""
    return _split(parameter.name)[0]


def _split(name: str) -> tuple[str, int]:
    match = _NUMBERED.fullmatch(name)
    return (match[1], int(match[2] or -1)) if match else (name, -1)


def assign_roles(parameters: Sequence[Any], declared: list[str], given: Given) -> Roles:
    ordered = _ordered(parameters, declared)
    fixed = dict(_by_parameter(given.arguments, ordered))
    free = [parameter for parameter in ordered if parameter not in fixed]
    named = dict(_by_parameter(given.weights, free)) if isinstance(given.weights, Mapping) else None
    free = [parameter for parameter in free if parameter not in (named or ())]

    if given.inputs is not None:
        inputs = [parameter for name in given.inputs for parameter in _named(name, free)]
    else:
        inputs = free if named is not None else _likely_inputs(free, given)
    if given.n_inputs not in (None, len(inputs)):
        raise ModelError(
            f"n_inputs is {given.n_inputs}, but the circuit has {len(inputs)} inputs"
            f"{_families(inputs, ' in ')}. Name the parameters that take the row with `inputs`."
        )
    taken = set(inputs)
    rest = [parameter for parameter in free if parameter not in taken]
    if named is not None:
        if rest:
            raise ModelError(f"`weights` gives no values for {_families(rest)}.")
        return Roles(inputs, list(named), given.weights, fixed, False)
    if given.weights is None:
        weights = drawn({"all": (len(rest),)}, given.seed)["all"]
        return Roles(inputs, rest, weights, fixed, bool(rest))
    if (count := plain(given.weights).size) != len(rest):
        raise ModelError(
            f"`weights` has {count} values, but the circuit has {len(rest)} weights"
            f"{_families(rest, ' in ')}."
        )
    return Roles(inputs, rest, given.weights, fixed, False)


def _ordered(parameters: Sequence[Any], declared: list[str]) -> list[Any]:
    """Families as declared, or else as Qiskit lists them, and each one's members by number."""
    places: dict[str, int] = {}
    for name in (*declared, *(parameter.name for parameter in parameters)):
        places.setdefault(_split(name)[0], len(places))
    return sorted(parameters, key=lambda p: (places[family_of(p)], _split(p.name)[1]))


def _named(name: Any, parameters: list[Any]) -> list[Any]:
    """The parameters meant by a Parameter, a ParameterVector, or the name of either."""
    text = getattr(name, "name", name)
    found = [parameter for parameter in parameters if parameter.name == text] or [
        parameter
        for parameter in parameters
        if text in (family_of(parameter), parameter.name.partition("[")[0])
    ]
    if not found:
        raise ModelError(
            f"The circuit has no free parameter {text!r}. It has {_families(parameters) or 'none'}."
        )
    return found


def _by_parameter(values: Mapping[Any, Any], parameters: list[Any]) -> Iterator[tuple[Any, float]]:
    for name, value in values.items():
        named, numbers = _named(name, parameters), np.ravel(plain(value))
        if len(named) != len(numbers):
            raise ModelError(f"'{name}' needs {len(named)} values, but has {len(numbers)}.")
        yield from zip(named, numbers.tolist(), strict=True)


def _likely_inputs(free: list[Any], given: Given) -> list[Any]:
    """Qiskit's feature maps call their parameters x, and its ansatzes call theirs θ."""
    families: dict[str, list[Any]] = {}
    for parameter in free:
        families.setdefault(family_of(parameter), []).append(parameter)
    count = given.n_inputs
    if count is None and given.weights is not None:
        count = len(free) - plain(given.weights).size
    row_like = [families[name] for usual in ROW_NAMES for name in families if name.lower() == usual]
    others = [parameter for parameter in free if family_of(parameter).lower() not in WEIGHT_NAMES]
    # A table may have as many columns as the inputs and an ansatz's weights together.
    has_ansatz = bool(row_like) and len(others) < len(free)
    if count == 0 or not free or (count == len(free) and not has_ansatz):
        return free if count else []
    guesses = [others] if others and len(others) < len(free) else []
    if len(families) == 1:
        guesses.append(free)
    fitting = [members for members in families.values() if len(members) == count]
    candidates = row_like[:1] + guesses + (fitting if len(fitting) == 1 else [])
    if not candidates:
        raise ModelError(
            f"It is unclear which parameters take the row: the circuit has {_families(free)}. "
            "Call them x, or name them with `inputs`."
        )
    if row_like and len(row_like[0]) != count and len(others) != count:
        return row_like[0]
    return next((members for members in candidates if len(members) == count), candidates[0])


def _families(parameters: list[Any], before: str = "") -> str:
    names = [f"'{name}'" for name in dict.fromkeys(map(family_of, parameters))]
    return before + " and ".join(names) if names else ""
