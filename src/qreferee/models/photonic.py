"""The photonic reservoir as an arm: row by row on a table, and recurrent on a series."""

from math import comb
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.contract import Choice, Comparison, FeatureMap, Range, Request, Shape
from qreferee.models.series_models import LEAKS
from qreferee.simulators.photonic import counts

_Photons = Annotated[int, Field(ge=1, le=counts.MAX_PHOTONS)]
_MOST_FITTED_MODES = 24


class Photonic(FeatureMap):
    n_modes: int | None = Field(
        None, ge=2, le=counts.MAX_MODES, description="By default the most, to 24, that fit."
    )
    n_photons: _Photons | Annotated[list[_Photons], Field(min_length=1)] = 2
    copies: int | None = Field(
        None,
        ge=1,
        le=counts.MAX_MEMBERS,
        description="Reservoirs per photon number. By default 1 if n_modes is given, else all "
        "that fit.",
    )
    depth: int = Field(1, ge=1, le=counts.MAX_DEPTH, description="Layers of phases.")
    gain: float = Field(0.1, gt=0, description="Radians of phase per unit of input.")
    feedback: float = Field(0.0, ge=0, description="The gain from the state to the phases.")
    leak: float = Field(1.0, gt=0, le=1, description="The share of the state renewed each step.")
    coincidences: int | None = Field(
        None, ge=1, le=10**15, description="Kept events per step; exact if absent."
    )
    indistinguishability: float = Field(1.0, ge=0, le=1)
    g2: float = Field(0.0, ge=0, le=1)
    transmittance: float = Field(1.0, gt=0, le=1)
    brightness: float = Field(1.0, gt=0, le=1)
    device: Literal["ascella", "belenos"] | None = Field(
        None, description="An operating point, in place of the four settings above."
    )

    label = "photonic reservoir"
    resource = "interference between photons"
    carries_state: ClassVar[bool] = False
    search: ClassVar[dict[str, Range | Choice]] = {
        "gain": Range(low=0.01, high=3, log=True),
        "depth": Choice(choices=[1, 2, 3]),
    }

    @property
    def photons(self) -> list[int]:
        return [self.n_photons] if isinstance(self.n_photons, int) else self.n_photons

    @property
    def noise(self) -> counts.Noise:
        own = counts.Noise(self.indistinguishability, self.g2, self.transmittance, self.brightness)
        if self.device and own != counts.IDEAL:
            raise ValueError("'device' sets the noise, so give either it or the noise settings")
        return counts.DEVICES[self.device].noise if self.device else own

    @model_validator(mode="after")
    def _check_optics(self) -> Self:
        if not self.carries_state and (self.feedback or self.leak < 1):
            raise ValueError(
                "'feedback' and 'leak' carry state from row to row, which only a series allows. "
                "On a table, leave them at 0 and 1."
            )
        modes, copies = self.size(1)
        counts.check_size(modes, self.photons, self.depth, copies, noisy=self.noise.distorts)
        return self

    def size(self, width: int) -> tuple[int, int]:
        """The modes and copies: as given, or else the most that fit in `width` columns."""
        if self.n_modes:
            return self.n_modes, self.copies or 1
        least = max(self.photons) + 1
        fitting = (
            modes
            for modes in range(least, _MOST_FITTED_MODES + 1)
            if counts.feature_count(modes, self.photons, self.copies or 1) <= width
        )
        modes = max(fitting, default=least)
        return modes, self.copies or max(1, width // sum(comb(modes, n) for n in self.photons))

    def described(self) -> str:
        return self.label + " with distinguishable photons" * (self.indistinguishability == 0)

    def comparisons(self) -> list[Comparison]:
        return [Comparison("distinguishable", "unentangled", {"indistinguishability": 0})]

    def takes_width(self, shape: Shape) -> bool:
        return self.n_modes is None

    def own_width(self, shape: Shape) -> int:
        modes, copies = self.size(shape.width)
        return counts.feature_count(modes, self.photons, copies)

    def build(self, request: Request) -> Any:
        from qreferee.models.photonic_reservoir import PhotonicReservoir

        modes, copies = self.size(request.shape.width)
        settings = self.model_dump(include=set(Photonic.model_fields))
        settings |= {"n_modes": modes, "copies": copies}
        # On a series, the memory stage has already laid the window out as columns.
        return PhotonicReservoir(**settings, window=1, random_state=request.seed)

    def multiply_adds(self, shape: Shape) -> float:
        modes, copies = self.size(shape.width)
        options = (self.depth, shape.inputs, bool(self.feedback), self.noise.distorts)
        return copies * sum(counts.multiply_adds(modes, n, *options) for n in self.photons)

    def seconds(self, shape: Shape) -> float:
        sampling = 1e-7 * self.own_width(shape) * bool(self.coincidences)
        return super().seconds(shape) + shape.rows * sampling


class RecurrentPhotonic(Photonic):
    carries_state = True
    search: ClassVar[dict[str, Range | Choice]] = Photonic.search | {
        # A long window sums many inputs into each phase, so the useful gains start lower.
        "gain": Range(low=0.003, high=3, log=True),
        "feedback": Choice(choices=[0, 0.01, 0.03, 0.1, 0.3, 1]),
        "leak": LEAKS,
    }
