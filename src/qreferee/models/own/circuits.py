"""Users' circuits, in PennyLane or Perceval."""

from functools import partial
from inspect import signature
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from qreferee.errors import ModelError
from qreferee.models.contract import FeatureMap, Request, Shape
from qreferee.models.own.code import Code


class PennyLane(FeatureMap, Code):
    """`code` names a QNode of one row, or a function that returns one."""

    row_scale: float = Field(1.0, gt=0, description="Multiplies a row before the circuit gets it.")
    entangle: bool = Field(True, description="If false, the circuit runs without its CNOTs.")

    label = "the user's PennyLane circuit"

    def make(self, request: Request) -> Any:
        from pennylane import QNode

        from qreferee.models.own.qnodes import QNodeFeatures, bound, without_cnots

        qnode = self.function(request)
        given = self.arguments(qnode.func if isinstance(qnode, QNode) else qnode, request)
        advice = "it must be a QNode, made by @qml.qnode(device), or a function that returns one"
        if not isinstance(qnode, QNode):
            try:
                signature(qnode).bind(**given)
            except TypeError as error:
                raise ModelError(f"{advice}. Calling it failed: {error}.") from None
            qnode, given = qnode(**given), {}
        if not isinstance(qnode, QNode):
            raise ModelError(f"{advice}.")
        qnode = qnode if self.entangle else without_cnots(qnode)
        return QNodeFeatures(bound(qnode, given, self.variables(request)), self.row_scale)

    def caveat(self) -> str | None:
        if not self.entangle:
            return super().caveat()
        fixed = "only the readout was trained here, not the circuit's weights"
        return f"{fixed}; {more}" if (more := super().caveat()) else f"{fixed}."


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
