"""Draw one panel's series as intervals, lines, points or bars."""

import math
from collections.abc import Sequence
from typing import Literal, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullLocator,
    SymmetricalLogLocator,
)
from numpy.typing import NDArray

from qreferee.findings import Figure, Panel, Series
from qreferee.report.canvas import INK, MUTED
from qreferee.report.text import general, power_of_ten

# Okabe and Ito's colours, then Paul Tol's: both sets suit colour-blind readers.
_COLOURS = [
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#222222", "#882255", "#999933", "#332288", "#999999", "#44aa99"),
]
_MARKERS = "os^Dv<>PXph*d"
_DASHES = ["--", ":", "-.", (0, (6, 2, 1, 2, 1, 2))]


def floats(values: Sequence[float | str | None]) -> NDArray[np.float64]:
    """An array in which whatever cannot be drawn is NaN."""
    array = np.array(values, dtype=float)
    return np.where(np.isfinite(array), array, np.nan)


def categories(kind: str, panel: Panel) -> list[float | str]:
    """The values of x in order of appearance, or none if x is a numeric axis."""
    values = list(dict.fromkeys(x for series in panel.series for x in series.x))
    if any(isinstance(x, str) for x in values):
        return values
    return [] if kind in ("lines", "points") else sorted(values)


def draw_panel(axes: Axes, figure: Figure, panel: Panel) -> dict[str, Artist]:
    """Draw the series and guides, each looking the same in every panel; give the legend."""
    places = {x: place for place, x in enumerate(categories(figure.kind, panel))}
    labels = list(dict.fromkeys(s.label for p in figure.panels for s in p.series))
    guides = list(dict.fromkeys(label for p in figure.panels for label in p.guides))
    sideways = figure.kind == "intervals"
    slot = 0.8 / max(len(panel.series), 1)
    # Series that share no category need not make room for each other.
    if sum(len(set(series.x)) for series in panel.series) == len(places):
        slot = 0
    legend: dict[str, Artist] = {}
    for index, series in enumerate(panel.series):
        x = floats([places[x] for x in series.x] if places else series.x)
        if places and figure.kind != "lines":
            x += slot * (index - (len(panel.series) - 1) / 2)
        look = labels.index(series.label)
        legend[series.label] = _draw_series(axes, figure.kind, series, x, look, slot or 0.7)
    for label, value in panel.guides.items():
        legend[label] = (axes.axvline if sideways else axes.axhline)(
            value, color=MUTED, linewidth=0.8, linestyle=_DASHES[guides.index(label) % len(_DASHES)]
        )
    values = [v for s in panel.series for v in (*s.y, *(s.low or ()), *(s.high or ()))]
    _scale(axes, "x" if sideways else "y", figure.log_y, floats([*values, *panel.guides.values()]))
    if not places and not sideways:
        _scale(axes, "x", figure.log_x, floats([x for series in panel.series for x in series.x]))
    axes.grid(axis="x" if sideways else "y")
    return {label: artist for label, artist in legend.items() if label}


def _draw_series(
    axes: Axes, kind: str, series: Series, x: NDArray[np.float64], look: int, slot: float
) -> Artist:
    colour, marker = _COLOURS[look % len(_COLOURS)], _MARKERS[look % len(_MARKERS)]
    y = floats(series.y)
    if series.low or series.high:
        low, high = floats(series.low or series.y), floats(series.high or series.y)
        if kind == "intervals":
            axes.hlines(x, low, high, color=colour)
        elif kind == "lines" and len(x) > 12:
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
        else:
            axes.vlines(x, low, high, color=INK if kind == "bars" else colour, linewidth=0.7)
    if kind == "bars":
        # One outline for all of a series' bars draws far faster than a patch for each.
        edges = (x[:, None] + 0.46 * slot * np.array([-1, 1, 1])).ravel()
        tops = (y[:, None] * np.array([1, 1, np.nan])).ravel()
        bars = axes.fill_between(edges, 0, tops, color=colour, linewidth=0)
        bars.sticky_edges.y.append(0)
        return bars
    (line,) = axes.plot(
        *((y, x) if kind == "intervals" else (x, y)),
        color=colour,
        marker=marker,
        markersize=4 if len(x) <= 50 else 2.2,
        markeredgewidth=0,
        markevery=max(len(x) // 12, 1) if kind == "lines" else None,
        linestyle="-" if kind == "lines" else "",
    )
    return line


def log_label(value: float, _position: int | None = None) -> str:
    if value > 0 and not 1e-3 <= value <= 1e4 and math.log10(value).is_integer():
        return power_of_ten(round(math.log10(value)))
    return general(float(value))


def _scale(axes: Axes, which: Literal["x", "y"], log: bool, values: NDArray[np.float64]) -> None:
    axis = axes.xaxis if which == "x" else axes.yaxis
    set_scale = axes.set_xscale if which == "x" else axes.set_yscale
    values = np.unique(values[np.isfinite(values)])
    if not log or not values.any():
        whole = len(values) > 1 and bool((values == values.round()).all())
        axis.set_major_locator(
            MaxNLocator(4 if which == "x" else 5, steps=[1, 2, 5, 10], integer=whole)
        )
        return
    if values[0] <= 0:
        # A plain log axis would hide these values.
        smallest = np.abs(values[values != 0]).min()
        set_scale("symlog", linthresh=10.0 ** math.floor(math.log10(smallest)))
        cast(SymmetricalLogLocator, axis.get_major_locator()).set_params(numticks=5)
    else:
        set_scale("log")
        if values[-1] < 4 * values[0]:
            # Too narrow for two round powers, and Matplotlib's own fallback crowds its labels.
            axis.set_major_locator(MaxNLocator(3 if which == "x" else 5, steps=[1, 2, 5, 10]))
        elif values[-1] < 100 * values[0]:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        steps = np.diff(np.log(values))
        if which == "x" and len(values) <= 6 and (steps > steps.sum() / 7).all():
            axis.set_ticks(values)
    axis.set_major_formatter(FuncFormatter(log_label))
    axis.set_minor_locator(NullLocator())
