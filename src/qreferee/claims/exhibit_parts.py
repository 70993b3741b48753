"""Columns, cells and series that the tables and figures of several claims share."""

from collections.abc import Sequence

import numpy as np

from qreferee.findings import Column, Series, Value
from qreferee.statistics.clusters import ClusterEffect
from qreferee.statistics.gap import Gap

Row = list[Value | list[float | None]]


def texts(*headings: str) -> list[Column]:
    return [Column(heading=heading) for heading in headings]


def integers(*headings: str) -> list[Column]:
    return [Column(heading=heading, style="integer") for heading in headings]


def decimals(*headings: str, digits: int = 3) -> list[Column]:
    return [Column(heading=heading, style="number", digits=digits) for heading in headings]


def signed(*headings: str, digits: int = 3) -> list[Column]:
    return [Column(heading=heading, style="signed", digits=digits) for heading in headings]


def scientific(*headings: str, digits: int) -> list[Column]:
    return [Column(heading=heading, style="scientific", digits=digits) for heading in headings]


def error_columns(*headings: str) -> list[Column]:
    return [Column(heading=heading, style="error", digits=4) for heading in headings]


def gap_columns(heading: str, digits: int = 3) -> list[Column]:
    interval = Column(heading="95% interval", style="interval", digits=digits)
    return [*signed(heading, digits=digits), interval]


def gap_cells(gap: Gap | ClusterEffect) -> Row:
    return [gap.estimate, [gap.ci_low, gap.ci_high]]


def gap_series(label: str, places: Sequence[str], gaps: Sequence[Gap | ClusterEffect]) -> Series:
    return Series(
        label=label,
        x=[*places],
        y=[gap.estimate for gap in gaps],
        low=[gap.ci_low for gap in gaps],
        high=[gap.ci_high for gap in gaps],
    )


def median_series(
    label: str, places: Sequence[float | str], samples: Sequence[np.ndarray]
) -> Series:
    """The median of each sample, between its quartiles."""
    low, middle, high = np.percentile(samples, [25, 50, 75], axis=1).tolist()
    return Series(label=label, x=[*places], y=middle, low=low, high=high)
