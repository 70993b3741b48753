"""Shorthands for the tables and figures of a Boltzmann study."""

from collections.abc import Mapping
from math import isnan

from qreferee.claims.boltzmann.comparison import WORDS, Cell
from qreferee.claims.exhibit_parts import Row, gap_series, texts
from qreferee.findings import Column, Series, Value
from qreferee.statistics.clusters import ClusterEffect

_BRIEF = {"adam": "Adam", "exact_natural": "natural", "random": "random", "target_biased": "biased"}

ARM_COLUMNS = texts("Training", "Graph")
GAIN = Column(heading="Gain", style="signed")
INTERVAL = Column(heading="Interval", style="interval")


def arm_cells(cell: Cell) -> Row:
    """Brief, so that a table keeps to the width of a page."""
    return [f"{_BRIEF[cell.method]}, {_BRIEF[cell.initialization]}", WORDS[cell.graph]]


def defined(number: float) -> float | None:
    return None if isnan(number) else float(number)


def gain_numbers(effects: Mapping[str, ClusterEffect]) -> dict[str, Value]:
    return {
        f"{name} {key}": value
        for name, e in effects.items()
        for key, value in (("estimate", e.estimate), ("low", e.ci_low), ("high", e.ci_high))
    }


def gain_series(effects: Mapping[str, ClusterEffect]) -> Series:
    return gap_series("", [*effects], [*effects.values()])
