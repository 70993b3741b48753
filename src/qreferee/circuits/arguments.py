"""Decide which argument of a function takes the row, and where the others get their values."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from qreferee.circuits.weights import could_be_weights, drawn
from qreferee.errors import ModelError

ROW_NAMES = ("inputs", "input", "x", "z", "features", "feature", "data", "row", "sample")
WEIGHT_NAMES = (
    "weights", "weight", "w", "params", "param", "parameters", "theta", "thetas", "θ", "phi", "φ",
)  # fmt: skip
_PAIRS = ({"x", "y"}, {"a", "b"}, {"x", "z"}, {"u", "v"}, {"left", "right"})
_MARK_OF_A_PAIR = re.compile(r"_?(\d|prime|[abijp])$|_$")


@dataclass(frozen=True)
class Given:
    """What a user says about a circuit, beside its source. See `Circuit` for each field."""

    n_inputs: int | None = None
    weights: Any = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    weight_shapes: Mapping[str, Any] | None = None
    inputs: Sequence[Any] | None = None
    observables: Any = None
    most_inputs: int | None = None
    seed: int = 0
    input_state: Any = None
    outputs: Any = None
    detectors: Any = None
    noise: Any = None
    bond: int | None = None


@dataclass(frozen=True)
class Binding:
    """The role of each argument. `weights` is by argument, unless `sole` names its one argument."""

    rows: tuple[str, ...]
    fixed: dict[str, Any]
    weights: Any
    sole: str | None
    from_variables: tuple[str, ...]
    weights_drawn: bool

    def keywords(self, rows: Sequence[Any], weights: Any) -> dict[str, Any]:
        named = weights if self.sole is None else {self.sole: weights}
        return self.fixed | named | dict(zip(self.rows, rows, strict=True))


def bind(function: Callable[..., Any], given: Given) -> Binding:
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    names = [parameter.name for parameter in named]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        for name in (*given.arguments, *(given.inputs or ()), *(given.weight_shapes or ())):
            if name not in names:
                raise ModelError(f"The circuit has no argument {name!r}. It has {_listed(names)}.")

    by_argument = isinstance(given.weights, Mapping) and set(given.weights) <= set(names)
    weights = dict(given.weights) if by_argument else {}
    needs_argument = given.weights is not None and not by_argument
    shapes = given.weight_shapes or given.variables.get("weight_shapes")
    shapes = shapes if isinstance(shapes, Mapping) and not needs_argument else {}

    free = [name for name in names if name not in given.arguments and name not in weights]
    required = [p.name for p in named if p.name in free and p.default is p.empty]
    sole = _weight_argument(free, required, given) if needs_argument else None
    free = [name for name in free if name != sole]
    rows = _row_arguments([name for name in free if name not in shapes], required, given)

    fixed, from_variables, absent = dict(given.arguments), [], {}
    for name in (name for name in free if name not in rows):
        if name in (given.weight_shapes or ()) or (name in shapes and name not in given.variables):
            absent[name] = shapes[name]
        elif name in required and name in given.variables:
            value = given.variables[name]
            (weights if sole is None and could_be_weights(value) else fixed)[name] = value
            from_variables.append(name)
        elif name in required:
            raise ModelError(
                f"{_listed(rows)} takes the row, but '{name}' has no value. Give it as `weights`, "
                f"or set `weight_shapes = {{'{name}': shape}}` or `{name} = ...` at the top level "
                "of the circuit's file."
            )
    weights |= drawn(absent, given.seed)
    held = given.weights if needs_argument else weights
    return Binding(rows, fixed, held, sole, tuple(from_variables), bool(absent))


def _weight_argument(free: list[str], required: list[str], given: Given) -> str:
    """The argument for weights that came without a name."""
    free = [name for name in free if name not in (given.inputs or ())]
    if usual := [name for usual in WEIGHT_NAMES for name in free if name.lower() == usual]:
        return usual[0]
    rows = _named_rows(free, given)
    others = [name for name in free if name not in rows]
    others = [name for name in others if name in required] or others
    if len(others) != 1:
        raise ModelError(
            f"It is unclear which argument takes the weights: the circuit has {_listed(free)}. "
            "Give them as {'argument': values}, or name the row's argument with `inputs`."
        )
    return others[0]


def _row_arguments(free: list[str], required: list[str], given: Given) -> tuple[str, ...]:
    if given.n_inputs == 0:
        return ()
    if given.inputs is not None:
        if len(given.inputs) not in (1, 2):
            raise ModelError("`inputs` must name one argument, or the two rows of a kernel.")
        return tuple(given.inputs)
    if rows := _named_rows(free, given):
        return rows
    lacking = [name for name in free if name in required and name not in given.variables]
    for candidates in (lacking, [name for name in free if name not in given.variables], free):
        unlike_weights = [name for name in candidates if name.lower() not in WEIGHT_NAMES]
        if len(rest := unlike_weights or candidates) == 1:
            return (rest[0],)
        if candidates:
            raise ModelError(
                f"It is unclear which argument takes a row of data: {_listed(candidates)} could. "
                "Name it `inputs`, or name the two rows of a kernel `x1` and `x2`."
            )
    raise ModelError("The circuit has no argument left to take a row of data. Add `inputs`.")


def _named_rows(free: list[str], given: Given) -> tuple[str, ...]:
    """The arguments whose names say that they take rows."""
    usual = [name for usual in ROW_NAMES for name in free if name.lower() == usual]
    for place, first in enumerate(free):
        for second in free[place + 1 :]:
            stems = {_MARK_OF_A_PAIR.sub("", name.lower()) for name in (first, second)}
            if len(stems) == 1 and stems <= set(ROW_NAMES):
                return first, second
            alike = len(stems) == 1 and not stems & set(WEIGHT_NAMES)
            lacking = first not in given.variables and second not in given.variables
            no_other_row = set(usual) <= {first, second}
            if lacking and no_other_row and (alike or {first.lower(), second.lower()} in _PAIRS):
                return first, second
    return tuple([name for name in usual if name not in given.variables][:1] or usual[:1])


def _listed(names: Sequence[str]) -> str:
    return " and ".join(f"'{name}'" for name in names) or "none"
