"""What the downloaded image sets share: pinned files, and a selection of their rows."""

import hashlib
import json
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from qreferee.datasets.download import fetch
from qreferee.datasets.source import Profile, Source

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.datasets.images.pixels import Images

TRAIN_IMAGES = "train-images-idx3-ubyte.gz"
TRAIN_LABELS = "train-labels-idx1-ubyte.gz"
TEST_IMAGES = "t10k-images-idx3-ubyte.gz"
TEST_LABELS = "t10k-labels-idx1-ubyte.gz"
# Part of every identity: raise it when the same files and selection come to yield other rows.
LAYOUT_VERSION = 1


class ImageSet(Source):
    """Square grey images from files with known checksums. `homes` are base addresses."""

    folder: ClassVar[str]
    homes: ClassVar[tuple[str, ...]]
    checksums: ClassVar[dict[str, str]]
    side: ClassVar[int] = 28
    classes: ClassVar[int] = 10

    @property
    def scaling(self) -> Literal["common"]:
        return "common"

    @abstractmethod
    def _counts(self) -> tuple[int, int]:
        """How many rows are selected, and how many of them are held back."""

    def profile(self, project: Path) -> Profile:
        rows, held_back = self._counts()
        recipe = json.dumps([LAYOUT_VERSION, self.checksums, rows, held_back], sort_keys=True)
        return Profile(
            identity=hashlib.sha256(recipe.encode()).hexdigest(),
            task="classification",
            rows=rows,
            held_back=held_back,
            inputs=self.side**2,
            classes=self.classes,
            row_shape=[1, self.side, self.side],
        )

    def _file(self, name: str, project: Path) -> Path:
        urls = [home + name for home in self.homes]
        return fetch(self.folder, name, urls, self.checksums[name], project)

    def _read(self, images: str, labels: str, project: Path) -> "Images":
        from qreferee.datasets.images.pixels import Images, decode_idx

        return Images(*(decode_idx(self._file(n, project).read_bytes()) for n in (images, labels)))


class OfficiallySplit(ImageSet):
    """A set whose held-back rows come from its official test split."""

    pool: int = Field(
        10_000, ge=1000, le=60_000, description="How many of the first training images to use."
    )
    held_back: int = Field(
        2_500, ge=100, le=10_000, description="How many of the first test images to hold back."
    )

    def _counts(self) -> tuple[int, int]:
        return self.pool + self.held_back, self.held_back

    def _splits(self, project: Path) -> tuple["Images", "Images"]:
        return (
            self._read(TRAIN_IMAGES, TRAIN_LABELS, project),
            self._read(TEST_IMAGES, TEST_LABELS, project),
        )

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.images.pixels import split_officially

        return split_officially(*self._splits(project), self.pool, self.held_back)
