"""Heatmaps whose panels share one colour scale."""

import math
from typing import cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import FuncFormatter, NullFormatter

from qreferee.findings import Figure, Panel
from qreferee.report.canvas import INK, extent, wrapped
from qreferee.report.marks import categories, floats, log_label
from qreferee.report.text import UNDEFINED, fixed, general

_MOST_LABELLED_CELLS = 400


def colour_scale(figure: Figure) -> ScalarMappable:
    """Values of both signs diverge from white at zero."""
    values = floats([y for panel in figure.panels for series in panel.series for y in series.y])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    if low < 0 < high:
        name, norm = "RdBu", Normalize(-max(-low, high), max(-low, high))
    else:
        name, norm = "viridis", (LogNorm if figure.log_y and low > 0 else Normalize)(low, high)
    return ScalarMappable(norm, matplotlib.colormaps[name].with_extremes(bad="#c9ced4"))


def _cell_text(value: float, scale: ScalarMappable) -> str:
    """Three significant digits of the largest value, and as many decimals for the rest."""
    largest = max(map(abs, scale.get_clim()))
    if np.isnan(value) or isinstance(scale.norm, LogNorm) or largest < 1e-3:
        return general(float(f"{value:.2g}"))
    return fixed(value, max(2 - math.floor(math.log10(largest)), 0))


def draw_cells(
    axes: Axes, figure: Figure, panel: Panel, scale: ScalarMappable, inches: float
) -> None:
    places = {x: place for place, x in enumerate(categories(figure.kind, panel))}
    if not places:
        return
    cells = np.full((len(panel.series), len(places)), np.nan)
    for row, series in enumerate(panel.series):
        cells[row, [places[x] for x in series.x]] = floats(series.y)
    edges = (np.arange(count + 1) - 0.5 for count in reversed(cells.shape))
    norm = cast(Normalize, scale.norm)
    axes.pcolormesh(*edges, cells, norm=norm, cmap=scale.cmap, edgecolor="white", lw=0.3)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    whole = not (np.nan_to_num(cells) % 1).any()
    texts = [general(v) if whole else _cell_text(v, scale) for v in cells.ravel().tolist()]
    fits = 0.9 * extent(texts)[0] <= inches / len(places)
    labelled = fits and cells.size * len(figure.panels) <= _MOST_LABELLED_CELLS
    lightness = scale.to_rgba(cells)[..., :3] @ [0.3, 0.59, 0.11]
    for (row, column), text in zip(np.ndindex(cells.shape), texts, strict=True):
        if labelled or (text == UNDEFINED and len(places) <= 12):
            colour = INK if lightness[row, column] > 0.52 else "white"
            axes.text(
                column, row, text, size=6, color=colour, ha="center", va="center", in_layout=False
            )


def draw_colour_bar(canvas: Canvas, figure: Figure, scale: ScalarMappable) -> None:
    height = canvas.get_figheight()
    length = min(height - 0.5, 3.0)
    bar = canvas.colorbar(scale, ax=canvas.axes, shrink=min(3 / height, 1), aspect=22, pad=0.02)
    guides = {label: value for panel in figure.panels for label, value in panel.guides.items()}
    notes = [f"{label}: {general(value)}" for label, value in guides.items()]
    bar.set_label(wrapped("; ".join(filter(None, [figure.y_label, *notes])), length))
    bar.outline.set_visible(False)
    if bar.solids:
        bar.solids.set(rasterized=False, edgecolor="face")
    if isinstance(scale.norm, LogNorm):
        narrow = scale.get_clim()[1] < 10 * scale.get_clim()[0]
        bar.ax.yaxis.set_major_formatter(FuncFormatter(log_label))
        bar.ax.yaxis.set_minor_formatter(FuncFormatter(log_label) if narrow else NullFormatter())
