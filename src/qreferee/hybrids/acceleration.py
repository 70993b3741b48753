"""`accelerate`: a Torch module whose circuits run on qreferee's simulator."""

from collections.abc import Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from qreferee.errors import ModelError
from qreferee.hybrids.parts import Part, simulate
from qreferee.hybrids.swap import Readings, Swap, active_swap

Module = TypeVar("Module", bound=nn.Module)


def accelerate(module: Module) -> Module:
    """Run the module's circuits on qreferee's simulator from now on, and return the module.

    Its parameters, `state_dict`, values and gradients stay the same. A circuit may be a
    TorchLayer, a QNode that `forward` calls, a TorchConnector or MerLin's QuantumLayer. Each is
    read on its first call. One that cannot be read stays with its own library, with a warning.

    >>> import pennylane as qml, torch
    >>> @qml.qnode(qml.device("default.qubit", wires=2))
    ... def circuit(inputs, weights):
    ...     qml.AngleEmbedding(inputs, range(2))
    ...     qml.BasicEntanglerLayers(weights, range(2))
    ...     return [qml.expval(qml.Z(wire)) for wire in range(2)]
    >>> net = nn.Sequential(nn.Linear(3, 2), qml.qnn.TorchLayer(circuit, {"weights": (1, 2)}))
    >>> x = torch.rand(5, 3)
    >>> before = net(x)
    >>> torch.allclose(accelerate(net)(x), before, atol=1e-5)
    True
    """
    if not isinstance(module, nn.Module):
        raise ModelError(
            f"`accelerate` takes a torch.nn.Module, but this is a {type(module).__name__}. "
            "For a circuit alone, use `Circuit`."
        )
    accelerator = _Accelerator(module)
    for each in module.modules():
        # The user may call a part of the module by itself, but Torch's own layers hold no circuit.
        is_plain = type(each).__module__.startswith("torch.") and not any(each.children())
        if (each is module or not is_plain) and not isinstance(each.forward, _Forward):
            vars(each)["forward"] = _Forward(each, vars(each).get("forward"), accelerator)
    return module


class _Accelerator:
    def __init__(self, module: nn.Module) -> None:
        self.module = module
        self.swap = Swap(Readings(module, lenient=True), self._run)

    def _run(self, part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
        if (shots := part.circuit.shots) is None:
            return simulate(part.circuit, rows, weights, part.dtype)
        self.swap.readings.warn(
            f"The outputs of {part.name} are drawn from {shots:,} shots, as on its device, but "
            "its gradients are now exact."
        )
        options = {"shots": shots, "seed": int(torch.randint(2**31, ()))}
        return simulate(part.circuit, rows, weights, part.dtype, options)


class _Forward:
    """A module's `forward` with its quantum parts swapped. It survives copying and pickling."""

    def __init__(self, module: nn.Module, own: Any, accelerator: _Accelerator) -> None:
        self._module, self._own, self._accelerator = module, own, accelerator

    @property
    def __wrapped__(self) -> Any:
        return self._own or type(self._module).forward.__get__(self._module)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        if active_swap():
            return self.__wrapped__(*args, **keywords)
        swap = self._accelerator.swap
        returned = swap.call(self.__wrapped__, *args, **keywords)
        if not swap.readings.calls and self._module is self._accelerator.module:
            swap.readings.warn("The module called no circuit, so `accelerate` changed nothing.")
        return returned
