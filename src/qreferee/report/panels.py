"""Size a figure's grid of panels to its labels, and fill it."""

import math

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from qreferee.findings import Figure, Panel
from qreferee.report.canvas import LINE, RULE, extent, wrapped
from qreferee.report.heatmap import colour_scale, draw_cells, draw_colour_bar
from qreferee.report.marks import categories, draw_panel
from qreferee.report.text import general

_MOST_WIDTH = 9.4


def _category_labels(figure: Figure, panel: Panel) -> list[str]:
    return [wrapped(general(x), 2.2) for x in categories(figure.kind, panel)]


def _row_labels(figure: Figure, panel: Panel) -> list[str]:
    if figure.kind == "heatmap":
        return [wrapped(series.label, 2.2) for series in panel.series]
    return _category_labels(figure, panel) if figure.kind == "intervals" else []


def _column_labels(figure: Figure, panel: Panel) -> list[str]:
    return [] if figure.kind == "intervals" else _category_labels(figure, panel)


def _least_size(figure: Figure, panel: Panel) -> tuple[float, float]:
    """The plotting area that keeps a panel's marks apart."""
    rows, columns = _row_labels(figure, panel), _column_labels(figure, panel)
    marks = sum(len(series.x) for series in panel.series)
    turned_labels = 1.15 * extent(columns)[1] * len(columns)
    if not any(isinstance(x, str) for x in categories(figure.kind, panel)):
        # Numbers can go unlabelled here and there, and names cannot.
        turned_labels = min(turned_labels, 3.0)
    width = max(1.3, turned_labels, 0.045 * marks if figure.kind == "bars" else 0)
    height = len(rows) * (extent(rows)[1] + (0.08 if len(rows) <= 12 else 0.02))
    if figure.kind == "intervals":
        height = max(height, 0.075 * marks, 0.5)
    return min(width, _MOST_WIDTH - 1), height


def _label_columns(axes: Axes, labels: list[str], inches: float) -> None:
    width, height = extent(labels)
    upright = width + 0.04 <= inches / len(labels)
    step = 1 if upright else math.ceil(len(labels) * height * 1.1 / inches)
    axes.set_xticks(range(0, len(labels), step), labels[::step], rotation=0 if upright else 90)
    axes.set_xlim(-0.5, len(labels) - 0.5)


def _thin_numbers(axes: Axes, inches: float) -> None:
    """Drop every other tick of a numeric x axis while the labels would touch."""
    low, high = axes.get_xlim()
    ticks = every = [tick for tick in axes.get_xticks() if low <= tick <= high]
    needed = extent(axes.xaxis.get_major_formatter().format_ticks(ticks))[0] + 0.06
    scaled = axes.xaxis.get_transform().transform
    span = np.ptp(scaled([low, high]))
    while len(ticks) > 2 and np.diff(scaled(ticks)).min() / span * inches < needed:
        ticks = ticks[::2]
    if ticks != every:
        axes.set_xticks(ticks)


def _label_rows(axes: Axes, labels: list[str], shown: bool) -> None:
    axes.set_yticks(range(len(labels)) if shown else [], labels if shown else [])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def _columns(count: int, fit_across: int, tall: bool) -> int:
    """As near a full, square grid as fits. Tall panels go side by side instead."""
    wanted = count if tall or count <= 3 else math.ceil(math.sqrt(count))
    rows = math.ceil(count / max(min(wanted, fit_across), 1))
    return math.ceil(count / rows)


def draw_panels(figure: Figure) -> tuple[Canvas, dict[str, Artist]]:
    panels = figure.panels or [Panel(series=[])]
    row_labels = [_row_labels(figure, panel) for panel in panels]
    column_labels = [_column_labels(figure, panel) for panel in panels]
    same_rows = bool(row_labels[0]) and all(labels == row_labels[0] for labels in row_labels)
    sizes = [_least_size(figure, panel) for panel in panels]
    width, height = (max(size) for size in zip(*sizes, strict=True))

    labels_width = max(extent(labels)[0] for labels in row_labels) or 0.35
    beside_each = 0.15 + (0 if same_rows else labels_width)
    beside_all = 0.3 + same_rows * labels_width + (0.8 if figure.kind == "heatmap" else 0)
    fit_across = int((_MOST_WIDTH - beside_all) / (width + beside_each))
    columns = _columns(len(panels), fit_across, tall=height > 2)
    rows = math.ceil(len(panels) / columns)
    width = max(width, ((5.0 if columns == 1 else 6.8) - beside_all) / columns - beside_each)
    if not any(row_labels):
        height = min(0.8 * width, 2.4)
    elif rows == 1:
        height = max(height, 1.3 if figure.kind == "heatmap" else 0.8)

    titles = [wrapped(panel.title, 0.9 * width) for panel in panels]
    turned = [extent(c)[0] for c in column_labels if (extent(c)[0] + 0.04) * len(c) > width]
    around = max([2 * LINE, *turned]) + extent(titles)[1] + 0.15
    canvas = Canvas(
        figsize=(beside_all + columns * (width + beside_each), rows * (height + around) + 0.2)
    )
    grid = canvas.add_gridspec(rows, columns)
    scale = colour_scale(figure) if figure.kind == "heatmap" else None
    legend: dict[str, Artist] = {}
    for index, panel in enumerate(panels):
        axes = canvas.add_subplot(grid[index])
        axes.set_title(titles[index])
        if scale:
            draw_cells(axes, figure, panel, scale, width)
        else:
            legend |= draw_panel(axes, figure, panel)
        if column_labels[index]:
            _label_columns(axes, column_labels[index], width)
        else:
            _thin_numbers(axes, width)
        if row_labels[index]:
            _label_rows(axes, row_labels[index], shown=not same_rows or index % columns == 0)
        if figure.kind == "intervals":
            for row in range(1, len(row_labels[index]), 2):
                axes.axhspan(row - 0.5, row + 0.5, color=RULE, alpha=0.4, linewidth=0, zorder=0)
    _label_axes(canvas, figure, columns, (width, height))
    if scale:
        draw_colour_bar(canvas, figure, scale)
    return canvas, legend


def _label_axes(canvas: Canvas, figure: Figure, columns: int, size: tuple[float, float]) -> None:
    """Label the outer panels. A heatmap's y is its colour, which the bar labels."""
    across, up = figure.x_label, "" if figure.kind == "heatmap" else figure.y_label
    if figure.kind == "intervals":
        across, up = up, across
    for axes in canvas.axes[-columns:]:
        axes.set_xlabel(wrapped(across, size[0]))
    for axes in canvas.axes[::columns]:
        axes.set_ylabel(wrapped(up, size[1] + 0.1))
