"""Read a Torch module of linear layers around a TorchLayer, so that the shared loop trains it."""

import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from pennylane.qnn import TorchLayer
from torch import fx, nn

from qreferee.errors import ModelError
from qreferee.models.training.layers import ACTIVATIONS, Activation, Dense, Layer

# Steps that change no value of a table of rows. Weight decay takes the place of dropout.
_IDLE = {"identity", "dropout", "flatten", "squeeze", "float", "double", "to", "contiguous"}
_LINKS = {"softmax", "logsoftmax", "sigmoid"}
# Functions of a row that Torch itself computes, so that each option keeps its meaning.
_IN_TORCH = {
    "leakyrelu", "gelu", "elu", "selu", "celu", "mish", "softplus", "softsign", "hardtanh", "relu6",
    "hardsigmoid", "hardswish", "logsigmoid", "softmax", "logsoftmax", "normalize", "clamp", "clip",
    "sin", "atan", "arctan", "exp", "abs", "neg", "add", "sub", "mul", "truediv", "pow",
}  # fmt: skip


@dataclass(frozen=True)
class TorchActivation:
    """A function without weights, which Torch computes and differentiates."""

    function: Callable[[torch.Tensor], torch.Tensor]

    initial = np.empty(0)
    decays = np.empty(0, dtype=bool)

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.function(torch.tensor(x)).numpy()

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        with torch.enable_grad():
            given = torch.tensor(x, requires_grad=True)
            # A copy, since the function may work in place.
            returned = self.function(given.clone())
            (gradient,) = torch.autograd.grad(returned, given, torch.tensor(cotangent))
        return weights, gradient.numpy()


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
    """Each step's name, with its module, its function, or the factor by which it multiplies."""
    try:
        nodes = list(_Tracer().trace(module).nodes)
    except Exception as error:
        raise _refusal(f"following its `forward` failed ({error})") from None
    sizes = _sizes(nodes)
    first, *nodes, last = (node for node in nodes if node not in sizes)
    steps = []
    for earlier, node in zip([first, *nodes], [*nodes, last], strict=True):
        read = [each for each in node.all_input_nodes if each not in sizes]
        if read != [earlier]:
            raise _refusal(f"'{node.name}' does not read the step before it alone")
        if node is not last and (step := _step(module, node, earlier)):
            steps.append(step)
    _check_trained_plainly(module, [step for _, step in steps])
    return steps


def _sizes(nodes: list[fx.Node]) -> set[fx.Node]:
    """The nodes that give a tensor's shape or a part of it, as for `x.view(x.size(0), -1)`."""
    sizes: set[fx.Node] = set()
    for node in nodes:
        is_shape = node.target == "size" or (node.target is getattr and node.args[1] == "shape")
        if is_shape or (node.target is operator.getitem and node.args[0] in sizes):
            sizes.add(node)
    return sizes


def _step(module: nn.Module, node: fx.Node, earlier: fx.Node) -> tuple[str, Any] | None:
    """A step as `_steps` lists it, or None if it changes no value."""
    if node.op == "call_module":
        called = module.get_submodule(str(node.target))
        name = type(called).__name__.lower()
        return None if name in _IDLE else (name, called)
    name = str(getattr(node.target, "__name__", node.target)).replace("_", "")
    values = [*node.args, *node.kwargs.values()]
    if any(isinstance(value, torch.dtype) and not value.is_floating_point for value in values):
        raise _refusal(f"'{node.name}' rounds its values")
    # Any other shape than (rows, values) could cut a row into several.
    keeps_rows = len(node.args) == 3 and isinstance(node.args[1], fx.Node)
    if name in _IDLE or (name in ("view", "reshape") and keeps_rows):
        return None
    if node.all_input_nodes != [earlier]:
        raise _refusal(f"'{node.name}' depends on the shape of a batch")
    numbers = [value for value in node.args if isinstance(value, int | float)]
    if name == "mul" and numbers:
        return "scale", numbers[0]
    if name == "truediv" and numbers and node.args[0] is earlier:
        return "scale", 1 / numbers[0]

    def call(x: torch.Tensor) -> Any:
        arguments, options = fx.map_arg((node.args, node.kwargs), lambda _: x)
        target: Any = node.target
        function = getattr(torch.Tensor, target) if node.op == "call_method" else target
        return function(*arguments, **options)

    return name, call


def _check_trained_plainly(module: nn.Module, steps: list[Any]) -> None:
    """Refuse what the trace does not show, and what the shared loop would train in another way."""
    for name, part in module.named_modules():
        if part._forward_hooks or part._forward_pre_hooks:
            raise _refusal(f"'{name or type(part).__name__}' has a hook, which may change values")
        if isinstance(part, nn.Linear) and part in steps and type(part) is not nn.Linear:
            raise _refusal(f"'{name}' is a {type(part).__name__}, and not a plain Linear")
    weights = [each for step in steps if isinstance(step, nn.Module) for each in step.parameters()]
    if len(set(weights)) < len(weights):
        raise _refusal("two of its steps share weights")
    if len({weight.requires_grad for weight in weights}) > 1:
        raise _refusal("some of its weights are frozen, and all would be trained")


def _layer(name: str, step: Any) -> Layer:
    if isinstance(step, nn.Linear):
        parts = [step.weight.T] if step.bias is None else [step.weight.T, step.bias]
        initial = np.concatenate([part.detach().double().cpu().numpy().ravel() for part in parts])
        return Dense(step.in_features, step.out_features, initial)
    if name == "scale":
        return Activation("identity", step)
    if name in ACTIVATIONS:
        return Activation(name)
    if name not in _IN_TORCH:
        raise _refusal(f"'{name}' is not a linear layer, or an activation without weights")
    layer, rows = TorchActivation(step), np.array([[0.1, 0.7], [0.4, 0.2]])
    with warnings.catch_warnings(action="ignore"):
        together, alone = (layer.forward(x, layer.initial)[0] for x in (rows, rows[:1]))
    if not np.allclose(together, alone, equal_nan=True):
        raise _refusal(f"'{name}' mixes the rows of a batch")
    return layer
