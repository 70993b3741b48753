"""Fresh weights for a borrowed module, so that nothing that was fitted before survives."""

from collections.abc import Collection, Iterable
from math import pi

import torch
from torch import Tensor, nn

from qreferee.models.users.networks.settings import Start

# Angles that are all 0 often sit where every gradient is 0, so they start this far from there.
_NUDGE = 0.01
_SMALL_ANGLE = 0.1


def frozen_modules(root: nn.Module, trainable: Collection[Tensor]) -> set[nn.Module]:
    """The modules that have parameters but none that trains, and all the modules within them."""
    frozen: set[nn.Module] = set()
    for module in root.modules():
        own = list(module.parameters())
        if own and not any(parameter in trainable for parameter in own):
            frozen.update(module.modules())
    return frozen


def redraw_classical(root: nn.Module, trainable: set[Tensor], of_circuits: set[Tensor]) -> None:
    """Torch's own layers are drawn as Torch draws them, and any other array at its given scale."""
    frozen, left = frozen_modules(root, trainable), trainable - of_circuits
    for module in (each for each in root.modules() if each not in frozen):
        own = set(module.parameters())
        is_torchs = any(kind.__module__.startswith("torch.") for kind in type(module).__mro__[:-2])
        if is_torchs and hasattr(module, "reset_parameters") and own <= left:
            module.reset_parameters()  # type: ignore[operator]
            left = left - own
        elif hasattr(module, "reset_running_stats"):
            module.reset_running_stats()  # type: ignore[operator]
    for parameter in (each for each in root.parameters() if each in left):
        parameter.data = _like(parameter.data)


def redraw_angles(angles: Iterable[Tensor], start: Start) -> None:
    for parameter in angles:
        if start == "wide":
            parameter.data = 2 * pi * torch.rand_like(parameter)
        elif start == "own" and parameter.any():
            parameter.data = _like(parameter.data)
        else:
            spread = _SMALL_ANGLE if start == "small" else _NUDGE
            parameter.data = spread * torch.randn_like(parameter)


def _like(given: Tensor) -> Tensor:
    """Normal values of the same mean and spread. An array of equal values was never trained."""
    spread = given.std() if given.numel() > 1 else given.abs().sum() / 2
    return given.mean() + spread * torch.randn_like(given)
