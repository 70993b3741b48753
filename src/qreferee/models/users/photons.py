"""The `perceval` arm: a photonic circuit as features, for which nothing is searched by default."""

from math import comb
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.contract import Choice, Range, Shape
from qreferee.models.users.circuits import CircuitMap


class Perceval(CircuitMap):
    """A photonic circuit, as a function of one row. Its output probabilities are the features."""

    input_state: list[Annotated[int, Field(ge=0)]] = Field(
        min_length=2, description="Photons in each mode."
    )
    outputs: Literal["all", "unbunched"] = Field(
        "all", description="Every output state, or those with at most one photon in each mode."
    )

    label = "the Perceval circuit"
    search: ClassVar[dict[str, Range | Choice]] = {}

    @model_validator(mode="after")
    def _check_photons(self) -> Self:
        photons = sum(self.input_state)
        if photons == 0 or (self.outputs == "unbunched" and photons >= len(self.input_state)):
            raise ValueError(
                "'input_state' needs a photon, and for unbunched outputs an empty mode"
            )
        return self

    def own_width(self, shape: Shape) -> int | None:
        if self.n_outputs or self.detectors or self.noise_model:
            return self.n_outputs
        modes, photons = len(self.input_state), sum(self.input_state)
        return comb(modes if self.outputs == "unbunched" else modes + photons - 1, photons)
