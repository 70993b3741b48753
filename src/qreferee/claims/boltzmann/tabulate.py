"""Shorthands for the tables and figures of a Boltzmann study."""

from collections.abc import Mapping

from qreferee.claims.boltzmann.comparison import WORDS, Cell
from qreferee.claims.exhibits import Row
from qreferee.findings import Value
from qreferee.statistics.clusters import ClusterEffect

_BRIEF = {"adam": "Adam", "exact_natural": "natural", "random": "random", "target_biased": "biased"}


def arm_columns(cell: Cell) -> Row:
    """Brief, so that a table keeps to the width of a page."""
    training = f"{_BRIEF[cell.method]}, {_BRIEF[cell.initialization]}"
    return {"Training": training, "Graph": WORDS[cell.graph]}


def gain_numbers(effects: Mapping[str, ClusterEffect]) -> dict[str, Value]:
    return {
        f"{name} {key}": value
        for name, e in effects.items()
        for key, value in (("estimate", e.estimate), ("low", e.ci_low), ("high", e.ci_high))
    }
