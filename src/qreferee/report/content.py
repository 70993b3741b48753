"""What tables, figures and the page share: file names, notes, and cells already printed."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from qreferee.errors import ProtocolError
from qreferee.findings import Analysis, Column, Exhibits, Finding, Slice, Table
from qreferee.report.text import UNDEFINED, cell

EXPLORATORY = "exploratory"


@dataclass(frozen=True)
class Grid:
    """A table as text. `sections` maps a row's index to a heading that stands above it."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    sections: dict[int, str] = field(default_factory=dict)


def grid_of(table: Table) -> Grid:
    return Grid(
        [column.heading for column in table.columns],
        [column.style != "text" for column in table.columns],
        [[cell(*pair) for pair in zip(row, table.columns, strict=True)] for row in table.rows],
    )


def is_exploratory(analysis: Analysis, finding: Finding) -> bool:
    return analysis.draft or finding.exploratory


def marked(text: str, exploratory: bool) -> str:
    return f"{text} ({EXPLORATORY})" if exploratory else text


def all_exhibits(analysis: Analysis) -> Iterator[tuple[Exhibits, bool]]:
    """The study's exhibits and each finding's, with whether they are exploratory."""
    yield analysis.exhibits, analysis.draft
    for finding in analysis.findings:
        yield finding.exhibits, is_exploratory(analysis, finding)


def gaps_name(finding: Finding) -> str | None:
    """The name of a finding's forest plot, if it has anything to plot."""
    has_estimates = any(piece.estimate is not None for piece in finding.slices)
    return f"{finding.claim}_gaps" if has_estimates else None


def interval_name(finding: Finding) -> str:
    return f"{100 * finding.confidence:.3g}% interval"


def has_intervals(finding: Finding) -> bool:
    return any(piece.ci_low is not None or piece.ci_high is not None for piece in finding.slices)


def estimate_note(finding: Finding) -> str:
    """What a finding's rows estimate, and at which level."""
    if not finding.quantity:
        return ""
    level = f", with its {interval_name(finding)}" * has_intervals(finding)
    rule = " Support needs the narrower 90% interval to lie within the margin."
    return f"Estimate: {finding.quantity.rstrip('.')}{level}." + rule * finding.judges_equivalence


def check_names(folder: str, names: Iterable[str]) -> None:
    """Refuse names that would leave the folder, or share a file where case is ignored."""
    seen: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", name):
            raise ProtocolError(
                f"{name!r} cannot name a file in {folder}/: use only ASCII letters, digits, "
                "'_' and '-'."
            )
        if name.lower() in seen:
            raise ProtocolError(
                f"{seen[name.lower()]!r} and {name!r} would share a file in {folder}/, where "
                "letter case may be ignored. Rename one of the claims that they come from."
            )
        seen[name.lower()] = name


def printed_slices(finding: Finding) -> list[dict[str, str]]:
    """Each slice's fields as text, with enough digits for the finding's smaller gaps."""
    digits = _digits(finding.slices)
    number = Column(heading="", style="number", digits=digits)
    signed = Column(heading="", style="signed", digits=digits)
    p = Column(heading="", style="p")
    return [
        {
            "label": finding.label_of(piece),
            "against": finding.rival_names.get(piece.against or "", piece.against or UNDEFINED),
            "verdict": piece.verdict,
            "reason": piece.reason,
            "estimate": cell(piece.estimate, signed),
            "interval": cell([piece.ci_low, piece.ci_high], number),
            "low": cell(piece.ci_low, number),
            "high": cell(piece.ci_high, number),
            "p": cell(piece.p_value, p),
            "p_adjusted": cell(piece.p_adjusted, p),
            "min_effect": cell(piece.min_effect, number),
            "detectable": cell(piece.detectable, number),
        }
        for piece in finding.slices
    ]


def _digits(slices: list[Slice]) -> int:
    sizes = [abs(v) for s in slices for v in (s.estimate, s.ci_low, s.ci_high) if v]
    largest = max(sizes, default=1.0)
    return 3 + sum(largest < 10.0**-power for power in range(2, 7))
