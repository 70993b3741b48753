"""The small handwritten digits that come with scikit-learn, so that a study can run offline."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from qreferee.datasets.source import Profile, Source
from qreferee.errors import DataError

if TYPE_CHECKING:
    import pandas as pd

IDENTITY = "dd6374fcc0f63fdbb154c4da78403216a12da9019e3c22c51563e78aa18fef5a"


class Digits(Source):
    """1,797 digits of 8×8 pixels, about a quarter of them held back by hash."""

    @property
    def scaling(self) -> Literal["common"]:
        return "common"

    def profile(self, project: Path) -> Profile:
        return Profile(
            identity=IDENTITY,
            task="classification",
            rows=1797,
            held_back=458,
            inputs=64,
            classes=10,
            row_shape=[1, 8, 8],
        )

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from sklearn.datasets import load_digits

        from qreferee.datasets.holdback import content_digest
        from qreferee.datasets.images.pixels import Images, image_frame

        digits = load_digits()
        images = Images(digits.images.astype("uint8"), digits.target)
        frame = image_frame(images, [str(row) for row in range(len(digits.target))])
        if content_digest(frame) != IDENTITY:
            raise DataError(
                "The digits in this installation of scikit-learn are not the expected ones. "
                "Reinstall scikit-learn."
            )
        return frame

    def credit(self) -> str:
        return (
            "Optical Recognition of Handwritten Digits, by E. Alpaydin and C. Kaynak (1998), "
            "UCI Machine Learning Repository; the copy in scikit-learn."
        )
