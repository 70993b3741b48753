"""Run a module's loop over the rows of a batch as one pass, with `torch.vmap`.

Such a loop makes Torch repeat every small operation for each row. It is replaced only if the
module then gives the same outputs.
"""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from qreferee.hybrids.parts import Part
from qreferee.hybrids.swap import Swap, active_swap
from qreferee.models.users.networks.anatomy import exactly, two_batches
from qreferee.models.users.networks.shell import Shell, Snapshot


@dataclass(frozen=True)
class RowLoop:
    """A module that loops. It returns `shape` for a row, and may `fill` a blank tensor in place."""

    module: nn.Module
    shape: tuple[int, ...]
    fills: bool

    def install(self) -> None:
        """The module must be borrowed."""
        forward = self.module.forward
        vars(self.module)["forward"] = lambda x: self._mapped(forward, x)

    def _mapped(self, forward: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        swap = active_swap()
        assert swap is not None

        def of_row(row: Tensor) -> Tensor:
            def run(part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Any:
                return _AllRows.apply((swap.run, part, len(rows)), row, *rows, *weights)

            with _BlanksForEachRow(row) if self.fills else nullcontext():
                return Swap(swap.readings, run).call(forward, row)

        return torch.vmap(of_row, randomness="different")(x.unsqueeze(1)).reshape(-1, *self.shape)


class _AllRows(torch.autograd.Function):
    """A part within `vmap`: it runs once, outside, on the rows of all the mapped calls."""

    @staticmethod
    def forward(*_: Any) -> Tensor:
        raise NotImplementedError("It is always given a mapped row, so only `vmap` is called.")

    @staticmethod
    def setup_context(*_: Any, **__: Any) -> None: ...

    @staticmethod
    def vmap(info: Any, in_dims: Any, *args: Any) -> tuple[Tensor, int]:
        (run, part, count), _, *tensors = args
        axes = in_dims[2:]
        if any(axis is not None for axis in axes[count:]) or not count:
            raise ValueError("Each row has weights of its own.")
        rows = [
            each.expand(info.batch_size, -1, -1) if axis is None else each.movedim(axis, 0)
            for each, axis in zip(tensors[:count], axes, strict=False)
        ]
        outputs = run(part, [each.flatten(0, 1) for each in rows], tensors[count:])
        return outputs.unflatten(0, (info.batch_size, -1)), 0


class _BlanksForEachRow(TorchFunctionMode):
    """`vmap` cannot write each row's results into one blank tensor, so each row gets its own."""

    def __init__(self, row: Tensor) -> None:
        super().__init__()
        self._row = row

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        made = function(*args, **(kwargs or {}))
        is_blank = function in (torch.zeros, torch.empty)
        return self._row.new_zeros(made.shape, dtype=made.dtype) if is_blank else made


def find_row_loops(shell: Shell, x: Tensor) -> list[RowLoop]:
    """The innermost modules whose calls of circuits grow with the batch. It must be borrowed."""
    shell.root.eval()
    first, second = two_batches(x)
    entries, calls, returned = _count_calls(shell, first)
    entries_again, calls_again, _ = _count_calls(shell, second)
    looping = [m for m in entries if entries[m] == entries_again[m] and calls[m] != calls_again[m]]
    loops = []
    for module in looping:
        inner = set(module.modules())
        # In training, a batch norm mixes the rows.
        mixes = any(hasattr(each, "running_mean") for each in inner)
        if (
            mixes
            or len(inner.intersection(looping)) > 1
            or not isinstance(returned[module], Tensor)
        ):
            continue
        tried = (RowLoop(module, returned[module].shape[1:], fills) for fills in (False, True))
        if loop := next((each for each in tried if _is_same(shell, each, first)), None):
            loops.append(loop)
    return loops


def _count_calls(shell: Shell, x: Tensor) -> tuple[Counter[Any], Counter[Any], dict[Any, Any]]:
    """For each module: how often it ran, its calls of circuits, and what it last returned."""
    entries, calls, returned = Counter[Any](), Counter[Any](), {}

    def watch(module: nn.Module, forward: Any) -> None:
        def counted(*args: Any, **keywords: Any) -> Any:
            before, returned[module] = shell.readings.calls, forward(*args, **keywords)
            entries[module] += 1
            calls[module] += shell.readings.calls - before
            return returned[module]

        vars(module)["forward"] = counted

    before = Snapshot(shell.root)
    for module in shell.root.modules():
        watch(module, module.forward)
    shell.outputs(x.clone(), exactly)
    before.restore()
    return entries, calls, returned


def _is_same(shell: Shell, loop: RowLoop, x: Tensor) -> bool:
    before, expected = Snapshot(shell.root), shell.outputs(x.clone(), exactly)
    found = None
    # Much that a loop may do, such as branching on a value, cannot be mapped.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        loop.install()
        found = shell.outputs(x.clone(), exactly)
    before.restore()
    if found is None or (found.shape, found.requires_grad) != (
        expected.shape,
        expected.requires_grad,
    ):
        return False
    return torch.allclose(found, expected, rtol=1e-4, atol=1e-6)
