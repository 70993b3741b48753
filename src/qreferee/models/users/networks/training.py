"""The one loop that trains a module in every matched arm: by Adam, or by the user's optimiser."""

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby, islice
from math import cos, isfinite, pi, sqrt
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from qreferee.errors import ModelError
from qreferee.models.contract import FailedTrial
from qreferee.models.users.networks.settings import TorchSchedule

# Angles and the head must travel far. At their rate, hidden layers would saturate or die.
_RATE, _HIDDEN_SHARE = 0.2, 0.1
_WARM_UP = 0.1
# A unit's input moves by the rate times its number of inputs, so wider layers get lower rates.
_USUAL_FAN_IN = 8
_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99


class Optimiser(Protocol):
    def step(self, loss: Callable[[], Tensor], progress: float) -> float:
        """Take one step, and return the loss. `progress` runs from 0 toward 1."""


class Adam:
    """Adam with a rate that rises at first, and then falls to 0 along a cosine.

    The parameters become views of one array. A step of Torch's own Adam would cost as much as all
    the rest, for a network as small as most hybrids.
    """

    def __init__(
        self,
        parameters: Sequence[Tensor],
        schedule: TorchSchedule,
        angles: Collection[Tensor] = frozenset(),
        head: Collection[Tensor] = frozenset(),
    ) -> None:
        self._parameters, self._steps, self._groups = parameters, 0, []
        ordered = sorted(parameters, key=lambda each: str(each.dtype))
        for _, alike in groupby(ordered, key=lambda each: each.dtype):
            group = list(alike)
            sizes = [each.numel() for each in group]
            values = torch.cat([each.data.reshape(-1) for each in group])
            slopes, rates, decays = torch.zeros_like(values), [], []
            for each, value, slope in zip(
                group, values.split(sizes), slopes.split(sizes), strict=True
            ):
                each.data, each.grad = value.view(each.shape), slope.view(each.shape)
                fan_in = each[0].numel() if each.dim() > 1 and each not in angles else 0
                share = 1 if each in angles or each in head else _HIDDEN_SHARE
                rates.append(share * sqrt(_USUAL_FAN_IN / max(fan_in, _USUAL_FAN_IN)))
                # The decay is the same whatever the rate, so that each is tuned for itself.
                decays.append(schedule.weight_decay / schedule.rate_factor * bool(fan_in))
            flat = values.numpy()
            each_value = (np.repeat(np.array(of, flat.dtype), sizes) for of in (rates, decays))
            moments = np.zeros((2, len(flat)), flat.dtype)
            self._groups.append((flat, slopes.numpy(), *moments, *each_value))
        self._rate = _RATE * schedule.rate_factor

    def step(self, loss: Callable[[], Tensor], progress: float) -> float:
        (value := loss()).backward(inputs=self._parameters)
        self._steps += 1
        rate = self._rate * cos(pi / 2 * progress) ** 2 * min(1, 0.05 + progress / _WARM_UP)
        unbiased = sqrt(1 - _SECOND_MOMENTUM**self._steps) / (1 - _MOMENTUM**self._steps)
        for values, slopes, mean, square, rates, decays in self._groups:
            mean += (1 - _MOMENTUM) * (slopes - mean)
            square += (1 - _SECOND_MOMENTUM) * (slopes * slopes - square)
            values -= rate * rates * (unbiased * mean / (np.sqrt(square) + 1e-9) + decays * values)
            slopes.fill(0)
        return value.item()


class UsersOptimiser:
    """`given` is an optimiser, whose settings are copied, or what makes one of the parameters."""

    def __init__(self, given: Any, parameters: Sequence[Tensor], rate_factor: float) -> None:
        if isinstance(given, torch.optim.Optimizer):
            made = type(given)([group.copy() for group in given.param_groups])  # type: ignore[call-arg]
        else:
            made = given(list(parameters))
        if not isinstance(made, torch.optim.Optimizer):
            raise ModelError(
                "its `optimiser` must make a Torch optimiser of the parameters, as does "
                "`lambda parameters: torch.optim.Adam(parameters, lr=0.01)`."
            )
        for group in made.param_groups:
            # A scheduler may have lowered the rate of one that has been used.
            group["lr"] = rate_factor * group.get("initial_lr", group["lr"])
        self._optimiser = made

    def step(self, loss: Callable[[], Tensor], progress: float) -> float:
        def closure() -> Any:
            self._optimiser.zero_grad()
            (value := loss()).backward()
            return value.detach()

        return float(self._optimiser.step(closure))


def train(
    loss_of: Callable[[Tensor], Tensor],
    optimiser: Optimiser,
    schedule: TorchSchedule,
    rows: int,
    seed: int,
    first_progress: float = 0,
) -> list[float]:
    """The loss at each step. `loss_of` takes the positions of a batch's rows."""
    steps, losses = schedule.steps_for(rows), []
    first = round(first_progress * steps)
    batches = islice(_batches(rows, schedule.batches_for(rows), seed), first, steps)
    with np.errstate(all="ignore"):
        for step, batch in enumerate(batches, first):
            losses.append(optimiser.step(lambda at=batch: loss_of(at), step / steps))  # type: ignore[misc]
            if not isfinite(losses[-1]):
                raise FailedTrial("its loss became NaN or infinite")
    return losses


def _batches(rows: int, count: int, seed: int) -> Iterator[Tensor]:
    """They have a stream of their own, so that every arm sees the same ones."""
    rng = np.random.default_rng([seed, 1])
    while True:
        yield from torch.from_numpy(rng.permutation(rows)).tensor_split(count)
