"""A user's own series, to forecast."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from qreferee.datasets.series.base import Horizon, Series
from qreferee.datasets.source import Profile
from qreferee.datasets.tables.file import Reading, Words

if TYPE_CHECKING:
    import pandas as pd


class SeriesFile(Reading, Series):
    """Forecast one column of a file. The first input is that column's present value.

    Inputs are never missing: each keeps its last known value. A missing target is NaN.
    """

    path: str = Field(description="The file, relative to the project.")
    target: str = Field(description="The column to forecast, or Jan-Dec for twelve monthly ones.")
    horizon: Horizon = 1
    inputs: Words = Field([], description="Further columns, each known at its row's time.")
    time: Words | None = Field(
        None, description="The column or columns that give the time; [] for none. Found if unset."
    )
    time_format: str | None = Field(
        None, description="The times' form in strptime codes, with a space between columns."
    )
    spacing: Literal["time", "rows"] = Field(
        "time", description="Whether a step is a fixed time, so that gaps are missing, or a row."
    )
    where: dict[str, str | float] = Field(
        {}, description="Column values that pick one series from a file that stacks several."
    )

    def profile(self, project: Path) -> Profile:
        from qreferee.datasets.series.observations import load_series

        return load_series(self, project).profile()

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.series.observations import load_series

        return load_series(self, project).frame

    def files(self) -> list[str]:
        return [self.path]
