"""All that is learned of a module by running it, once in each process, for all its arms to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from qreferee.hybrids.parts import Part, Runner
from qreferee.models.users.networks.anatomy import Anatomy, anatomy_of, exactly, two_batches
from qreferee.models.users.networks.fronts import Front
from qreferee.models.users.networks.heads import kind_of
from qreferee.models.users.networks.row_loops import RowLoop, find_row_loops
from qreferee.models.users.networks.settings import Returns
from qreferee.models.users.networks.shell import Shell

# A frozen front within a loop over rows is worth more than the mapping of that loop from this size.
_LARGE_FRONT = 20_000
_WEIGHT_FACTORS = (1, 4, -4, 30, -30)
# Forward and backward, in seconds: a step, a call of Torch or of a circuit, a value that a call
# makes, and a multiply-add in Torch and on the simulator.
_STEP, _CALL, _CIRCUIT_CALL, _VALUE, _IN_TORCH, _IN_CIRCUIT = 8e-5, 8e-6, 8e-5, 1e-8, 3e-10, 5e-10
_MAPPING, _CALL_OF_A_LIBRARY = 4e-4, 2e-3


@dataclass(frozen=True)
class Survey:
    """A module is `confined` if its outputs make sense only for values in its circuits' range."""

    anatomy: Anatomy
    front: Front
    loops: list[RowLoop]
    returns: Returns
    confined: bool


def survey(shell: Shell, x: Tensor, classifies: bool) -> Survey:
    with torch.random.fork_rng(devices=[]), shell.borrowed():
        torch.manual_seed(0)
        anatomy = anatomy_of(shell, x)
        front, loops = Front(shell, anatomy, x), find_row_loops(shell, x)
        within = {
            each for loop in loops for each in loop.module.modules() if each is not loop.module
        }
        if inside := within.intersection(front.modules):
            if sum(p.numel() for module in inside for p in module.parameters()) < _LARGE_FRONT:
                front.use([module for module in front.modules if module not in inside])
            else:
                loops = [loop for loop in loops if inside.isdisjoint(loop.module.modules())]
        for loop in loops:
            loop.install()
        batch = torch.cat(two_batches(x))
        outputs = _under_many_weights(shell, anatomy, batch, exactly)
        returns = kind_of(outputs[outputs.isfinite().all(1)], classifies)
        try:
            wild = _under_many_weights(shell, anatomy, batch, _wildly, factors=(1,))
            leaves_its_range = returns == "probabilities" and kind_of(wild, classifies) != returns
            confined = leaves_its_range or not wild.isfinite().all()
        except (RuntimeError, ValueError):
            confined = True
    return Survey(anatomy, front, loops, returns, confined)


def _wildly(part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
    return 3 * torch.randn(len(rows[0]) if rows else 1, part.circuit.n_outputs, dtype=part.dtype)


@torch.no_grad()
def _under_many_weights(
    shell: Shell, anatomy: Anatomy, x: Tensor, run: Runner, factors: Sequence[int] = _WEIGHT_FACTORS
) -> Tensor:
    """Outputs, (rows, columns), that fill the range that training could reach."""
    given, found = {parameter: parameter.data for parameter in anatomy.trainable}, []
    for factor in factors:
        for parameter in (each for each in shell.root.parameters() if each in given):
            noise = (factor != 1) * torch.randn_like(parameter)
            parameter.data = factor * (given[parameter] + noise)
        found.append(shell.outputs(x.clone(), run).reshape(len(x), -1))
    for changed, data in given.items():
        changed.data = data
    return torch.cat(found).double()


class _Counter(TorchFunctionMode):
    """A time for training on what runs within it. It is counted, so that it is always the same."""

    seconds = _STEP

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        made = function(*args, **(kwargs or {}))
        if isinstance(made, Tensor):
            weighs = function.__name__.startswith(("conv", "linear")) and len(args) > 1
            each = _VALUE + (args[1][0].numel() * _IN_TORCH if weighs else 0)
            self.seconds += _CALL + each * made.numel()
        return made

    def run(self, part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
        circuit, count = part.circuit, len(rows[0]) if rows else 1
        each = (circuit.cost().multiply_adds or 0) * _IN_CIRCUIT
        if not circuit.traced:
            each = _CALL_OF_A_LIBRARY * (1 + 2 * (circuit.n_inputs + circuit.n_weights))
        self.seconds += _CIRCUIT_CALL + count * each
        return torch.full((count, circuit.n_outputs), 1 / circuit.n_outputs, dtype=part.dtype)


def step_seconds(shell: Shell, found: Survey, x: Tensor, batch_size: int) -> float:
    """A rough time for one step of training."""
    rows = torch.arange(batch_size) % len(x)
    with shell.borrowed():
        shell.root.eval()
        for loop in found.loops:
            loop.install()
        tables = found.front.tables(x, exactly, "counted")
        shell.outputs(x[rows], exactly)
        with found.front.giving(tables, rows), _Counter() as counter:
            shell.outputs(x[rows], counter.run)
    updating = sum(_CALL + each.numel() * _VALUE for each in found.anatomy.trainable)
    return float(f"{counter.seconds + updating + _MAPPING * len(found.loops):.2g}")
