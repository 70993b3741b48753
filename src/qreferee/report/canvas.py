"""What every figure shares: style, safe text, the legend and note, and repeatable bytes."""

import io
import math
import textwrap
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.layout_engine import ConstrainedLayoutEngine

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
    "figure.labelsize": 8,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.columnspacing": 1.2,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "pdf.fonttype": 42,
    "svg.hashsalt": "qreferee",
}
# Sizes are in inches. These two are generous for 7 to 8 pt text.
CHARACTER, LINE = 0.062, 0.125
_UNDATED: dict[str, dict[str, None]] = {
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
}


@cache
def _glyphs() -> frozenset[int]:
    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    return frozenset(FT2Font(str(font)).get_charmap())


def _drawable(character: str) -> bool:
    # Not every supported Matplotlib joins and reorders right-to-left scripts.
    return (
        ord(character) in _glyphs()
        and ord(character) <= 0xFFFF
        and unicodedata.category(character) not in {"Cc", "Cf", "Co", "Zl", "Zp"}
        and unicodedata.bidirectional(character) not in {"R", "AL"}
    )


def wrapped(text: str, inches: float) -> str:
    """Text that the font can draw, in lines of about the given length."""
    return textwrap.fill(spell_out(one_line(text), _drawable), max(int(inches / CHARACTER), 10))


def extent(labels: list[str]) -> tuple[float, float]:
    """The width and height that the largest of some wrapped labels needs."""
    blocks = [label.split("\n") for label in labels] or [[""]]
    longest = max(len(line) for block in blocks for line in block)
    return CHARACTER * longest, LINE * max(map(len, blocks))


def finish(figure: Figure, legend: Mapping[str, Artist], note: str) -> dict[str, bytes]:
    """Add the legend above and the note below, lay out once, and give the bytes by suffix."""
    width, height = figure.get_size_inches()
    labels = [wrapped(label, 2.6) for label in legend]
    label_width, label_height = extent(labels)
    fit_across = max(int(width / (label_width + 0.45)), 1)
    if sum(extent([label])[0] + 0.45 for label in labels) <= width:
        fit_across = max(len(labels), 1)
    legend_rows = math.ceil(len(labels) / fit_across)
    top = legend_rows * (label_height + 0.05) + 0.08
    note = wrapped(note, 1.1 * width)
    bottom = extent([note])[1] + 0.06 if note else 0
    total = height + top + bottom
    figure.set_size_inches(width, total)
    if legend:
        across = math.ceil(len(labels) / legend_rows)
        shown = figure.legend(
            legend.values(), ["-"] * len(labels), loc="upper center", ncols=across
        )
        # Set afterwards, since some releases drop a label that starts with an underscore.
        for entry, label in zip(shown.get_texts(), labels, strict=True):
            entry.set_text(label)
    figure.text(0.06 / width, 0.05 / total, note, size=6.5, color=MUTED, va="bottom")
    ConstrainedLayoutEngine(rect=(0, bottom / total, 1, height / total)).execute(figure)
    files = {}
    for suffix, metadata in _UNDATED.items():
        buffer = io.BytesIO()
        figure.savefig(buffer, format=suffix, metadata=metadata)
        files[suffix] = buffer.getvalue()
    return files
