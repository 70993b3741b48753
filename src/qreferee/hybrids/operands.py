"""The numbers that a call of a QNode depends on, wherever its function finds them.

They may be arguments, variables of an enclosing function, or tensors that it reads from a module
or a global. Everything else that it sees goes into a key, which says when a reading still holds.
"""

import inspect
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import ExitStack
from types import CellType, FunctionType
from typing import Any

import numpy as np
import pennylane as qml
import torch
from torch import Tensor, nn

from qreferee.errors import ModelError
from qreferee.hybrids.surroundings import Named, named_around
from qreferee.hybrids.touches import Touches, is_weight
from qreferee.hybrids.trees import leaves, mapped

# A dictionary of a module or of globals, and a name in it.
Slot = tuple[dict[str, Any], str]
_PLAIN = (int, float, complex, str, range, type(None), np.generic)


class Same:
    """A key for one object, which it keeps alive so that no other gets its id."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Same) and other.value is self.value


def _is_operand(value: Any, is_argument: bool) -> bool:
    """Plain numbers around a function are settings, but those passed to it may be a row."""
    if isinstance(value, Tensor):
        return value.is_floating_point() or (is_argument and not value.is_complex())
    is_number = isinstance(value, float | np.floating | np.ndarray)
    return is_argument and is_number and np.asarray(value).dtype.kind == "f"


def _key(value: Any, is_argument: bool, operands: list[Tensor]) -> Hashable:
    """What must stay the same for a reading to hold. Operands are appended to `operands`."""
    if _is_operand(value, is_argument):
        operands.append(value if isinstance(value, Tensor) else torch.tensor(np.asarray(value)))
        return type(value) is np.ndarray, operands[-1].dtype, operands[-1].shape
    if isinstance(value, list | tuple):
        return tuple([_key(item, is_argument, operands) for item in value])
    if isinstance(value, dict):
        return tuple([(name, _key(item, is_argument, operands)) for name, item in value.items()])
    return constant_key(value)


def constant_key(value: Any) -> Hashable:
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, Tensor | np.ndarray):
        array = value.numpy(force=True) if isinstance(value, Tensor) else value
        return array.shape, array.tobytes()
    if isinstance(value, qml.devices.Device):
        is_ideal = value.name in ("default.qubit", "lightning.qubit")
        return (Same(type(value)), value.wires) if is_ideal else Same(value)
    if isinstance(value, FunctionType):
        return value.__code__, tuple(map(constant_key, value.__defaults__ or ()))
    if inspect.ismethod(value):
        return constant_key(value.__func__), Same(value.__self__)
    return Same(value)


def _is_setting(value: Any) -> bool:
    return all(isinstance(leaf, (*_PLAIN, np.ndarray)) for leaf in leaves(value))


def _setting_key(value: Any) -> Hashable:
    return _key(value, False, []) if isinstance(value, list | tuple | dict) else constant_key(value)


def _cells(function: Any, seen: set[int]) -> Iterator[CellType]:
    """The variables that a function closes over, and those of the functions among them."""
    for cell in getattr(function, "__closure__", None) or ():
        if id(cell) not in seen and _is_assigned(cell):
            seen.add(id(cell))
            yield cell
            if isinstance(cell.cell_contents, FunctionType):
                yield from _cells(cell.cell_contents, seen)


def _is_assigned(cell: CellType) -> bool:
    try:
        return cell.cell_contents is not cell
    except ValueError:
        return False


class Call:
    """One call of a quantum function. Calls that differ only in `operands` have one `key`."""

    def __init__(self, function: Any, args: Sequence[Any], keywords: dict[str, Any]) -> None:
        self.function, self._given = function, (args, keywords)
        self._cells, self._slots = list(_cells(function, set())), list[Slot]()
        self.operands: list[Tensor] = []
        self.key: Hashable = (
            constant_key(function),
            _key(self._given, True, self.operands),
            _key([cell.cell_contents for cell in self._cells], False, self.operands),
        )

    def include(self, trained: Sequence[Slot], watched: Sequence[Named]) -> None:
        """Add what `find_slots` found: more operands, and more that the key must hold."""
        self._slots = list(trained)
        shapes = _key([holder[name] for holder, name in trained], False, self.operands)
        self.settings = shapes, tuple([_setting_key(held.get(name)) for held, name in watched])
        self.key = self.key, self.settings

    def key_with(self, values: Sequence[Tensor]) -> Hashable:
        """The key of this call if it had these operands, whose shapes may differ."""

        def key(*args: Any, **keywords: Any) -> Hashable:
            return Call(self.function, args, keywords).key, self.settings[1]

        return self.made_with(values, key)

    def made_with(self, values: Sequence[Any], call: Callable[..., Any]) -> Any:
        """What `call` returns if it is called in this way, with `values` as the operands."""
        remaining = iter(values)

        def replaced(tree: Any, is_argument: bool) -> Any:
            def change(old: Any) -> Any:
                if not _is_operand(old, is_argument):
                    return old
                new = next(remaining)
                was_numpy = isinstance(new, Tensor) and not isinstance(old, Tensor)
                return new.numpy(force=True)[()] if was_numpy else new

            return mapped(change, tree)

        args, keywords = replaced(self._given, True)
        with ExitStack() as undo:
            for cell in self._cells:
                undo.callback(setattr, cell, "cell_contents", cell.cell_contents)
                cell.cell_contents = replaced(cell.cell_contents, False)
            for holder, name in self._slots:
                undo.callback(holder.__setitem__, name, holder[name])
                holder[name] = next(remaining)
            return call(*args, **keywords)

    def tape(self, values: Sequence[Any]) -> Any:
        return self.made_with(values, qml.tape.make_qscript(self.function))

    def find_slots(self, root: nn.Module) -> tuple[list[Slot], list[Named]]:
        """Where the function finds further weights, and where it finds values that may change."""
        copies = [operand.detach().clone() for operand in self.operands]
        touches = Touches(copies)

        def watch(*args: Any, **keywords: Any) -> None:
            with touches:
                tape = qml.tape.make_qscript(self.function)(*args, **keywords)
            touches.note(tape.get_parameters(trainable_only=False))

        self.made_with(copies, watch)
        around = [getattr(self.function, "__self__", None), *leaves(self._given)]
        around += [cell.cell_contents for cell in self._cells]
        owners = [each for each in around if hasattr(each, "__dict__") and not callable(each)]
        owners += [each for each in around if isinstance(each, nn.Module)]
        near = [getattr(self.function, "__globals__", {}), *map(vars, owners)]
        modules = [each for top in (root, *owners) for each in _modules_of(top)]
        far = [held for each in modules for held in (each._parameters, each._buffers, vars(each))]
        trained, unplaced = list[Slot](), dict(touches.found)
        named = named_around(self.function, around)
        watched = [(holder, name) for holder, name in named if _is_setting(holder[name])]
        for holder in {id(holder): holder for holder in near + far}.values():
            for name, value in holder.items():
                if id(value) in touches.found:
                    trains = is_weight(value) and value.is_floating_point()
                    if trains:
                        trained.append((holder, name))
                        unplaced.pop(id(value), None)
                    else:
                        watched.append((holder, name))
        if any(map(is_weight, unplaced.values())):
            raise ModelError(
                "it reads a trainable tensor that is complex, or is neither an argument nor a "
                "parameter of the module. Pass it as a real argument."
            )
        return trained, watched


def _modules_of(value: Any) -> Iterator[nn.Module]:
    return value.modules() if isinstance(value, nn.Module) else iter(())
