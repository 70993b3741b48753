"""Public recorded series, from files with known checksums. All seeds share their rows."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, model_validator

from qreferee.datasets.download import fetch, find
from qreferee.datasets.series.base import BuiltInSeries, Horizon, numbered_frame
from qreferee.datasets.source import RECORDED

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

_LASER_TEXT = "sha256:2445f3df2b91cfb41c3f4f1143e8882e8329b9449ec7ffc739c6d4bd5c6650a0"
_LASER_ARRAY = "sha256:8c07281200935596f8e28bc94e1bb25e9964ab7d7f63c5e27ac87b810ac3b33a"
_LASER_URL = (
    "https://raw.githubusercontent.com/reservoirpy/reservoirpy/v0.4.2/"
    "reservoirpy/datasets/santafe_laser.npy"
)
_VOLATILITY = "sha256:40982cc705dee23bd67ef4a3337424cd3288e05a944371108e0b566001be323c"
_VOLATILITY_URL = (
    "https://raw.githubusercontent.com/LeeQY1996/"
    "Quantum-Reservoir-computing-for-Realized-Volatility-Forecasting/"
    "d2e9b0aa599afd33c6cfb10352e2c36fe92fa76f/Data.CSV"
)


class Recorded(BuiltInSeries):
    """A forecast of a series of `recorded` values."""

    horizon: Horizon = 1

    recorded: ClassVar[int]

    @abstractmethod
    def _values(self, project: Path) -> "np.ndarray":
        """Every recorded value, in order."""

    @model_validator(mode="after")
    def _fit_the_record(self) -> Self:
        if not 100 <= self.steps() <= self.recorded - self.horizon:
            raise ValueError(
                f"{self.source} has {self.recorded:,} values, too few for "
                f"{max(self.steps(), 100):,} rows and a horizon of {self.horizon:,}"
            )
        return self

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        values = self._values(project).astype(float)[: self.steps() + self.horizon]
        inputs, target = values[: self.steps()], values[self.horizon :]
        return numbered_frame(self.source, inputs, target, RECORDED)


class SantaFe(Recorded):
    """The intensity of a chaotic far-infrared laser."""

    length: int = Field(4000, ge=100, description="How many of the first steps to use.")

    recorded = 10_093

    def steps(self) -> int:
        return self.length

    def _values(self, project: Path) -> "np.ndarray":
        import numpy as np

        if text := find("santa-fe", "santafe_laser.txt", [_LASER_TEXT], project):
            return np.loadtxt(text)
        # The set has no lasting home of its own; ReservoirPy publishes the same values.
        array = fetch("santa-fe", "santafe_laser.npy", [_LASER_URL], _LASER_ARRAY, project)
        return np.load(array, allow_pickle=False).ravel()

    def credit(self) -> str:
        return (
            "Santa Fe laser series (set A, with its continuation): Hübner, Abraham and Weiss, "
            "Phys. Rev. A 40, 6354 (1989); Weigend and Gershenfeld (eds.), Time Series "
            "Prediction (1994). Values as distributed with ReservoirPy."
        )


class Sp500Volatility(Recorded):
    """Monthly log realised volatility of the S&P 500, 1950 to 2017."""

    recorded = 816

    def steps(self) -> int:
        return self.recorded - self.horizon

    def _values(self, project: Path) -> "np.ndarray":
        import numpy as np

        path = fetch("sp500-rv", "Data.CSV", [_VOLATILITY_URL], _VOLATILITY, project)
        return np.genfromtxt(path, delimiter=",", names=True)["RV"]

    def credit(self) -> str:
        return (
            "S&P 500 realised volatility: Li et al., Quantum Reservoir Computing for Realized "
            "Volatility Forecasting, arXiv:2505.13933."
        )

    def caveat(self) -> str:
        return (
            "The S&P 500 series is log volatility that its makers scaled to [−1, 0] over the whole "
            "sample, held-back years included. Errors are on that scale."
        )
