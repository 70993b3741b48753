"""Columns, cells and series that the tables and figures of several claims share."""

from collections.abc import Sequence

import numpy as np

from qreferee.findings import Column, Series, Value
from qreferee.statistics.gap import Gap

Row = list[Value | list[float | None]]


def gap_columns(heading: str) -> list[Column]:
    return [
        Column(heading=heading, style="signed"),
        Column(heading="95% interval", style="interval"),
    ]


def gap_cells(gap: Gap) -> Row:
    return [gap.estimate, [gap.ci_low, gap.ci_high]]


def gap_series(label: str, places: Sequence[str], gaps: Sequence[Gap]) -> Series:
    return Series(
        label=label,
        x=[*places],
        y=[gap.estimate for gap in gaps],
        low=[gap.ci_low for gap in gaps],
        high=[gap.ci_high for gap in gaps],
    )


def error_column(heading: str) -> Column:
    return Column(heading=heading, style="error", digits=4)


def median_series(
    label: str, places: Sequence[float | str], samples: Sequence[np.ndarray]
) -> Series:
    """The median of each sample, between its quartiles."""
    low, middle, high = np.percentile(samples, [25, 50, 75], axis=1).tolist()
    return Series(label=label, x=[*places], y=middle, low=low, high=high)
