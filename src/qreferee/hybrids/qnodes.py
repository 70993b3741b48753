"""A call of a PennyLane QNode, on a batch or on one row, as a call of a part."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pennylane as qml
import torch
from torch import Tensor, nn

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.hybrids.operands import Call, Same, constant_key
from qreferee.hybrids.parts import Part, check_agreement, flat_arrays
from qreferee.hybrids.swap import Readings, Swap
from qreferee.hybrids.trees import leaves, mapped

# A function that needs more readings than this is given a new constant on every call.
_MOST_READINGS = 64
_OWN_SIMULATORS = ("default.", "lightning.", "reference.")


@dataclass(frozen=True)
class Split:
    """Which operands make up the rows. `axis` is that of the batch, or None for a lone row."""

    rows: tuple[int, ...]
    axis: int | None

    def __call__(self, operands: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        weights = [each for place, each in enumerate(operands) if place not in self.rows]
        return [self._table(operands[place]) for place in self.rows], weights

    def _table(self, operand: Tensor) -> Tensor:
        if self.axis is None:
            return operand.reshape(1, -1)
        operand = operand.movedim(-1, 0) if self.axis else operand
        return operand if operand.dim() == 2 else operand.reshape(len(operand), -1)

    def taking(self, operands: Sequence[Tensor], count: int) -> list[Tensor]:
        """The operands for a batch of `count` of the rows, without their gradients."""
        taken = [operand.detach() for operand in operands]
        for place in self.rows if self.axis is not None else ():
            whole, axis = taken[place], self.axis or 0
            chosen = torch.linspace(0, whole.shape[axis] - 1, count, device=whole.device).long()
            taken[place] = whole.index_select(axis, chosen)
        return taken


@dataclass(frozen=True)
class Plan:
    """How a call is made of a part. `example` is what PennyLane returned for a few rows."""

    part: Part
    split: Split
    example: Any
    # Whether the outputs side by side are what a TorchLayer makes of them.
    is_flat: bool

    def shaped(self, outputs: Tensor) -> Any:
        """The outputs in the containers, shapes and types that PennyLane gives them."""
        is_batch, start = self.split.axis is not None, 0
        outputs = outputs if is_batch else outputs.squeeze(0)
        if self.is_flat and all(each.dim() == is_batch for each in self.example):
            return type(self.example)(outputs.unbind(-1))

        def piece(like: Any) -> Any:
            nonlocal start
            is_tensor, like = isinstance(like, Tensor), torch.as_tensor(like)
            shape = like.shape[is_batch:]
            first, start = start, start + shape.numel() * (1 + like.is_complex())
            values = outputs if start - first == outputs.shape[-1] else outputs[..., first:start]
            values = torch.complex(*values.chunk(2, -1)) if like.is_complex() else values
            values = values.reshape((*outputs.shape[:-1], *shape)).to(like.dtype)
            return values if is_tensor else values.numpy(force=True)[()]

        return mapped(piece, self.example)


def call_qnode(swap: Swap, qnode: Any, /, *args: Any, **keywords: Any) -> Any:
    call = Call(qnode.func, args, keywords)
    if (plan := _plan(swap.readings, qnode, call)) is None:
        return NotImplemented
    return plan.shaped(swap.run(plan.part, *plan.split(call.operands)))


def call_torch_layer(swap: Swap, layer: Any, x: Tensor) -> Any:
    """A short cut, which spares splitting the outputs only for the layer to join them again."""
    unstacks = swap.readings.unstacks_layers and x.dim() == 2
    keywords = {name: weight.to(x) for name, weight in layer.qnode_weights.items()}
    call = Call(layer.qnode.func, (), {layer.input_arg: x[0] if unstacks else x} | keywords)
    if (plan := _plan(swap.readings, layer.qnode, call)) is None:
        return NotImplemented
    if unstacks:
        return swap.run(plan.part, [x], call.operands[1:]).to(x.dtype)
    if not (plan.is_flat and isinstance(plan.example, list) and plan.split == Split((0,), 0)):
        return NotImplemented
    return swap.run(plan.part, *plan.split(call.operands)).to(x.dtype)


def _plan(readings: Readings, qnode: Any, call: Call) -> Plan | None:
    name = f"the QNode `{getattr(qnode.func, '__name__', 'circuit')}`"
    slots = readings.read(call.key, name, lambda: call.find_slots(readings.module))
    if slots is None:
        return None
    call.include(*slots)
    transforms = Same(qnode) if len(qnode.compile_pipeline) else None
    device = constant_key(qnode.device), qnode.shots, transforms
    return readings.read(
        (call.key, device), name, lambda: _read(readings, qnode, call, name, device)
    )


def _read(readings: Readings, qnode: Any, call: Call, name: str, device: Any) -> Plan:
    is_sampled_elsewhere = bool(qnode.shots) and not qnode.device.name.startswith(_OWN_SIMULATORS)
    if is_sampled_elsewhere and readings.lenient:
        raise ModelError(f"its device, {qnode.device.name}, may add noise of its own.")
    if qnode.shots.has_partitioned_shots:
        raise ModelError("it returns a result for each of several numbers of shots.")
    split, sample = _find_split(call)
    row = split.taking(call.operands, 1)
    made = readings.remembered(("readings of", constant_key(call.function)), set[Any])
    if len(made) == _MOST_READINGS:
        raise ModelError("it is built differently on every call. Pass what changes as a tensor.")
    made.add(key := (call.key_with(row), *(each.shape for each in row), device, split))
    circuit = readings.remembered(key, read := partial(_circuit, qnode, call, split, row))
    exact = qnode if is_sampled_elsewhere else qml.set_shots(qnode, shots=None)
    with torch.no_grad():
        example = call.made_with(sample, exact)
    values = [torch.as_tensor(each) for each in leaves(example)]
    rows, weights = split(sample)
    if not is_sampled_elsewhere:
        check_agreement(circuit, rows, weights, _side_by_side(values, len(rows[0]) if rows else 1))
    dtype = values[0].real.dtype
    part = readings.remembered(
        circuit, lambda: readings.added(Part(name, circuit, dtype, None, read))
    )
    is_flat = isinstance(example, list | tuple) and all(
        isinstance(each, Tensor) and each.dtype == dtype for each in example
    )
    return Plan(part, split, example, is_flat)


def _side_by_side(values: Sequence[Tensor], rows: int) -> np.ndarray:
    parts = [(each.real, each.imag) if each.is_complex() else (each,) for each in values]
    return flat_arrays([half.reshape(rows, -1) for halves in parts for half in halves], [])[0]


def _find_split(call: Call) -> tuple[Split, list[Tensor]]:
    """The split, and the operands of a small batch.

    Shapes do not tell a batch of 4 from 4 inputs, so each candidate is tried at another size.
    """
    free = [place for place, each in enumerate(call.operands) if not _is_parameter(each)]
    size = call.tape(call.operands).batch_size
    if size is None:
        split = Split(tuple(free), None)
        return split, split.taking(call.operands, 1)
    count = 2 if size == 3 else 3
    for split in _candidates(call.operands, free, size):
        with suppress(Exception):
            if call.tape(sample := split.taking(call.operands, count)).batch_size == count:
                return split, sample
    raise ModelError(f"it runs a batch of {size} circuits, but not one for each row of an input.")


def _candidates(operands: Sequence[Tensor], free: list[int], size: int) -> Iterator[Split]:
    for axis in (0, -1):
        fitting = [at for at in free if operands[at].dim() and operands[at].shape[axis] == size]
        yield from (Split((place,), axis) for place in fitting)
        yield Split(tuple(fitting), axis)


def _is_parameter(tensor: Tensor) -> bool:
    return isinstance(tensor, nn.Parameter) or isinstance(tensor._base, nn.Parameter)


def _circuit(qnode: Any, call: Call, split: Split, row: list[Tensor], noise: Any = None) -> Circuit:
    """The QNode as a function of one flat row and the flat weights, which `Circuit` can read."""

    def circuit(inputs: Any, weights: Any) -> Any:
        flat, used, values = (weights, inputs.reshape(-1)), [0, 0], []
        for place, like in enumerate(row):
            side = int(place in split.rows)
            first, used[side] = used[side], used[side] + like.numel()
            piece = flat[side][first : used[side]]
            values.append(piece.reshape(tuple(like.shape)) if like.dim() else piece[0])
        return call.made_with(values, call.function)

    # Tracing looks for `math` among the globals of the function that is wrapped.
    vars(circuit).update(__signature__=inspect.signature(circuit), __wrapped__=call.function)
    flattened = qnode.update(func=circuit)
    x, flat = flat_arrays(*split(row))
    weights = {"weights": torch.tensor(flat)}
    if not x.size:
        return Circuit(flattened, 0, weights, arguments={"inputs": x}, noise=noise)
    return Circuit(flattened, x.size, weights, inputs="inputs", noise=noise)
