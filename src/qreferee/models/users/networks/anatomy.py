"""What a few passes through a module show: its quantum parts, their weights, and what trains."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from qreferee.hybrids.parts import Part, Runner, simulate
from qreferee.hybrids.touches import Touches, is_weight
from qreferee.models.contract import FailedTrial
from qreferee.models.users.networks.shell import Shell

# An operand of a part depends on the row, or else on parameters, or on neither.
Role = Literal["data", "learned", "constant"]
# A batch may pass for a row if they have one size, so a module is tried on two sizes.
BATCH_SIZES = (5, 3)


def exactly(part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
    return simulate(part.circuit, rows, weights, part.dtype)


class Recorder:
    """A runner that keeps each call's operands and outputs, by part, in the order of first use."""

    def __init__(self, run: Runner = exactly) -> None:
        self._run = run
        self.calls: dict[Part, list[tuple[list[Tensor], list[Tensor], Tensor]]] = defaultdict(list)

    def __call__(self, part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
        outputs = self._run(part, rows, weights)
        self.calls[part].append(([*rows], [*weights], outputs))
        return outputs

    def operands(self, part: Part) -> list[tuple[Tensor, ...]]:
        """For each operand, its value in each call."""
        return list(zip(*(rows + weights for rows, weights, _ in self.calls[part]), strict=True))


@dataclass(frozen=True)
class Anatomy:
    """`angles` are the parameters that are weights of circuits, whether or not they train.

    A parameter that no gradient reaches, as under `torch.no_grad`, is as good as frozen.
    `kept` are the other weights that it uses and does not train, even those that it does not hold.
    The `head` is the last linear layer, if that comes after the circuits.
    `ranges` says of each part whether it gives "probabilities", "positive" or "signed" values.
    """

    roles: dict[Part, list[Role]]
    ranges: dict[Part, str]
    trainable: set[Tensor]
    angles: list[Tensor]
    head: set[Tensor]
    kept: list[Tensor]

    @property
    def parts(self) -> list[Part]:
        return list(self.roles)


def two_batches(x: Tensor) -> tuple[Tensor, Tensor]:
    """Batches of the two sizes, with no row in common if there are enough different ones."""
    spaced = x[:: max(1, len(x) // 64)]
    distinct = spaced.flatten(1).unique(dim=0).reshape(-1, *x.shape[1:])
    chosen = distinct[torch.linspace(0, len(distinct) - 1, sum(BATCH_SIZES)).long()]
    first, second = chosen[torch.tensor([0, 2, 4, 6, 7, 1, 3, 5])].split(BATCH_SIZES)
    return first, second


def anatomy_of(shell: Shell, x: Tensor) -> Anatomy:
    """The module must be borrowed."""
    shell.root.eval()
    parameters: list[Tensor] = [
        each for each in shell.root.parameters() if each.is_floating_point()
    ]
    first, second = two_batches(x)
    seen, again = Recorder(), Recorder()
    linear: list[nn.Module] = []
    with ExitStack() as hooks:
        for each in (each for each in shell.root.modules() if isinstance(each, nn.Linear)):
            hooks.enter_context(each.register_forward_hook(lambda ran, *_: linear.append(ran)))
        outputs = shell.outputs(first.clone(), seen)
    if not (outputs.isfinite().all() and shell.outputs(second.clone(), again).isfinite().all()):
        raise FailedTrial("it gave NaN or infinite values")
    trainable = _sources([outputs], parameters)

    graph, leaf = _with_all_gradients(shell, first, parameters) or (seen, first)
    roles: dict[Part, list[Role]] = {}
    angles: set[Tensor] = set()
    for part in seen.calls:
        roles[part], others = [], again.operands(part)
        for place, values in enumerate(graph.operands(part)):
            sources = _sources(values, [leaf, *parameters])
            if leaf in sources or not others or _distinct(values) != _distinct(others[place]):
                roles[part].append("data")
            else:
                roles[part].append("learned" if sources else "constant")
                angles |= sources
    ranges = {part: _range(torch.cat([c[2] for c in calls])) for part, calls in seen.calls.items()}
    before = _sources(
        [value for part in roles for of in seen.operands(part) for value in of], parameters
    )
    head = set[Tensor](linear[-1].parameters() if linear else ()) - before
    kept = [each for each in _weights_used(shell, first) if each not in trainable | angles]
    ordered = [each for each in parameters if each in angles]
    return Anatomy(roles, ranges, trainable, ordered, head, kept)


def _weights_used(shell: Shell, x: Tensor) -> list[Tensor]:
    """An array of equal values, such as a fixed scale, was never trained and does not count."""
    with Touches([x := x.clone()]) as touches:
        shell.outputs(x, exactly)
    used = (each for each in touches.found.values() if each.is_leaf and is_weight(each))
    return [each for each in used if (each != each.flatten()[:1]).any()]


def _with_all_gradients(
    shell: Shell, x: Tensor, parameters: list[Tensor]
) -> tuple[Recorder, Tensor] | None:
    """A pass whose graph reaches the rows and the frozen weights. None if the module forbids it."""
    frozen = [each.requires_grad_() for each in parameters if not each.requires_grad]
    recorder, leaf = Recorder(), x.clone().requires_grad_(x.is_floating_point())
    try:
        with warnings.catch_warnings(action="ignore"):
            shell.outputs(leaf.clone(), recorder)
    except RuntimeError:
        return None
    finally:
        for parameter in frozen:
            parameter.requires_grad_(False)
    return recorder, leaf


def _sources(values: Sequence[Tensor], candidates: Sequence[Tensor]) -> set[Tensor]:
    """The candidates from which autograd's graph leads to any of the values."""
    found, seen = set(values), set()
    waiting = [value.grad_fn for value in values]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            found.add(getattr(node, "variable", values[0]))
            waiting += [earlier for earlier, _ in node.next_functions]
    return {each for each in candidates if each in found}


def _distinct(values: Sequence[Tensor]) -> set[bytes]:
    return {value.numpy(force=True).tobytes() for value in values}


def _range(outputs: Tensor) -> str:
    values = outputs.numpy(force=True)
    if values.min() < -1e-6:
        return "signed"
    return "probabilities" if np.allclose(values.sum(axis=1), 1, atol=1e-4) else "positive"
