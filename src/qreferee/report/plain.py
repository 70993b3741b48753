"""The answer as plain text, for a terminal or a notebook: what is said, and how it is laid out."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from qreferee.findings import Analysis, Finding, Table
from qreferee.report.content import grid_of, is_exploratory, marked
from qreferee.report.outcome import outcome_of

_MOST_TABLE_ROWS = 20
_MOST_SLICES = 6


class Line(NamedTuple):
    """A paragraph that opens with its `head`, or a row of a table, which must not be wrapped."""

    head: str
    text: str = ""
    kind: Literal["prose", "row"] = "prose"


class Statement(NamedTuple):
    """A sentence of the answer, with the findings that it speaks for."""

    sentence: str
    findings: list[Finding]

    @property
    def finding(self) -> Finding | None:
        return self.findings[0] if len(self.findings) == 1 else None


def statements(analysis: Analysis) -> list[Statement]:
    """An analysis from before sentences named their claims gives them with no findings."""
    by_name = {finding.claim: finding for finding in analysis.findings}
    spoken_for = analysis.answered or [[] for _ in analysis.answer]
    return [
        Statement(sentence, [by_name[claim] for claim in claims])
        for sentence, claims in zip(analysis.answer, spoken_for, strict=True)
    ]


def unanswered(analysis: Analysis) -> list[Finding]:
    """The findings for which no sentence of the answer speaks."""
    answered = {claim for claims in analysis.answered for claim in claims}
    return [finding for finding in analysis.findings if finding.claim not in answered]


def short_scores(analysis: Analysis) -> Table | None:
    """The table of scores, or if that is long, its models under test and the best of the rest."""
    table = next((table for table in analysis.exhibits.tables if table.name == "scores"), None)
    if table and len(table.rows) > _MOST_TABLE_ROWS:
        table = table.model_copy(update={"rows": [table.rows[n] for n in analysis.leading_rows]})
    return table if table and 0 < len(table.rows) <= _MOST_TABLE_ROWS else None


def answer_lines(analysis: Analysis) -> Iterator[Line]:
    """Everything but the alarms. Each verdict is stated once."""
    yield Line(marked(analysis.question, analysis.draft))
    yield Line("")
    for said in statements(analysis):
        yield Line(_head(analysis, said.finding) if said.finding else "", said.sentence)
    for finding in sorted(unanswered(analysis), key=lambda finding: finding.self_check):
        yield Line(_head(analysis, finding), " ".join([finding.sentence, *finding.remarks]))
        # Beside an answer, the slices are left to the report.
        is_listed = 1 < len(finding.slices) <= _MOST_SLICES and not analysis.answer
        for piece in finding.slices if is_listed else ():
            against = f", against {piece.against}" if piece.unnamed_rival else ""
            yield Line("", f"  - {piece.label}{against}: {piece.verdict}; {piece.reason}")
    yield Line("")
    if table := short_scores(analysis):
        yield from _rows(table)
    else:
        yield Line("", analysis.headline)
    yield Line("")
    remarks = [each for said in statements(analysis) for f in said.findings for each in f.remarks]
    failed = [f"{audit.name}. {audit.detail}" for audit in analysis.audits if not audit.passed]
    for head, sentences in (
        ("Cost:", analysis.simulation),
        ("Departures:", analysis.departures),
        ("Failed audit:", failed),
        ("Note:", [*dict.fromkeys(remarks), *analysis.caveats]),
        ("Try next:", analysis.advice),
    ):
        if sentences:
            yield Line(head, " ".join(sentences))


def _head(analysis: Analysis, finding: Finding) -> str:
    name = f"{'Self-check ' * finding.self_check}{finding.claim}"
    only_this = is_exploratory(analysis, finding) and not analysis.draft
    return f"{name}: {marked(outcome_of(finding), only_this)}."


def _rows(table: Table) -> Iterator[Line]:
    grid = grid_of(table)
    widths = [max(map(len, column)) for column in zip(grid.headings, *grid.rows, strict=True)]
    for row in (grid.headings, *grid.rows):
        cells = zip(row, widths, grid.numeric, strict=True)
        text = "  ".join(c.rjust(width) if right else c.ljust(width) for c, width, right in cells)
        yield Line("", f"  {text}".rstrip(), "row")
