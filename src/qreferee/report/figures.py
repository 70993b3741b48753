"""A study's figures, as PDF for a paper and SVG for the page."""

from collections.abc import Callable
from functools import partial

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from qreferee.findings import Analysis
from qreferee.report.canvas import STYLE, finish
from qreferee.report.content import (
    EXPLORATORY,
    all_exhibits,
    check_names,
    gaps_name,
    is_exploratory,
)
from qreferee.report.gaps import draw_gaps
from qreferee.report.panels import draw_panels

Drawing = Callable[[], tuple[Figure, dict[str, Artist]]]


def render_figures(analysis: Analysis) -> dict[str, bytes]:
    """`figures/*.pdf` and `figures/*.svg`, by path. Each run gives the same bytes."""
    drawings: list[tuple[str, Drawing, bool]] = [
        (name, partial(draw_gaps, finding), is_exploratory(analysis, finding))
        for finding in analysis.findings
        if (name := gaps_name(finding))
    ]
    for exhibits, exploratory in all_exhibits(analysis):
        drawings += [(f.name, partial(draw_panels, f), exploratory) for f in exhibits.figures]
    check_names("figures", (name for name, *_ in drawings))
    files = {}
    # Starting from the defaults keeps a user's matplotlibrc out of published files.
    with matplotlib.style.context(["default", STYLE]):
        for name, draw, exploratory in drawings:
            mark = [f"These results are {EXPLORATORY}."] if exploratory else []
            for suffix, content in finish(*draw(), " ".join(mark + analysis.caveats)).items():
                files[f"figures/{name}.{suffix}"] = content
    return files
