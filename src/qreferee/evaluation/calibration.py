"""Probabilities from any arm's class scores, by one rule that is fitted on validation rows.

The rule is softmax(slope · score + bias), with a positive slope and a bias for each class, so it
keeps the order of rows when there are two classes. Scores that are already probabilities enter by
their logarithm, which lets a well calibrated model stay as it is.
"""

from collections.abc import Sequence

import numpy as np

# A forest gives some classes a probability of zero, and is sometimes wrong to.
_LEAST_PROBABILITY = 1e-3
# The share of each prediction that is spread over all classes, which bounds one row's log loss.
_DOUBT = 1e-4
_LEAST_SLOPE = 1e-3
_NEWTON_STEPS = 40


def calibrate(scores: np.ndarray, y: np.ndarray) -> list[float]:
    """Fit the rule to scores of shape (rows, classes), or (rows,) for the second of two classes.

    The result is [1 if the logarithm is taken, else 0; the slope; each class's bias].
    """
    return list(_fitted(_by_class(scores)[None], y)[0].tolist())


def probabilities(scores: np.ndarray, calibration: Sequence[float]) -> np.ndarray:
    """Each class's probability, of shape (rows, classes)."""
    return _applied(_by_class(scores)[None], np.array([calibration]))[0]


def calibrated(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit and apply the rule to each of a batch of scores, of shape (batch, rows, classes)."""
    return _applied(scores, _fitted(scores, y))


def evidence_of(scores: np.ndarray) -> np.ndarray:
    """Scores of shape (rows, classes) on the scale on which the rule is linear."""
    return _evidence(scores[None], np.array([are_probabilities(scores)]))[0]


def are_probabilities(scores: np.ndarray) -> bool:
    # Loose enough for probabilities that were saved with two decimals.
    slack = min(0.005 * scores.shape[-1], 0.05) + 1e-9
    return bool(scores.min() >= 0 and np.abs(scores.sum(axis=-1) - 1).max() <= slack)


def _by_class(scores: np.ndarray) -> np.ndarray:
    scores = np.asarray(scores, dtype=float)
    if scores.ndim == 2:
        return scores
    return np.column_stack([-scores, scores]) / 2


def _evidence(scores: np.ndarray, logarithmic: np.ndarray) -> np.ndarray:
    # Below zero, where a ridge readout may stray, the logarithm goes on as a straight line.
    logs = np.log(np.maximum(scores, 0) + _LEAST_PROBABILITY) + np.minimum(scores, 0)
    evidence = np.where(logarithmic[:, None, None], logs, scores)
    return evidence - evidence.mean(axis=2, keepdims=True)


def _log_softmax(evidence: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    logits = parameters[:, :1, None] * evidence + parameters[:, None, 1:]
    logits -= logits.max(axis=2, keepdims=True)
    return logits - np.log(np.exp(logits).sum(axis=2, keepdims=True))


def _applied(scores: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    chances = np.exp(_log_softmax(_evidence(scores, fitted[:, 0] > 0), fitted[:, 1:]))
    return (1 - _DOUBT) * chances + _DOUBT / scores.shape[2]


def _fitted(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    _, rows, classes = scores.shape
    sums_to_one = np.abs(scores.sum(axis=2) - 1).max(axis=1) < 1e-4
    logarithmic = sums_to_one & (scores.min(axis=(1, 2)) >= 0)
    evidence = _evidence(scores, logarithmic)
    # A quantile, so that one wild row does not set the unit.
    unit = np.quantile(np.abs(evidence).max(axis=2), 0.9, axis=1)
    unit[unit < 1e-12] = 1
    evidence = np.clip(evidence / unit[:, None, None], -10, 10)
    # One more row, shared by all classes, keeps the slope finite when every row is right.
    truth = ((y[:, None] == np.arange(classes)) * rows + 1 / classes) / (rows + 1)
    truth /= truth.sum(axis=1, keepdims=True)

    parameters = _most_probable(evidence, truth)
    useless = parameters[:, 0] < _LEAST_SLOPE
    parameters[useless] = [_LEAST_SLOPE, *np.log(truth.mean(axis=0))]
    parameters[:, 0] /= unit
    return np.column_stack([logarithmic, parameters])


def _most_probable(evidence: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each batch's slope and biases, by Newton's method, under a normal prior around zero."""
    batch, _, classes = evidence.shape
    # Many biases would overfit a few rows, so the prior tightens as classes are added.
    precision = np.array([1e-3, *[classes / 8] * classes])

    def loss(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = _log_softmax(evidence, parameters)
        return parameters**2 @ precision / 2 - np.einsum("brk,rk->b", logs, truth), np.exp(logs)

    parameters, stride = np.zeros((batch, classes + 1)), np.ones(batch)
    lowest, chances = loss(parameters)
    diagonal = np.arange(classes + 1)
    for _ in range(_NEWTON_STEPS):
        errors = chances - truth
        slope = np.einsum("brk,brk->b", errors, evidence)
        gradient = np.column_stack([slope, errors.sum(axis=1)]) + precision * parameters
        spread = chances * (evidence - np.einsum("brk,brk->br", chances, evidence)[..., None])
        hessian = np.empty((batch, classes + 1, classes + 1))
        hessian[:, 0, 0] = np.einsum("brk,brk->b", spread, evidence)
        hessian[:, 0, 1:] = hessian[:, 1:, 0] = spread.sum(axis=1)
        hessian[:, 1:, 1:] = -chances.transpose(0, 2, 1) @ chances
        hessian[:, diagonal[1:], diagonal[1:]] += chances.sum(axis=1)
        hessian[:, diagonal, diagonal] += precision
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        moving = np.einsum("bp,bp->b", step, gradient) > 1e-6
        if not moving.any():
            break
        tried = parameters - stride[:, None] * step
        found, tried_chances = loss(tried)
        better = moving & (found < lowest)
        parameters[better], lowest[better] = tried[better], found[better]
        chances[better] = tried_chances[better]
        stride = np.where(better, 1.0, stride / 2)
    return parameters
