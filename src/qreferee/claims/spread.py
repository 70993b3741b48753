"""Showing scores that span orders of magnitude and have heavy tails over seeds."""

from collections.abc import Sequence

import numpy as np

from qreferee.findings import Column, Series


def error_column(heading: str) -> Column:
    return Column(heading=heading, style="error", digits=4)


def median_series(
    label: str, places: Sequence[float | str], samples: Sequence[np.ndarray]
) -> Series:
    """The median of each sample, between its quartiles."""
    low, middle, high = np.percentile(samples, [25, 50, 75], axis=1).tolist()
    return Series(label=label, x=[*places], y=middle, low=low, high=high)
