"""`report.html`: one file, with no script, that asks nothing of the network."""

import base64
import re
import unicodedata
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from qreferee.findings import Analysis, Finding
from qreferee.report.content import (
    estimate_note,
    gaps_name,
    grid_of,
    interval_name,
    is_exploratory,
    printed_slices,
)
from qreferee.report.outcome import outcome_of
from qreferee.report.plain import short_scores, statements, unanswered
from qreferee.report.text import UNDEFINED, general, spell_out

# Figures are shown a little above their size in print, to match the page's larger text.
_PIXELS_PER_POINT = 1.65
# Only where a verdict's own wording leads up to the number, so users' text is left as typed.
_MINUS = re.compile(r"( is | interval \(?| to | interval of )-(?=\d)")
_LONG_CAVEAT = 240


class _Image(NamedTuple):
    uri: str
    width: int


def render_report(
    analysis: Analysis, figures: Mapping[str, bytes], *, from_workflow: bool = True
) -> dict[str, bytes]:
    """The page, by path. `figures` is what `render_figures` gave for the same analysis.

    Only a study `from_workflow` has held-back rows, and a bundle to verify.
    """
    page = _rendered(
        "report.html", analysis, image=partial(_image, figures), from_workflow=from_workflow
    )
    return {"report.html": page.encode()}


def render_inline(analysis: Analysis) -> str:
    """The verdicts and scores as a fragment for a notebook, with no figure to wait for."""
    return _rendered("inline.html", analysis)


def _rendered(template: str, analysis: Analysis, **more: object) -> str:
    environment = Environment(
        loader=PackageLoader("qreferee.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        analysis=analysis,
        is_exploratory=partial(is_exploratory, analysis),
        first_sentence=_first_sentence,
        statements=statements(analysis),
        unanswered=unanswered(analysis),
        short_scores=short_scores(analysis),
        outcome_of=outcome_of,
        gaps_name=gaps_name,
        general=general,
        grid_of=grid_of,
        printed_slices=printed_slices,
        slice_numbers=_slice_numbers,
        estimate_note=estimate_note,
        with_minus=partial(_MINUS.sub, r"\1−"),
        UNDEFINED=UNDEFINED,
        **more,
    )
    return environment.get_template(template).render()


def _first_sentence(caveat: str) -> tuple[str, str]:
    """What to show of a caveat, and what to fold away. No caveat is ever hidden whole."""
    first, *rest = re.split(r"(?<=\.) (?=[A-Z])", caveat, maxsplit=1)
    return (first, rest[0]) if rest and len(caveat) > _LONG_CAVEAT else (caveat, "")


def _slice_numbers(finding: Finding) -> dict[str, str]:
    return {
        "estimate": "Estimate",
        "interval": interval_name(finding),
        "p": "p",
        "p_adjusted": "Adjusted p",
        "min_effect": "Margin" if finding.judges_equivalence else "Minimum effect",
        "detectable": "Smallest detectable",
    }


def _image(figures: Mapping[str, bytes], name: str) -> _Image:
    """As an image of its own, a figure's ids and styles cannot reach the rest of the page."""
    svg = figures[f"figures/{name}.svg"]
    points = float(re.findall(rb'<svg[^>]* width="([\d.]+)pt"', svg)[0])
    uri = "data:image/svg+xml;base64," + base64.b64encode(svg).decode()
    return _Image(uri, round(points * _PIXELS_PER_POINT))


def _harmless(character: str) -> bool:
    reorders_text = "\u202a" <= character <= "\u202e" or "\u2066" <= character <= "\u2069"
    control = unicodedata.category(character) in {"Cc", "Cs"} and character not in "\t\r\n"
    return not (reorders_text or control)


def _visible(value: object) -> object:
    is_text = isinstance(value, str) and not hasattr(value, "__html__")
    return spell_out(str(value), _harmless) if is_text else value
