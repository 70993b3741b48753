"""Shorthands for the tables and figures of a Boltzmann study."""

from collections.abc import Mapping
from math import isnan

from qreferee.claims.boltzmann.comparison import WORDS, Cell
from qreferee.findings import Column, Series, Value
from qreferee.statistics.clusters import ClusterEffect

Row = list[Value | list[float | None]]

_BRIEF = {"adam": "Adam", "exact_natural": "natural", "random": "random", "target_biased": "biased"}

ARM_COLUMNS = [Column(heading="Training"), Column(heading="Graph")]
GAIN = Column(heading="Gain", style="signed")
INTERVAL = Column(heading="Interval", style="interval")


def arm_cells(cell: Cell) -> Row:
    """Brief, so that a table keeps to the width of a page."""
    return [f"{_BRIEF[cell.method]}, {_BRIEF[cell.initialization]}", WORDS[cell.graph]]


def counts(*headings: str) -> list[Column]:
    return [Column(heading=heading, style="integer") for heading in headings]


def defined(number: float) -> float | None:
    return None if isnan(number) else float(number)


def gain_cells(effect: ClusterEffect) -> Row:
    return [effect.estimate, [effect.ci_low, effect.ci_high]]


def gain_numbers(effects: Mapping[str, ClusterEffect]) -> dict[str, Value]:
    return {
        f"{name} {key}": value
        for name, e in effects.items()
        for key, value in (("estimate", e.estimate), ("low", e.ci_low), ("high", e.ci_high))
    }


def gain_series(effects: Mapping[str, ClusterEffect]) -> Series:
    return Series(
        x=[*effects],
        y=[effect.estimate for effect in effects.values()],
        low=[effect.ci_low for effect in effects.values()],
        high=[effect.ci_high for effect in effects.values()],
    )
