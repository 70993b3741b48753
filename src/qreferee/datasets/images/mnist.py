"""MNIST and the three sets that follow its format."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar
from zipfile import ZipFile

from qreferee.datasets.download import find
from qreferee.datasets.images.base import (
    TEST_IMAGES,
    TEST_LABELS,
    TRAIN_IMAGES,
    TRAIN_LABELS,
    ImageSet,
    OfficiallySplit,
)

if TYPE_CHECKING:
    import pandas as pd


class Mnist(OfficiallySplit):
    """Handwritten digits."""

    folder = "mnist"
    homes = (
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
    )
    checksums: ClassVar[dict[str, str]] = {
        TRAIN_IMAGES: "md5:f68b3c2dcbeaaa9fbdd348bbdeb94873",
        TRAIN_LABELS: "md5:d53e105ee54ea40749a09fcbcd1e9432",
        TEST_IMAGES: "md5:9fb629c4189551a2d022fa330f9573f3",
        TEST_LABELS: "md5:ec29112dd5afa0611ce80d1b7f02629c",
    }

    def credit(self) -> str:
        return (
            "MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges, from NIST data. "
            "LeCun, Bottou, Bengio and Haffner, Proc. IEEE 86(11), 1998."
        )


class FashionMnist(OfficiallySplit):
    """Photos of clothing."""

    folder = "fashion-mnist"
    homes = ("http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",)
    checksums: ClassVar[dict[str, str]] = {
        TRAIN_IMAGES: "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        TRAIN_LABELS: "md5:25c81989df183df01b3e8a0aad5dffbe",
        TEST_IMAGES: "md5:bef4ecab320f06d8554ea6380940ec79",
        TEST_LABELS: "md5:bb300cfdad3c16e7a12a480ee83cd310",
    }

    def credit(self) -> str:
        return (
            "Fashion-MNIST, by Zalando Research (MIT licence). "
            "Xiao, Rasul and Vollgraf, arXiv:1708.07747."
        )


class Kmnist(ImageSet):
    """Cursive Japanese characters: the official test file, a quarter held back by hash."""

    folder = "kmnist"
    homes = (
        "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
        "https://web.archive.org/web/2024/http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
    )
    checksums: ClassVar[dict[str, str]] = {
        TEST_IMAGES: "md5:5c965bf0a639b31b8f53240b1b52f4d7",
        TEST_LABELS: "md5:7320c461ea6c1c855c0b718fb2a4b134",
    }

    def _counts(self) -> tuple[int, int]:
        return 10_000, 2_509

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.images.pixels import image_frame

        images = self._read(TEST_IMAGES, TEST_LABELS, project)
        return image_frame(images, [f"test-{row}" for row in range(len(images.labels))])

    def credit(self) -> str:
        return (
            "KMNIST, by the ROIS-DS Center for Open Data in the Humanities, from the Kuzushiji "
            "Dataset of NIJL and others, doi:10.20676/00000341 (CC BY-SA 4.0). "
            "Clanuwat et al., arXiv:1812.01718."
        )

    def caveat(self) -> str:
        return (
            "All KMNIST rows come from its official test file, so scores cannot be compared "
            "with published ones."
        )


class EmnistBalanced(ImageSet):
    """Handwritten digits and letters: the last training rows, a quarter held back by hash."""

    folder = "emnist-balanced"
    homes = ("https://biometrics.nist.gov/cs_links/EMNIST/",)
    checksums: ClassVar[dict[str, str]] = {"gzip.zip": "md5:58c8d27c78d21e728a6bc7b3cc06412e"}
    classes = 47
    selection: ClassVar[range] = range(103_680, 112_800)
    # Each is either the archive's member or a copy that holds the selected rows alone.
    members: ClassVar[dict[str, tuple[str, str]]] = {
        f"emnist-balanced-{TRAIN_IMAGES}": (
            "md5:4041b0d6f15785d3fa35263901b5496b",
            "sha256:c11e51c518d6ae186af5a0591f4b67fe8a9d127b04dd284dc6614fbf14ae7eff",
        ),
        f"emnist-balanced-{TRAIN_LABELS}": (
            "md5:7a35cc7b2b7ee7671eddf028570fbd20",
            "sha256:3b97bd1d3a987a3acb57b360ab1efe741be2cf917cac07b36c19b532ef351fbd",
        ),
    }

    def _counts(self) -> tuple[int, int]:
        return len(self.selection), 2_303

    def _member(self, name: str, project: Path) -> bytes:
        if unpacked := find(self.folder, name, self.members[name], project):
            return unpacked.read_bytes()
        with ZipFile(self._file("gzip.zip", project)) as archive:
            paths = {Path(path).name: path for path in archive.namelist()}
            return archive.read(paths[name])

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.images.pixels import Images, decode_idx, image_frame

        pixels, labels = (
            decode_idx(self._member(name, project))[-len(self.selection) :] for name in self.members
        )
        upright = Images(pixels.swapaxes(1, 2), labels)
        return image_frame(upright, [f"train-{row}" for row in self.selection])

    def credit(self) -> str:
        return (
            "EMNIST Balanced, from NIST Special Database 19. "
            "Cohen, Afshar, Tapson and van Schaik, arXiv:1702.05373."
        )

    def caveat(self) -> str:
        return (
            "All EMNIST Balanced rows come from the last 9,120 of its official training images, "
            "so scores cannot be compared with published ones."
        )
