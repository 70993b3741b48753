"""The arithmetic of one step that every body shares.

It is compiled, since on a small batch NumPy's calls would cost more than a small circuit does.
"""

from math import exp, log, sqrt

import numpy as np

from qreferee.simulators.compiled import kernel

_MOMENTUM, _SECOND_MOMENTUM = 0.9, 0.99


@kernel(error_model="numpy")
def _loss(scores: np.ndarray, targets: np.ndarray, classifies: bool) -> float:
    """One row's loss. Its derivative in the scores takes their place."""
    loss = 0.0
    if classifies:
        # With one score, that of the other class is 0.
        top = max(scores.max(), 0.0) if len(scores) == 1 else scores.max()
        total = exp(-top) if len(scores) == 1 else 0.0
        for k in range(len(scores)):
            loss -= scores[k] * targets[k]
            scores[k] = exp(scores[k] - top)
            total += scores[k]
        for k in range(len(scores)):
            scores[k] = scores[k] / total - targets[k]
        return loss + top + log(total)
    for k in range(len(scores)):
        scores[k] -= targets[k]
        loss += scores[k] ** 2 / 2
    return loss


@kernel(error_model="numpy")
def through_head(
    outputs: np.ndarray,
    centre: np.ndarray,
    scale: float,
    head: np.ndarray,
    targets: np.ndarray,
    classifies: bool,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The mean loss of the head on (outputs − centre)·scale, and its gradients in both.

    The head has a column for each score, whose last entry is its bias.
    """
    rows, width = outputs.shape
    in_outputs, in_head = np.zeros((rows, width)), np.zeros(head.shape)
    scores, loss = np.empty(head.shape[1]), 0.0
    for row in range(rows):
        for k in range(len(scores)):
            scores[k] = head[width, k]
            for j in range(width):
                scores[k] += (outputs[row, j] - centre[j]) * scale * head[j, k]
        loss += _loss(scores, targets[row], classifies)
        for k in range(len(scores)):
            slope = scores[k] / rows
            in_head[width, k] += slope
            for j in range(width):
                in_head[j, k] += slope * (outputs[row, j] - centre[j]) * scale
                in_outputs[row, j] += slope * scale * head[j, k]
    return loss / rows, in_outputs, in_head


@kernel(error_model="numpy")
def adam_step(
    weights: np.ndarray,
    gradient: np.ndarray,
    decay: np.ndarray,
    moments: np.ndarray,
    rate: float,
    count: int,
) -> None:
    """Step number `count`, from 1. `moments` holds running means of the gradient and its square."""
    rate *= sqrt(1 - _SECOND_MOMENTUM**count) / (1 - _MOMENTUM**count)
    for at in range(len(weights)):
        slope = gradient[at] + decay[at] * weights[at]
        moments[0, at] += (1 - _MOMENTUM) * (slope - moments[0, at])
        moments[1, at] += (1 - _SECOND_MOMENTUM) * (slope * slope - moments[1, at])
        weights[at] -= rate * moments[0, at] / (sqrt(moments[1, at]) + 1e-9)
