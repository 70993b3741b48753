"""Features computed elsewhere, say on a device, and matched to the data by row id."""

from pathlib import Path
from typing import Any

from pydantic import Field

from qreferee.datasets.source import Source
from qreferee.datasets.tables.settings import FileFormat
from qreferee.models.contract import FeatureMap, Request, Shape


class External(FeatureMap):
    """Features from a table that has a row for each row of the data."""

    file: str = Field(description="A table with a row of features for each row of the data.")
    id: str = Field(description="Its column that holds the data's row ids.")
    declared_trials: int = Field(ge=1, description="How many settings were tried to get these.")
    reading: FileFormat = Field(
        FileFormat(), description="How the file is read, where that is unclear."
    )

    label = "features computed elsewhere"
    reads = "row_ids"

    def files(self) -> list[str]:
        return [self.file]

    def build(self, request: Request) -> Any:
        from qreferee.models.users.lookup import Lookup, read_features

        return Lookup(read_features(request.folder, self.file, self.id, self.reading), self.file)

    def check_use(self, folder: Path, source: Source) -> None:
        from qreferee.models.users.lookup import read_features

        if source.is_series or getattr(source, "id", True) is None:
            raise ValueError("id: the data set must be a table whose entry names an `id` column")
        target = getattr(source, "target", "").casefold()
        features = read_features(folder, self.file, self.id, self.reading)
        if target in features.columns.str.casefold():
            raise ValueError(f"file: {self.file} has a column named like the target. Remove it.")

    def multiply_adds(self, shape: Shape) -> None:
        return None

    def seconds(self, shape: Shape) -> float:
        return 0

    def takes_width(self, shape: Shape) -> bool:
        return False

    def caveat(self) -> str:
        return (
            "its features were computed elsewhere. Its tuning budget "
            f"({self.declared_trials} trials) is declared and not audited, as are its inputs and "
            "that no test row was used in tuning."
        )
