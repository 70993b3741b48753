"""The classical rivals of a trained circuit."""

from abc import abstractmethod
from itertools import count, pairwise
from math import pi
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from qreferee.models.contract import Choice, Range, Request, Shape
from qreferee.models.training.schedule import Schedule

if TYPE_CHECKING:
    import numpy as np

    from qreferee.models.training.layers import Layer


class Rival(Schedule):
    """The smallest classical body of its kind that has the parameters asked for, head included."""

    @abstractmethod
    def layers(self, inputs: int, units: int, rng: "np.random.Generator") -> "list[Layer]":
        """The body, with that many units in each hidden layer."""

    def hidden_layers(self) -> int:
        return 1

    def units(self, inputs: int, scores: int, parameters: int) -> int:
        def size(units: int) -> int:
            widths = [inputs, *[units] * self.hidden_layers(), scores]
            return sum((before + 1) * after for before, after in pairwise(widths))

        return next(units for units in count(1) if size(units) >= parameters)

    def build(self, request: Request) -> Any:
        import numpy as np

        from qreferee.models.training.layers import Body
        from qreferee.models.training.loop import Learner

        def body(inputs: int, scores: int) -> Body:
            units = self.units(inputs, scores, request.shape.width)
            return Body(self.layers(inputs, units, np.random.default_rng(request.seed)))

        classifies = request.task == "classification"
        return Learner(body, self, classifies, request.seed, tuned_rows=request.tuned_rows)

    def multiply_adds(self, shape: Shape) -> float:
        return shape.width

    def seconds(self, shape: Shape) -> float:
        return 0.005 + self.steps_for(shape.rows) * (7e-5 + self.batch_size * shape.width * 2e-9)


class Network(Rival):
    activation: Literal["silu", "tanh", "relu"] = "silu"
    depth: int = Field(1, ge=1, le=8, description="Hidden layers, all of one width.")

    label = "neural network"
    search: ClassVar[dict[str, Range | Choice]] = Schedule.search | {
        "activation": Choice(choices=["silu", "tanh"]),
        "depth": Choice(choices=[1, 2]),
    }

    def hidden_layers(self) -> int:
        return self.depth

    def layers(self, inputs: int, units: int, rng: "np.random.Generator") -> "list[Layer]":
        from qreferee.models.training.layers import Activation, Dense

        layers: list[Layer] = []
        for before in [inputs, *[units] * (self.depth - 1)]:
            layers += [Dense.drawn(before, units, rng, 1.0, 0.5), Activation(self.activation)]
        return layers


class TrainableFourier(Rival):
    input_scaling: float = Field(1.0, gt=0, description="The spread of the first frequencies.")

    label = "trainable Fourier features"
    search: ClassVar[dict[str, Range | Choice]] = Schedule.search | {
        "input_scaling": Range(low=0.2, high=8, log=True)
    }

    def layers(self, inputs: int, units: int, rng: "np.random.Generator") -> "list[Layer]":
        from qreferee.models.training.layers import Activation, Dense

        return [Dense.drawn(inputs, units, rng, self.input_scaling, pi), Activation("cos")]
