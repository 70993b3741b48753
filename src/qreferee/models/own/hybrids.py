"""Read a Torch module of linear layers around a TorchLayer, so that the shared loop trains it."""

import operator
from typing import Any

import numpy as np
import torch
from pennylane.qnn import TorchLayer
from torch import fx, nn

from qreferee.errors import ModelError
from qreferee.models.training.layers import ACTIVATIONS, Activation, Dense, Layer

# Steps that change no value of a table of rows. Weight decay takes the place of dropout.
_IDLE = {"identity", "dropout", "flatten", "squeeze", "float", "double", "to", "contiguous"}
_LINKS = {"softmax", "logsoftmax", "log_softmax", "sigmoid"}


class _Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, TorchLayer) or super().is_leaf_module(m, module_qualified_name)


def split_module(
    module: nn.Module,
) -> tuple[tuple[Layer, ...], TorchLayer, tuple[Layer, ...], int | None]:
    """The layers before the circuit, its TorchLayer, those after it, and its count of inputs.

    The last linear layer and its softmax are left out, as the shared head takes their place.
    The count is None unless a linear layer feeds the circuit.
    """
    steps = _steps(module)
    circuits = [index for index, (_, step) in enumerate(steps) if isinstance(step, TorchLayer)]
    if len(circuits) != 1:
        raise _refusal(f"it calls {len(circuits)} TorchLayers, and not one")
    before, after = steps[: circuits[0]], steps[circuits[0] + 1 :]
    if after and after[-1][0] in _LINKS:
        after.pop()
    if after and isinstance(after[-1][1], nn.Linear):
        after.pop()
    widths = [step.out_features for _, step in before if isinstance(step, nn.Linear)]
    return (
        tuple(_layer(*step) for step in before),
        steps[circuits[0]][1],
        tuple(_layer(*step) for step in after),
        widths[-1] if widths else None,
    )


def _refusal(reason: str) -> ModelError:
    return ModelError(
        f"the module cannot be read as layers in a row around one circuit: {reason}. Name its "
        "TorchLayer alone, as in FILE.py:model.layer, or train it yourself as `model: estimator`."
    )


def _steps(module: nn.Module) -> list[tuple[str, Any]]:
    """Each step's name, with its module or the factor by which it multiplies."""
    try:
        first, *nodes, last = _Tracer().trace(module).nodes
    except Exception as error:
        raise _refusal(f"following its `forward` failed ({error})") from None
    steps: list[tuple[str, Any]] = []
    for earlier, node in zip([first, *nodes], [*nodes, last], strict=True):
        if node.all_input_nodes != [earlier]:
            raise _refusal(f"'{node.name}' does not read the step before it alone")
        numbers = [value for value in node.args if isinstance(value, int | float)]
        if node.op == "call_module":
            called = module.get_submodule(node.target)
            steps.append((type(called).__name__.lower(), called))
        elif node.target in (operator.mul, torch.mul) and numbers:
            steps.append(("scale", numbers[0]))
        elif node.target is operator.truediv and numbers and node.args[0] is earlier:
            steps.append(("scale", 1 / numbers[0]))
        elif node is not last:
            steps.append((getattr(node.target, "__name__", node.target), None))
    return [step for step in steps if step[0] not in _IDLE]


def _layer(name: str, step: Any) -> Layer:
    if isinstance(step, nn.Linear):
        parts = [step.weight.T] if step.bias is None else [step.weight.T, step.bias]
        initial = np.concatenate([part.detach().double().cpu().numpy().ravel() for part in parts])
        return Dense(step.in_features, step.out_features, initial)
    if name == "scale":
        return Activation("identity", step)
    if name not in ACTIVATIONS:
        raise _refusal(f"'{name}' is none of linear, {', '.join(ACTIVATIONS)}")
    return Activation(name)
