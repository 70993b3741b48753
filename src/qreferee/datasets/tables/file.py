"""A user's own table as a data source."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from qreferee.datasets.source import Profile, Source
from qreferee.datasets.tables.settings import TableSettings

if TYPE_CHECKING:
    import pandas as pd


class TableFile(TableSettings, Source):
    """Predict one column of a file from the others. Column names match in any letter case."""

    @property
    def scaling(self) -> Literal["common", "each"]:
        return "common" if self.row_shape else "each"

    def profile(self, project: Path) -> Profile:
        from qreferee.datasets.tables.review import profile_of
        from qreferee.datasets.tables.table import load_table

        return profile_of(load_table(self, project))

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.tables.table import load_table

        return load_table(self, project).frame

    def check_before_freeze(self, project: Path) -> None:
        from qreferee.datasets.tables.review import check_whole_table
        from qreferee.datasets.tables.table import load_table

        check_whole_table(load_table(self, project))

    @property
    def holds_back_at_random(self) -> bool:
        return not (self.test_data or self.time or self.rows == "ordered")

    def files(self) -> list[str]:
        return self.paths
