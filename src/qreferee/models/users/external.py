"""Features computed elsewhere, say on a device, and matched to the data by row id."""

from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from qreferee.datasets.source import Source
from qreferee.datasets.tables.settings import FileFormat
from qreferee.models.contract import Choice, FeatureMap, Kernel, Model, Range, Request, Shape
from qreferee.models.kernels import GAMMA
from qreferee.models.users.origins import HANDED_OVER


class MeasuredValues(Model):
    """Values from a table that has a row for each row of the data."""

    file: str = Field(description="A table with a row of features for each row of the data.")
    id: str = Field(description="Its column that holds the data's row ids.")
    declared_trials: int = Field(ge=1, description="How many settings were tried to get these.")
    reading: FileFormat = Field(
        FileFormat(), description="How the file is read, where that is unclear."
    )

    reads = "row_ids"

    @property
    def is_users(self) -> bool:
        return True

    def files(self) -> list[str]:
        return [] if self.file.startswith(HANDED_OVER) else [self.file]

    def values(self, request: Request) -> Any:
        """The table as a frame, by row id."""
        from qreferee.models.users.lookup import read_features

        if self.file in request.objects:
            return request.objects[self.file].value(request.seed)
        return read_features(request.folder, self.file, self.id, self.reading)

    def build(self, request: Request) -> Any:
        from qreferee.models.users.lookup import Lookup

        return Lookup(self.values(request), self.file)

    def check_use(self, folder: Path, source: Source) -> None:
        from qreferee.models.users.lookup import read_features

        if not self.files():
            return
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

    def caveat(self) -> str:
        return (
            "its features were computed elsewhere. Its tuning budget "
            f"({self.declared_trials} trial{'s' * (self.declared_trials > 1)}) is declared and not "
            "audited, as are its inputs and that no test row was used in tuning."
        )


class External(FeatureMap, MeasuredValues):
    """The values as features."""

    label = "features computed elsewhere"

    def takes_width(self, shape: Shape) -> bool:
        return False


class ExternalKernel(Kernel, MeasuredValues):
    """An RBF kernel of the values. Of each qubit's X, Y and Z, that is the projected kernel."""

    gamma: float = Field(1.0, gt=0, description="The inverse bandwidth.")

    label = "kernel of features computed elsewhere"
    search: ClassVar[dict[str, Range | Choice]] = {"gamma": GAMMA}

    def build(self, request: Request) -> Any:
        from qreferee.models.users.lookup import LookedUpKernel

        return LookedUpKernel(MeasuredValues.build(self, request), self.gamma)
