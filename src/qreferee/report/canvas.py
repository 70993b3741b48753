"""What every figure shares: style, safe text, the legend and note, and repeatable bytes."""

import io
import math
import textwrap
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import Bbox

from qreferee.report.svg import compact
from qreferee.report.text import one_line, spell_out

INK, MUTED, RULE = "#1f2933", "#59636e", "#e4e7eb"
STYLE = {
    "font.family": "DejaVu Sans",
    "font.size": 8,
    "text.parse_math": False,
    "text.color": INK,
    "text.hinting": "no_hinting",
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.useoffset": False,
    "axes.labelcolor": INK,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.1,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "qreferee",
}
# Sizes are in inches, and text is measured at 7.5 pt, between the ticks' size and the labels'.
EM, LINE = 7.5 / 72, 0.125
_LEGEND_KEY = 0.32
_UNDATED: dict[str, dict[str, None]] = {
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
}


@cache
def _font() -> FT2Font:
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))
    font.set_size(1000, 72)
    return font


@cache
def _advance(character: str) -> float:
    return EM * _font().load_char(ord(character)).linearHoriAdvance / 65536 / 1000


def _length(line: str) -> float:
    return sum(map(_advance, line))


@cache
def _drawable(character: str) -> bool:
    # Not every supported Matplotlib joins and reorders right-to-left scripts.
    return (
        _font().get_char_index(ord(character)) != 0
        and ord(character) <= 0xFFFF
        and unicodedata.category(character) not in {"Cc", "Cf", "Co", "Zl", "Zp"}
        and unicodedata.bidirectional(character) not in {"R", "AL"}
    )


def wrapped(text: str, inches: float) -> str:
    """Text that the font can draw, in lines of about the given length."""
    text = spell_out(one_line(text), _drawable)
    if _length(text) <= inches:
        return text
    # From the most characters that a line could hold, narrow until every line fits.
    for characters in range(max(int(inches / (0.45 * EM)), 8), 7, -1):
        lines = textwrap.wrap(text, characters)
        if max(map(_length, lines), default=0) <= inches:
            break
    return "\n".join(lines)


def extent(labels: list[str]) -> tuple[float, float]:
    """The width and height that the largest of some wrapped labels needs."""
    blocks = [label.split("\n") for label in labels] or [[""]]
    longest = max(_length(line) for block in blocks for line in block)
    return longest, LINE * max(map(len, blocks))


def _add_legend(figure: Figure, entries: Mapping[str, Artist]) -> float:
    """Set the entries in the fewest rows that fit, and give their height."""
    labels = [wrapped(label, 2.6) for label in entries]
    widths = np.array([extent([label])[0] + _LEGEND_KEY for label in labels])
    for rows in range(1, len(labels) + 1):
        across = math.ceil(len(labels) / rows)
        if sum(map(max, np.array_split(widths, across))) <= figure.get_figwidth():
            break
    legend = figure.legend(entries.values(), ["-"] * len(labels), loc="upper center", ncols=across)
    # Set afterwards, since some releases drop a label that starts with an underscore.
    for entry, label in zip(legend.get_texts(), labels, strict=True):
        entry.set_text(label)
    return legend.get_window_extent().height / figure.dpi + 0.06


def finish(figure: Figure, legend: Mapping[str, Artist], note: str) -> dict[str, bytes]:
    """Add the legend above and the note below, lay out once, and give the bytes by suffix.

    The SVG leaves the note out, since the page that shows it says the same once.
    """
    width, height = figure.get_size_inches()
    top = _add_legend(figure, legend) if legend else 0
    note = wrapped(note, 1.1 * width)
    bottom = extent([note])[1] + 0.06 if note else 0
    total = height + top + bottom
    figure.set_size_inches(width, total)
    noted = figure.text(0.06 / width, 0.05 / total, note, size=6.5, color=MUTED, va="bottom")
    ConstrainedLayoutEngine(rect=(0, bottom / total, 1, height / total)).execute(figure)
    files = {}
    for suffix, metadata in _UNDATED.items():
        buffer = io.BytesIO()
        noted.set_visible(suffix != "svg")
        shown = Bbox.from_extents(0, bottom, width, total) if suffix == "svg" else None
        figure.savefig(buffer, format=suffix, metadata=metadata, bbox_inches=shown)
        files[suffix] = buffer.getvalue()
    return files | {"svg": compact(files["svg"])}
