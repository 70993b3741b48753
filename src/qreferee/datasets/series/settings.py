"""What a protocol can say about a user's own series."""

from typing import Literal

from pydantic import Field

from qreferee.datasets.series.base import Horizon
from qreferee.datasets.tables.settings import FileFormat, Words


class SeriesSettings(FileFormat):
    """The file of a series, the columns to use, and how its times are read."""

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
