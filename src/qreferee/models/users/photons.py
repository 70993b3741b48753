"""Users' photonic circuits, in Perceval."""

from functools import partial
from math import comb
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.contract import FeatureMap, Request, Shape
from qreferee.models.users.code import Code


class Perceval(FeatureMap, Code):
    """A photonic circuit, as a function of one row. Its output probabilities are the features."""

    input_state: list[Annotated[int, Field(ge=0)]] = Field(
        min_length=2, description="Photons in each mode."
    )
    outputs: Literal["all", "unbunched"] = Field(
        "all", description="Every output state, or those with at most one photon in each mode."
    )
    twin: Literal["distinguishable"] | None = Field(
        None, description="The same circuit with photons that cannot interfere with each other."
    )

    label = "the user's Perceval circuit"
    has_fixed_inputs = True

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
        from qreferee.models.users.interferometers import CircuitFeatures

        function = self.named(request)
        circuit = partial(function, **self.arguments(function, request))
        return CircuitFeatures(circuit, self.input_state, self.outputs == "unbunched", self.is_twin)

    @property
    def is_twin(self) -> bool:
        return self.twin is not None

    def controls(self) -> dict[str, dict[str, Any]]:
        return {} if self.is_twin else {"distinguishable": {"twin": "distinguishable"}}
