"""Copy a user's model with some of the objects within it replaced, however deeply they lie."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from functools import partial
from types import CellType, FunctionType, MethodType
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


def copy_with(model: Any, is_wanted: Test, replace: Callable[[Any], Any]) -> Any:
    """A deep copy in which each wanted object has become what `replace` makes of it.

    Functions and methods that refer to a wanted object refer to its replacement.
    """
    copies: dict[int, Any] = {}
    holding: dict[int, bool] = {}
    # `deepcopy` would leave these referring to the originals. Inner ones come first.
    routines: list[Any] = []

    def holds_any(value: Any) -> bool:
        if id(value) not in holding:
            holding[id(value)] = is_wanted(value)
            if holding[id(value)]:
                copies[id(value)] = replace(value)
            elif sum(map(holds_any, _members(value))):
                holding[id(value)] = True
                routines.extend([value] if isinstance(value, FunctionType | MethodType) else [])
        return holding[id(value)]

    def copied(value: Any) -> Any:
        return deepcopy(value, copies) if holding.get(id(value)) else value

    holds_any(model)
    for routine in routines:
        if isinstance(routine, FunctionType):
            copies[id(routine)] = _function_with(routine, copied)
        elif is_wanted(routine.__self__):
            copies[id(routine)] = getattr(copies[id(routine.__self__)], routine.__name__)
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


def _function_with(function: FunctionType, new: Callable[[Any], Any]) -> FunctionType:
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
