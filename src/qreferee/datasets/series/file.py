"""A user's own series, to forecast."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from qreferee.datasets.series.base import Series
from qreferee.datasets.series.settings import SeriesSettings
from qreferee.datasets.source import Profile

if TYPE_CHECKING:
    import pandas as pd


class SeriesFile(SeriesSettings, Series):
    """Forecast one column of a file. The first input is that column's present value.

    Inputs are never missing: each keeps its last known value. A missing target is NaN.
    """

    def profile(self, project: Path) -> Profile:
        from qreferee.datasets.series.observations import load_series

        return load_series(self, project).profile()

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.series.observations import load_series

        return load_series(self, project).frame

    def check_before_freeze(self, project: Path) -> None:
        from qreferee.datasets.series.observations import load_series

        load_series(self, project).refuse_leaks(self.path)

    def files(self) -> list[str]:
        return [self.path]
