"""A study's LaTeX tables and `numbers.tex`."""

from qreferee.findings import Analysis
from qreferee.report.content import (
    EXPLORATORY,
    Grid,
    all_exhibits,
    check_names,
    estimate_note,
    grid_of,
    is_exploratory,
    marked,
    printed_slices,
)
from qreferee.report.macros import numbers_source
from qreferee.report.outcome import outcome_of
from qreferee.report.tabular import table_source
from qreferee.report.text import UNDEFINED

_VERDICTS_CAPTION = (
    "Verdicts, by claim and slice. Each p is adjusted for multiplicity where an adjustment applies."
)


def render_tables(analysis: Analysis) -> dict[str, bytes]:
    """`tables/*.tex` and `numbers.tex`, by path. The bytes depend on the analysis alone."""
    tables = [("verdicts", _VERDICTS_CAPTION, _verdicts(analysis), analysis.draft)]
    for exhibits, exploratory in all_exhibits(analysis):
        tables += [(t.name, t.caption, grid_of(t), exploratory) for t in exhibits.tables]
    check_names("tables", (name for name, *_ in tables))
    study = "".join(c for c in analysis.study if c.isascii() and (c.isalnum() or c in "_-"))
    files = {
        f"tables/{name}.tex": table_source(
            f"tab:{study}:{name}",
            f"({EXPLORATORY}) {caption}" if exploratory else caption,
            grid,
            " ".join(analysis.caveats),
        )
        for name, caption, grid, exploratory in tables
    }
    files["numbers.tex"] = numbers_source(analysis)
    return {path: source.encode("ascii") for path, source in files.items()}


def _verdicts(analysis: Analysis) -> Grid:
    rows: list[list[str]] = []
    sections = {}
    for finding in analysis.findings:
        verdict = marked(outcome_of(finding), is_exploratory(analysis, finding))
        name = f"{'Self-check ' * finding.self_check}{finding.claim}"
        name += f", that {finding.statement}" * bool(finding.statement)
        sections[len(rows)] = " ".join(
            [f"{name}: {verdict}.", *finding.remarks, estimate_note(finding)]
        ).rstrip()
        rows += [
            [
                *(piece[key] for key in ("label", "against", "verdict", "estimate", "interval")),
                piece["p"] if piece["p_adjusted"] == UNDEFINED else piece["p_adjusted"],
            ]
            for piece in printed_slices(finding)
        ] or [[UNDEFINED, UNDEFINED, finding.verdict, UNDEFINED, UNDEFINED, UNDEFINED]]
    headings = ["Slice", "Against", "Verdict", "Estimate", "Interval", "p"]
    return Grid(headings, [False] * 3 + [True] * 3, rows, sections)
