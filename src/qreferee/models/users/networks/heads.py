"""What a module's outputs mean, and so the loss that trains it and the way that it predicts."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from qreferee.circuits.source import describe
from qreferee.errors import ModelError
from qreferee.models.users.networks.settings import Returns

Loss = Callable[[Tensor, Tensor], Tensor]

_TINY, _ROUNDING = 1e-7, 1e-4
# These compare two numbers in any unit, so the target may be rescaled for them.
_PLAIN_LOSSES = (
    nn.MSELoss, nn.L1Loss, nn.SmoothL1Loss, nn.HuberLoss,
    functional.mse_loss, functional.l1_loss, functional.smooth_l1_loss, functional.huber_loss,
)  # fmt: skip
_RANGES = {"unit_value": (0.0, 1.0), "expectation": (-1.0, 1.0)}


def kind_of(outputs: Tensor, classifies: bool) -> Returns:
    """`outputs`, (rows, columns), come from weights of many sizes, so a free score is large."""
    is_positive = bool(outputs.min() >= -_ROUNDING)
    is_bounded = bool(outputs.abs().max() <= 1 + _ROUNDING)
    if not classifies:
        return "value" if not is_bounded else "unit_value" if is_positive else "expectation"
    if outputs.shape[1] > 1 and outputs.logsumexp(1).abs().max() < _ROUNDING:
        return "log_probabilities"
    if is_bounded and is_positive:
        return "probabilities"
    return "expectation" if is_bounded and outputs.shape[1] == 1 else "logits"


class Head:
    """The meaning of the outputs for one fit.

    A numeric target is rescaled by its first `tuned` values, to suit the outputs' range.
    If the user trains it, by their `loss` or `by_user` altogether, a lone score may be on any
    scale, so its threshold is learned from the training rows.
    """

    def __init__(
        self,
        returns: Returns,
        y: np.ndarray,
        classifies: bool,
        tuned: int,
        loss: Loss | None = None,
        by_user: bool = False,
    ) -> None:
        self._returns, self._y, self._classifies, self._loss = returns, y, classifies, loss
        self._seen = np.unique(y)
        self._is_users = by_user or loss is not None
        self._link: Any = None
        self._shift, self._scale = 0.0, 1.0
        is_plain = type(loss) in _PLAIN_LOSSES or loss in _PLAIN_LOSSES
        if not classifies and (is_plain or not self._is_users):
            self._shift, self._scale = _rescaling(y[:tuned], _RANGES.get(returns))

    def targets(self, outputs: Tensor) -> Tensor:
        """The targets of all rows, in the form that the loss takes. `outputs` are of a few rows."""
        failures = []
        for targets in self._forms(outputs):
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("error", "Using a target size")
                    self.loss(outputs, targets[: len(outputs)])
                return targets
            except (RuntimeError, ValueError, IndexError, UserWarning) as error:
                failures.append(error)
        raise ModelError(f"its loss does not take its outputs: {describe(failures[0])}.")

    def _forms(self, outputs: Tensor) -> Iterator[Tensor]:
        y, columns = torch.tensor(self._y), outputs[0].numel()
        if columns > 1:
            yield y.long()
            values = functional.one_hot(y.long(), columns)
        elif self._classifies and self._is_signed:
            values = 2 * y - 1
        else:
            values = (y - self._shift) / self._scale
        yield values.to(outputs.dtype).reshape(len(y), *outputs.shape[1:])

    @property
    def _is_signed(self) -> bool:
        """Whether two classes are -1 and 1, and not 0 and 1."""
        name = getattr(self._loss, "__name__", type(self._loss).__name__).lower().replace("_", "")
        if "bce" in name or "binarycrossentropy" in name:
            return False
        return self._returns == "expectation" or "hinge" in name or "margin" in name

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        if self._loss:
            loss = self._loss(outputs, targets)
            return loss.mean() if loss.dim() else loss
        if not self._classifies or self._returns == "expectation":
            return functional.mse_loss(outputs, targets)
        if outputs.shape == targets.shape:
            if self._returns == "probabilities":
                return functional.binary_cross_entropy(outputs.clamp(0, 1), targets)
            return functional.binary_cross_entropy_with_logits(outputs, targets)
        return functional.cross_entropy(self._logits(outputs.flatten(1)), targets)

    def _logits(self, outputs: Tensor) -> Tensor:
        return (outputs.clamp(min=0) + _TINY).log() if self._returns == "probabilities" else outputs

    def described(self) -> str:
        if self._loss:
            return "its own loss"
        is_squared = not self._classifies or self._returns == "expectation"
        return "squared error" if is_squared else "cross-entropy"

    def needs_link(self, columns: int) -> bool:
        return self._classifies and columns == 1 and self._is_users

    def fit_link(self, outputs: Tensor) -> None:
        scores = outputs.double().numpy()
        self._spread = scores.std() or 1.0
        self._link = LogisticRegression(C=100).fit(scores / self._spread, self._y)

    def values(self, outputs: Tensor) -> np.ndarray:
        return self._shift + self._scale * outputs[:, 0].double().numpy()

    def probabilities(self, outputs: Tensor) -> np.ndarray:
        """A column for each class that it has seen, from outputs of the shape (rows, columns)."""
        outputs = outputs.double()
        if outputs.shape[1] > 1:
            return self._logits(outputs[:, self._seen]).softmax(1).numpy()
        if self._link:
            slope = self._link.coef_[0, 0] / self._spread
            second = torch.sigmoid(slope * outputs + self._link.intercept_[0])
        elif self._returns == "probabilities":
            second = outputs.clamp(0, 1)
        else:
            # This has the slope of (1 + ⟨Z⟩) / 2 at 0, and serves a stand-in that passes 1 too.
            second = torch.sigmoid(outputs * (2 if self._returns == "expectation" else 1))
        return torch.hstack([1 - second, second]).numpy()[:, self._seen]

    def labels(self, outputs: Tensor) -> np.ndarray:
        chances = self.probabilities(outputs)
        return np.where(
            np.isfinite(chances).all(axis=1), self._seen[chances.argmax(axis=1)], np.nan
        )


def _rescaling(y: np.ndarray, bounds: tuple[float, float] | None) -> tuple[float, float]:
    """The shift and scale that take outputs to the target's unit. Bounded ones must reach it."""
    if bounds is None:
        return float(y.mean()), float(y.std() or 1)
    low, high = bounds
    if low <= y.min() and y.max() <= high:
        return 0.0, 1.0
    scale = float(np.ptp(y) or 1) / (high - low)
    return float(y.min()) - low * scale, scale
