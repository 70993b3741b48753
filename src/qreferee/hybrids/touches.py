"""Find the tensors that a block of code uses, wherever it keeps them."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from qreferee.hybrids.trees import leaves


def is_weight(tensor: Tensor) -> bool:
    return isinstance(tensor, nn.Parameter) or tensor.requires_grad


class Touches(TorchFunctionMode):
    """Finds the tensors that a block uses and did not make, other than those already `known`."""

    def __init__(self, known: Sequence[Tensor]) -> None:
        super().__init__()
        self._known = {id(tensor): tensor for tensor in known}
        self.found: dict[int, Tensor] = {}

    def note(self, values: Any) -> None:
        for value in leaves(values):
            if isinstance(value, Tensor) and id(value) not in self._known:
                self.found[id(value)] = value

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        self.note((args, kwargs))
        returned = function(*args, **(kwargs or {}))
        self._known |= {id(value): value for value in leaves(returned)}
        return returned
