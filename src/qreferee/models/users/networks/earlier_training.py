"""Whether a module that is partly frozen was trained on these labels before it was handed over."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qreferee.models.users.networks.anatomy import exactly
from qreferee.models.users.networks.heads import Head
from qreferee.models.users.networks.shell import Shell
from qreferee.models.users.networks.survey import Survey

_MOST_ROWS = 128
# An untrained module's loss is about the same whichever row's label an output is set against.
_TELLING_RATIO = 0.7


@torch.no_grad()
def knows_the_labels(
    shell: Shell, found: Survey, x: Tensor, y: np.ndarray, classifies: bool
) -> bool:
    """The module must be borrowed, with its weights still as they were given."""
    anatomy = found.anatomy
    if not anatomy.kept and anatomy.trainable.issuperset(anatomy.angles):
        return False
    rng = np.random.default_rng(0)
    chosen = rng.permutation(len(x))[:_MOST_ROWS]
    x, y = x[torch.from_numpy(chosen)], y[chosen]
    with found.front.giving(found.front.tables(x, exactly, "given"), torch.arange(len(x))):
        outputs = shell.outputs(x, exactly)
    head = Head(found.returns, y, classifies, len(y))
    forms = [head.targets(outputs)]
    if not classifies:
        forms.append(torch.tensor(y).to(outputs).reshape(outputs.shape))
    shuffled = torch.from_numpy(rng.permutation(len(x)))
    return any(
        head.loss(outputs, targets) < _TELLING_RATIO * head.loss(outputs, targets[shuffled])
        for targets in forms
    )


def doubts(kept: int, knew_the_labels: bool, weights_from: str | None) -> Iterator[dict[str, Any]]:
    """The departures that follow from keeping this many classical weights that do not train."""
    if weights_from and knew_the_labels:
        yield {
            "sentence": "It already predicted the labels, so `weights_from` was taken to cover "
            "only its frozen weights, and all others were drawn afresh."
        }
    if weights_from or not kept:
        return
    advice = "If no scored row shaped them, say where they came from in `weights_from`."
    if knew_the_labels:
        # Sharing them is not enough, since what was trained beside a circuit suits it best.
        yield {
            "sentence": f"It already predicted the labels, and its {kept:,} frozen weights were "
            f"kept. So no claim on it is supported. {advice}",
            "can_flatter": True,
        }
    else:
        yield {
            "sentence": f"Its {kept:,} frozen weights may have been fitted on these rows. Only its "
            f"matched rivals share them, so no lead over a challenger counts. {advice}",
            "can_flatter_all_matched_arms": True,
        }
