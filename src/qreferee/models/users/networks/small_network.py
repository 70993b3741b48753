"""The estimator of the `convolutional` challenger."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from qreferee.models.contract import Request
from qreferee.models.users.networks.heads import Head
from qreferee.models.users.networks.settings import TorchSchedule
from qreferee.models.users.networks.training import Adam, train

_FIRST_CHANNELS, _MOST_CHANNELS, _LAST_SIDE = 12, 48, 4
_ROWS_AT_ONCE = 256


class SmallNetwork:
    """Convolutions that halve the image until it is at most 4 by 4, and then a linear layer."""

    def __init__(self, schedule: TorchSchedule, request: Request, shape: tuple[int, ...]) -> None:
        self._schedule, self._request, self._shape = schedule, request, shape

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        classes = int(y.max()) + 1 if self._request.task == "classification" else 0
        self._head = Head("logits" if classes else "value", y, bool(classes), len(y))
        self._centre, self._spread = z.mean(), z.std() or 1
        x = self._images(z)
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.manual_seed(self._request.seed)
            net = self._net = _network(self._shape, classes or 1)
            targets = self._head.targets(net(x[:2]))
            optimiser = Adam(list(net.parameters()), self._schedule)
            train(
                lambda rows: self._head.loss(net(x[rows]), targets[rows]),
                optimiser,
                self._schedule,
                len(x),
                self._request.seed,
            )
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self._head.values(self._outputs(z))

    def _images(self, z: np.ndarray) -> Tensor:
        given = self._request.row_shape or ()
        x = torch.tensor((z - self._centre) / self._spread, dtype=torch.float32)
        if len(given) == 3 and self._shape != given:
            return x.reshape(-1, *given).permute(0, 3, 1, 2)
        return x.reshape(-1, *self._shape)

    @torch.no_grad()
    def _outputs(self, z: np.ndarray) -> Tensor:
        return torch.cat([self._net(rows) for rows in self._images(z).split(_ROWS_AT_ONCE)])


class SmallClassifier(SmallNetwork):
    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self._head.probabilities(self._outputs(z))

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self._head.labels(self._outputs(z))


def _network(shape: tuple[int, ...], outputs: int) -> nn.Module:
    channels, height, width = shape
    layers: list[nn.Module] = []
    after = _FIRST_CHANNELS
    while not layers or max(height, width) > _LAST_SIDE:
        layers += [nn.Conv2d(channels, after, 4, stride=2, padding=(2, 2)), nn.ReLU()]
        channels, after = after, min(2 * after, _MOST_CHANNELS)
        height, width = height // 2 + 1, width // 2 + 1
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels * height * width, outputs))
