"""The settings that a quantum function may read: those that it names, and those of its helpers."""

import dis
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from torch import nn

from qreferee.hybrids.trees import leaves

_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {
    "autograd", "autoray", "numpy", "pennylane", "qreferee", "scipy", "torch"
}  # fmt: skip

# Globals or attributes, and a name among them.
Named = tuple[Mapping[str, Any], str]


def named_around(function: Any, given: Iterable[Any]) -> list[Named]:
    """The globals and attributes that the user's code names, from this function onward.

    `given` are its arguments. Any object that is reached may be the one whose attribute is meant.
    """
    found: dict[tuple[int, str], Named] = {}
    holders: list[Mapping[str, Any]] = []
    attributes: set[str] = set()
    seen: dict[int, Any] = {}
    waiting = [function, *given]

    def follow(holder: Mapping[str, Any], names: Iterable[str]) -> None:
        for name in sorted(holder.keys() & names):
            if (id(holder), name) not in found:
                found[id(holder), name] = holder, name
                for value in leaves(holder[name]):
                    waiting.extend([value, *_called_within(value)])

    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen[id(value)] = value
        if isinstance(value, MethodType):
            waiting += [value.__func__, value.__self__]
        elif isinstance(value, staticmethod | classmethod | property):
            waiting.append(value.fget if isinstance(value, property) else value.__func__)
        elif not isinstance(value, FunctionType):
            holders += _attributes_of(value)
        elif _is_users(value.__module__):
            loads = list(_loads(value.__code__))
            follow(value.__globals__, {name for name, is_global in loads if is_global})
            attributes |= {name for name, is_global in loads if not is_global}
        for holder in holders if not waiting else ():
            follow(holder, attributes)
    return list(found.values())


def _is_users(module: str | None) -> bool:
    return (module or "").partition(".")[0] not in _LIBRARIES


def _loads(code: CodeType) -> Iterator[tuple[str, bool]]:
    """Each global or attribute that it reads, and whether that is a global."""
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR"):
            yield step.argval, step.opname == "LOAD_GLOBAL"
        elif isinstance(step.argval, CodeType):
            yield from _loads(step.argval)


def _attributes_of(value: Any) -> list[Mapping[str, Any]]:
    if isinstance(value, ModuleType):
        return [vars(value)] if _is_users(value.__name__) else []
    kinds = (value if isinstance(value, type) else type(value)).__mro__
    shared = [vars(kind) for kind in kinds if _is_users(kind.__module__)]
    if isinstance(value, nn.Module):
        return [vars(value), value._modules, *shared]
    is_settings = shared or type(value).__name__ in ("Namespace", "SimpleNamespace")
    return [getattr(value, "__dict__", {}), *shared] if is_settings else []


def _called_within(value: Any) -> list[Any]:
    """A module that is named may be called, and so may those within it."""
    return [each.forward for each in value.modules()] if isinstance(value, nn.Module) else []
