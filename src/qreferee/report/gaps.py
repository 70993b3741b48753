"""A finding's forest plot: each slice's estimate and interval, against zero and the threshold."""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from qreferee.findings import Finding, Slice
from qreferee.report.canvas import INK, MUTED, extent, wrapped
from qreferee.report.content import has_intervals, interval_name
from qreferee.report.text import general

# Okabe and Ito's colours, each with a shape of its own for print in grey.
_LOOKS = {
    "supported": ("#0072b2", "o"),
    "unsupported": ("#d55e00", "s"),
    "inconclusive": ("#6b7480", "D"),
    "mixed": ("#cc79a7", "^"),
    "not tested": ("#a5adb6", "x"),
}
_ROWS_IN_ONE_COLUMN = 45


def draw_gaps(finding: Finding) -> tuple[Figure, dict[str, Artist]]:
    slices = finding.slices
    columns = 1 if len(slices) <= _ROWS_IN_ONE_COLUMN else 2
    rows = math.ceil(len(slices) / columns)
    labels = [wrapped(finding.label_of(piece), 2.4) for piece in slices]
    label_width, label_height = extent(labels)
    plot_width = max(4.6 - label_width, 3.0) if columns == 1 else 2.0
    level = f" ({interval_name(finding)})" * has_intervals(finding)
    quantity = wrapped(finding.quantity + level, plot_width - 0.3)
    row_height = label_height + (0.14 if rows <= 8 else 0.05 if rows <= 25 else 0.02)
    height = rows * row_height + extent([quantity])[1] + 0.4
    figure = Figure(figsize=(columns * (label_width + plot_width), height))
    thresholds = {piece.min_effect for piece in slices} - {None}
    sides = [1, -1] if finding.judges_equivalence else [1]
    threshold = "± margin" if -1 in sides else "minimum effect"
    if len(thresholds) == 1:
        threshold += f" ({general(*thresholds)})"
    legend: dict[str, Artist] = {}
    for column, axes in enumerate(figure.subplots(1, columns, sharex=True, squeeze=False)[0]):
        share = slice(column * rows, (column + 1) * rows)
        legend |= _draw_slices(axes, slices[share], threshold, sides)
        axes.set_yticks(range(len(labels[share])), labels[share])
        axes.set(ylim=(rows - 0.5, -0.5), xlabel=quantity)
    return figure, {key: legend[key] for key in (*_LOOKS, threshold) if key in legend}


def _draw_slices(
    axes: Axes, slices: list[Slice], threshold: str, sides: list[int]
) -> dict[str, Artist]:
    legend: dict[str, Artist] = {}
    estimate, low, high, least = np.array(
        [(s.estimate, s.ci_low, s.ci_high, s.min_effect) for s in slices], dtype=float
    ).T
    rows = np.arange(len(slices))
    axes.axvline(0, color=INK, linewidth=0.7)
    axes.update_datalim([(0, 0)])
    if np.isfinite(least).any():
        edges = np.column_stack([rows - 0.5, rows + 0.5]).ravel()
        steps = np.outer(np.repeat(least, 2), sides)
        legend[threshold], *_ = axes.plot(steps, edges, color=MUTED, linewidth=0.8, linestyle="--")
    # An interval with one end only is drawn from that end to the estimate.
    low, high = (np.where(np.isfinite(end), end, estimate) for end in (low, high))
    for verdict, (colour, marker) in _LOOKS.items():
        chosen = np.array([piece.verdict == verdict for piece in slices]) & np.isfinite(estimate)
        if chosen.any():
            axes.hlines(rows[chosen], low[chosen], high[chosen], color=colour, linewidth=1.4)
            (legend[verdict],) = axes.plot(estimate[chosen], rows[chosen], marker, color=colour)
    for row in rows[~np.isfinite(estimate)]:
        axes.text(
            0.99,
            row,
            f"{slices[row].verdict}: no estimate",
            transform=axes.get_yaxis_transform(),
            size=6.5,
            color=MUTED,
            ha="right",
            va="center",
            bbox={"facecolor": "white", "linewidth": 0, "pad": 0.5},
        )
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    return legend
