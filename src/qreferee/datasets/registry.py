"""Every data source that a protocol can name."""

from typing import Any

from qreferee.datasets.source import Source
from qreferee.strict import parse_registered

SOURCES = {
    "digits": "datasets.images.digits:Digits",
    "file": "datasets.tables.file:TableFile",
    "mnist": "datasets.images.mnist:Mnist",
    "fashion_mnist": "datasets.images.mnist:FashionMnist",
    "kmnist": "datasets.images.mnist:Kmnist",
    "emnist_balanced": "datasets.images.mnist:EmnistBalanced",
    "cifar10": "datasets.images.cifar:Cifar10",
    "cifar10_gray_lossy": "datasets.images.cifar:Cifar10GrayLossy",
    "narma": "datasets.series.generated:Narma",
    "mackey_glass": "datasets.series.generated:MackeyGlass",
    "lorenz": "datasets.series.generated:Lorenz",
    "henon": "datasets.series.generated:Henon",
    "channel": "datasets.series.generated:Channel",
    "parity": "datasets.series.generated:ParityOfBits",
    "santa_fe": "datasets.series.recorded:SantaFe",
    "sp500_rv": "datasets.series.recorded:Sp500Volatility",
    "series_file": "datasets.series.file:SeriesFile",
}


def parse_source(entry: Any) -> Source:
    """Validate one entry under `datasets` as the source that it names."""
    return parse_registered("source", SOURCES, entry)
