"""A user's module as a function of rows, which can be trained and then put back as it was.

A copy would not do: a QNode that closes over the module would still read the original's weights.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from qreferee.errors import ModelError
from qreferee.hybrids.parts import Runner
from qreferee.hybrids.swap import Readings, Swap
from qreferee.models.contract import FailedTrial
from qreferee.models.users.networks.settings import Feeding, RowType


class Snapshot:
    """The tensors and attributes of a module at one time. No tensor's values are copied."""

    def __init__(self, module: nn.Module) -> None:
        holders = [vars(each) for each in module.modules()]
        holders += [value for held in holders for value in held.values() if _is_container(value)]
        self._contents = [(holder, holder.copy()) for holder in holders]
        tensors = (*module.parameters(), *module.buffers())
        self._tensors = [(t, t.data, t.is_leaf and (t.grad, t.requires_grad)) for t in tensors]

    def restore(self) -> None:
        for holder, contents in self._contents:
            holder.clear()
            (holder.extend if isinstance(holder, list) else holder.update)(contents)
        for tensor, data, of_leaf in self._tensors:
            tensor.data = data
            if of_leaf:
                tensor.grad, tensor.requires_grad = of_leaf


def _is_container(value: Any) -> Any:
    return isinstance(value, dict | list)


class _OneByOne(nn.Module):
    """A module that takes one row, as one that takes a batch."""

    def __init__(self, module: nn.Module, in_batch: bool) -> None:
        super().__init__()
        self.module, self.in_batch = module, in_batch

    def forward(self, x: Tensor) -> Tensor:
        rows = x.unsqueeze(1) if self.in_batch else x
        return torch.stack([first_of(self.module(row)).squeeze() for row in rows])


class _ByPredict(nn.Module):
    """A module whose `forward` takes the labels too and returns a loss."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        self.module = module

    def forward(self, x: Tensor) -> Any:
        return self.module.predict(x)


def first_of(returned: Any) -> Tensor:
    """A module that returns several things, such as its features too, predicts with the first.

    In a dict, its "logits" come before the rest.
    """
    while isinstance(returned, tuple | list | dict) and returned:
        if isinstance(returned, dict):
            returned = returned.get("logits", next(iter(returned.values())))
        else:
            returned = returned[0]
    if not isinstance(returned, Tensor):
        raise ModelError(f"it must return a tensor, but returns {type(returned).__name__}.")
    return returned


class Shell:
    """`root` is the user's `module`, or a wrapper that takes a batch of rows for it."""

    def __init__(
        self,
        module: nn.Module,
        row_shape: tuple[int, ...] | None,
        feeding: Feeding = "batch",
        row_type: RowType = "float32",
    ) -> None:
        self.module, self.row_shape, self.row_type = module, row_shape or (-1,), row_type
        by_row = feeding in ("batch_of_one", "row")
        self.root = _OneByOne(module, feeding == "batch_of_one") if by_row else module
        self.root = _ByPredict(module) if feeding == "predict" else self.root
        self.readings = Readings(module)
        self.readings.unstacks_layers = feeding == "layers_by_row"

    def rows(self, z: np.ndarray) -> Tensor:
        if self.row_type == "int64":
            if not np.allclose(z, whole := z.round(), rtol=0, atol=1e-6):
                raise FailedTrial("it takes whole numbers, and these rows are not whole")
            z = whole
        return torch.tensor(z, dtype=getattr(torch, self.row_type)).reshape(len(z), *self.row_shape)

    def outputs(self, x: Tensor, run: Runner) -> Tensor:
        """What the module returns, with `run` for its quantum parts. The first axis is the rows."""
        outputs = first_of(Swap(self.readings, run).call(self.root, x))
        if len(x) == 1 and outputs.shape[:1] != (1,):
            return outputs.unsqueeze(0)
        if outputs.shape[:1] != x.shape[:1]:
            raise ModelError(
                f"it must return a result for each row, but gives the shape "
                f"{tuple(outputs.shape)} for {len(x)} rows."
            )
        return outputs

    @contextmanager
    def borrowed(self, state: Snapshot | None = None) -> Iterator[None]:
        """Within the block the module is in this state, or else has tensors that may be changed.

        Its frozen parameters may be large, so they are not copied, and must be left as they are.
        """
        before, threads = Snapshot(self.root), torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            if state:
                state.restore()
            else:
                for parameter in self.root.parameters():
                    parameter.grad = None
                    parameter.data = parameter.data.to("cpu", copy=parameter.requires_grad)
                for buffer in self.root.buffers():
                    buffer.data = buffer.data.to("cpu", copy=True)
            with torch.enable_grad(), redirect_stdout(io.StringIO()):
                yield
        finally:
            before.restore()
            torch.set_num_threads(threads)
