"""The model under test, as a study needs to know it."""

from dataclasses import dataclass, field
from typing import Any

from qreferee.findings import Departure
from qreferee.models.contract import Comparison, Family, Model
from qreferee.models.registry import model_class

MATCHED_RIVALS: dict[Family | None, tuple[str, ...]] = {
    "features": ("rff", "nystroem", "tanh", "products"),
    "kernel": ("rbf_kernel", "laplacian_kernel", "polynomial_kernel", "product_kernel"),
    "trained": ("network", "trainable_fourier", "trained_products"),
}
_SERIES_RIVALS = ("esn", "rff", "polynomial", "products", "linear")


@dataclass(frozen=True)
class Subject:
    """A model under test: what it reads and returns, and what it is to be compared with.

    `entry` holds its arm's keys, as does each comparison's. `inputs` is None if it reads rows of
    any length. `width` is what its matched rivals must have: as many features as it returns, or as
    many parameters as it trains. `notes` tell the user how it was read.
    """

    entry: dict[str, Any]
    comparisons: list[Comparison]
    noun: str = "the model"
    inputs: int | None = None
    width: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def family(self) -> Family | None:
        return model_class(self.entry["model"]).arm_family

    @property
    def departures(self) -> list[Departure]:
        """Those that are known before it runs."""
        return _configured(self.entry).departures()


def matched_rivals(
    family: Family | None, on_series: bool = False, structure: dict[str, Any] | None = None
) -> list[Comparison]:
    """The built-in models that share a family's readout, solver or training.

    `structure` tells the sparse products where to look: see `structure_of`.
    """
    usual = MATCHED_RIVALS.get(family, ())
    names = _SERIES_RIVALS if on_series and family == "features" else usual
    told = {name: structure or {} for name in names if "angles" in model_class(name).model_fields}
    return [Comparison(name, "matched", {"model": name} | told.get(name, {})) for name in names]


def built_in(entry: dict[str, Any], noun: str, width: int | None, on_series: bool) -> Subject:
    """One of qreferee's own reservoirs as the model under test."""
    own = [
        Comparison(each.name, each.kind, entry | each.entry)
        for each in _configured(entry, on_series).comparisons()
    ]
    return Subject(entry, own + matched_rivals("features", on_series), noun, width=width)


def _configured(entry: dict[str, Any], on_series: bool = False) -> Model:
    declaration = model_class(entry["model"], on_series)
    return declaration.model_validate({k: entry[k] for k in entry if k in declaration.model_fields})
