"""A small convolutional network: what a practitioner would try first on images."""

from typing import Any

from qreferee.errors import ModelError
from qreferee.models.contract import Request, Shape
from qreferee.models.users.networks.settings import TorchSchedule

_LEAST_SIDE, _MOST_CHANNELS = 4, 4


def image_shape(row_shape: tuple[int, ...] | None) -> tuple[int, int, int] | None:
    """The channels, height and width of a row that can be an image, whose channels may be last."""
    shape = (1, *row_shape) if row_shape and len(row_shape) == 2 else row_shape or ()
    if len(shape) != 3:
        return None
    if shape[2] <= _MOST_CHANNELS < shape[0]:
        shape = (shape[2], *shape[:2])
    return (shape[0], shape[1], shape[2]) if min(shape[1:]) >= _LEAST_SIDE else None


class Convolutional(TorchSchedule):
    label = "convolutional network"

    def build(self, request: Request) -> Any:
        from qreferee.models.users.networks.small_network import SmallClassifier, SmallNetwork

        if not (shape := image_shape(request.row_shape)):
            raise ModelError("it needs rows that are images. Give the table a `row_shape`.")
        kind = SmallClassifier if request.task == "classification" else SmallNetwork
        return kind(self, request, shape)

    def multiply_adds(self, shape: Shape) -> float:
        return 200 * shape.inputs

    def seconds(self, shape: Shape) -> float:
        return 0.01 + self.steps_for(shape.rows) * (3e-4 + self.batch_size * shape.inputs * 1e-7)
