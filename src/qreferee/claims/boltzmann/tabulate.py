"""Shorthands for the tables and figures of a Boltzmann study."""

from collections.abc import Mapping
from math import isnan

from qreferee.findings import Column, Series, Value
from qreferee.statistics.clusters import ClusterEffect

Row = list[Value | list[float | None]]

ARM_COLUMNS = [Column(heading=heading) for heading in ("Optimiser", "Start", "Graph")]
GAIN = Column(heading="Gain", style="signed")
INTERVAL = Column(heading="Interval", style="interval")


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
