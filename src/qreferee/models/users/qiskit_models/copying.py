"""Copy a user's model with some of the objects within it replaced, however deeply they lie."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from types import CellType, FunctionType
from typing import Any

# Functions from these refer to nothing of the user's.
_LIBRARIES = ("numpy", "scipy", "sklearn", "pandas", "joblib", "qreferee", "qiskit")
_PLAIN = frozenset({bool, int, float, str, type(None)})

Test = Callable[[Any], bool]


def found_in(model: Any, is_wanted: Test) -> list[Any]:
    """The wanted objects within a model, each once. They are not looked into."""
    found, seen, waiting = [], set(), [model]
    while waiting:
        if id(value := waiting.pop()) not in seen:
            seen.add(id(value))
            if is_wanted(value):
                found.append(value)
            else:
                waiting += reversed(_members(value))
    return found


def copy_with(
    model: Any,
    is_wanted: Test,
    replace: Callable[[Any], Any],
    needs_holder: Test = lambda value: False,
    as_holder: Callable[[Any], Any] = lambda estimator: estimator,
) -> Any:
    """A deep copy in which each wanted object has become what `replace` makes of it.

    The innermost estimator around one that `needs_holder` becomes what `as_holder` makes of its
    copy. Functions and methods that refer to a wanted object refer to its replacement.
    """
    copies: dict[int, Any] = {}
    # For each object: whether it holds a wanted one, and whether that still lacks a holder.
    states: dict[int, tuple[bool, bool]] = {}
    finishing: list[Any] = []

    def visit(value: Any) -> tuple[bool, bool]:
        if id(value) in states:
            return states[id(value)]
        if is_wanted(value):
            copies[id(value)] = replace(value)
            return states.setdefault(id(value), (True, needs_holder(value)))
        states[id(value)] = (False, False)
        within = [visit(member) for member in _members(value)]
        holds, is_loose = any(state[0] for state in within), any(state[1] for state in within)
        is_holder = is_loose and hasattr(value, "fit")
        if is_holder or (holds and (inspect.isfunction(value) or inspect.ismethod(value))):
            finishing.append(value)
        states[id(value)] = (holds, is_loose and not is_holder)
        return states[id(value)]

    def is_changed(value: Any) -> bool:
        return id(value) in states and states[id(value)][0]

    visit(model)
    for value in finishing:
        if inspect.ismethod(value):
            copies[id(value)] = getattr(deepcopy(value.__self__, copies), value.__name__)
        elif inspect.isfunction(value):
            copies[id(value)] = _function_with(value, is_changed, copies)
        else:
            copies[id(value)] = as_holder(deepcopy(value, copies))
    return deepcopy(model, copies)


def _members(value: Any) -> list[Any]:
    return [member for member in _all_members(value) if type(member) not in _PLAIN]


def _all_members(value: Any) -> Iterable[Any]:
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, dict):
        return value.values()
    if isinstance(value, partial):
        return value.func, *value.args, *value.keywords.values()
    if inspect.ismethod(value):
        return (value.__self__,)
    if inspect.isfunction(value):
        return () if str(value.__module__).startswith(_LIBRARIES) else _referred_to(value)
    # Nothing can be replaced within an object that copies itself in its own way.
    if inspect.ismodule(value) or isinstance(value, type) or hasattr(type(value), "__deepcopy__"):
        return ()
    return getattr(value, "__dict__", {}).values()


def _referred_to(function: FunctionType) -> Iterator[Any]:
    around = inspect.getclosurevars(function)
    yield from (*around.nonlocals.values(), *around.globals.values())
    yield from function.__defaults__ or ()


def _function_with(function: FunctionType, is_changed: Test, copies: dict[int, Any]) -> Any:
    def new(value: Any) -> Any:
        return deepcopy(value, copies) if is_changed(value) else value

    named = inspect.getclosurevars(function).globals
    copy = FunctionType(
        function.__code__,
        function.__globals__ | {name: new(value) for name, value in named.items()},
        function.__name__,
        tuple(map(new, function.__defaults__ or ())),
        tuple(CellType(new(cell.cell_contents)) for cell in function.__closure__ or ()),
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
