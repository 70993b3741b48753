"""Every data source that a protocol can name."""

from typing import Any

from qreferee.datasets.source import Source
from qreferee.strict import registered

SOURCES = {
    "digits": "datasets.images.digits:Digits",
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
    "parity": "datasets.series.generated:Parity",
    "santa_fe": "datasets.series.recorded:SantaFe",
    "sp500_rv": "datasets.series.recorded:Sp500Volatility",
}


def parse_source(entry: Any) -> Source:
    """Validate one entry under `datasets` as the source that it names."""
    if isinstance(entry, Source):
        return entry
    if not isinstance(entry, dict) or "source" not in entry:
        raise ValueError(f"needs the key 'source', one of: {', '.join(SOURCES)}")
    return registered("source", SOURCES, entry["source"]).model_validate(entry)
