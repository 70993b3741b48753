"""Users' circuits, in PennyLane or Perceval."""

from functools import partial
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.contract import FeatureMap, Request, Shape
from qreferee.models.own.code import Code


class PennyLane(FeatureMap, Code):
    """`code` names a QNode of one row, or a function that returns one."""

    label = "the user's PennyLane circuit"

    def make(self, request: Request) -> Any:
        from pennylane import QNode

        from qreferee.models.own.qnodes import QNodeFeatures

        named = self.function(request)
        if isinstance(named, QNode):
            return QNodeFeatures(partial(named, **self.arguments(named.func, request)))
        return QNodeFeatures(self.call(request))


class Perceval(FeatureMap, Code):
    """`code` names a function from one row to a circuit. Features are output probabilities."""

    input_state: list[Annotated[int, Field(ge=0)]] = Field(
        min_length=2, description="Photons in each mode."
    )
    outputs: Literal["all", "unbunched"] = Field(
        "all", description="Every output state, or those with at most one photon in each mode."
    )

    label = "the user's Perceval circuit"

    @model_validator(mode="after")
    def _check_photons(self) -> Self:
        photons = sum(self.input_state)
        if photons == 0 or (self.outputs == "unbunched" and photons >= len(self.input_state)):
            raise ValueError(
                "'input_state' needs a photon, and for unbunched outputs an empty mode"
            )
        return self

    def own_width(self, shape: Shape) -> int:
        modes, photons = len(self.input_state), sum(self.input_state)
        return comb(modes if self.outputs == "unbunched" else modes + photons - 1, photons)

    def seconds(self, shape: Shape) -> float:
        return shape.rows * 5e-4

    def make(self, request: Request) -> Any:
        from qreferee.models.own.interferometers import CircuitFeatures

        function = self.function(request)
        circuit = partial(function, **self.arguments(function, request))
        return CircuitFeatures(circuit, self.input_state, self.outputs == "unbunched")
