"""Fit a table to the page with booktabs alone: wrap cells, then split by columns and by rows."""

from collections.abc import Iterator
from dataclasses import dataclass

from qreferee.report.content import Grid
from qreferee.report.latex import escape, line_count, narrowest, width

# What the article class holds in \footnotesize at 10, 11 and 12 pt, in ems and in lines.
PAGE_WIDTH = 38.5
PAGE_LINES = 43
COLUMN_GAP = 1.0
CAPTION_SCALE = 1.3


@dataclass(frozen=True)
class _Column:
    heading: str
    numeric: bool
    cells: list[str]
    least: float
    body: float
    full: float


def _measured(heading: str, numeric: bool, cells: list[str]) -> _Column:
    distinct = {"", *cells}
    body = max(map(width, distinct))
    if numeric and body <= 12:
        least = body
    else:
        # Long text gets a wider column, so that a row stays a few lines tall.
        least = max(*map(narrowest, distinct), min(body, 7), min(body / 6, 20))
    least = max(least, narrowest(heading), min(width(heading) / 4, 12))
    return _Column(heading, numeric, cells, least, body, max(body, width(heading)))


def _span(columns: list[_Column]) -> float:
    return sum(column.least for column in columns) + COLUMN_GAP * (len(columns) - 1)


def _keys(columns: list[_Column]) -> tuple[list[_Column], list[_Column]]:
    """The leading columns that tell rows apart, to repeat in each part, and the others."""
    count = len(columns[0].cells)
    for stop in range(1, len(columns)):
        keys = columns[:stop]
        if _span(keys) > 0.45 * PAGE_WIDTH:
            break
        if len(set(zip(*(key.cells for key in keys), strict=True))) == count:
            return keys, columns[stop:]
    return [_measured("Row", True, [str(row + 1) for row in range(count)])], columns


def _column_groups(columns: list[_Column]) -> list[list[_Column]]:
    if _span(columns) <= PAGE_WIDTH:
        return [columns]
    keys, others = _keys(columns)

    def packed(limit: float) -> list[list[_Column]]:
        groups = [[*keys, others[0]]]
        for column in others[1:]:
            if _span([*groups[-1], column]) > limit:
                groups.append([*keys])
            groups[-1].append(column)
        return groups

    # Of the ways to use fewest parts, take the most even, so that no column stands alone.
    return min((packed(PAGE_WIDTH - spare) for spare in range(15, -1, -1)), key=len)


def _widths(columns: list[_Column]) -> list[float]:
    """Share out the spare width, to cells before headings and to short text before long."""
    widths = [column.least for column in columns]
    spare = max(PAGE_WIDTH - _span(columns), 0)
    for wanted in ([c.body for c in columns], [c.full for c in columns]):
        short = sorted((want - widths[i], i) for i, want in enumerate(wanted) if want > widths[i])
        for served, (lack, index) in enumerate(short):
            share = min(lack, spare / (len(short) - served))
            widths[index] += share
            spare -= share
    return widths


def _box(text: str, available: float, numeric: bool = False, anchor: str = "t") -> str:
    if width(text) <= available + 0.01:
        return escape(text)
    ragged = r"\raggedleft" if numeric else r"\raggedright"
    return rf"\parbox[{anchor}]{{{available:.2f}em}}{{{ragged}\strut {escape(text)}\strut}}"


def _tabulars(grid: Grid, columns: list[_Column], room: float) -> Iterator[list[str]]:
    widths = _widths(columns)
    total = sum(widths) + COLUMN_GAP * (len(columns) - 1)

    def row(texts: list[str], anchor: str) -> tuple[str, float]:
        cells = list(zip(texts, widths, columns, strict=True))
        source = " & ".join(_box(text, ems, c.numeric, anchor) for text, ems, c in cells)
        lines = max(line_count(text, ems) for text, ems, _ in cells)
        if lines > 1 and anchor == "t":
            return source + r" \\ \addlinespace[0.3em]", lines + 0.3
        return source + r" \\", lines

    def section(text: str) -> tuple[str, float]:
        box = rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\itshape {_box(text, total)}}}"
        return rf"\addlinespace {box} \\", line_count(text, 0.95 * total) + 0.6

    header, header_lines = row([column.heading for column in columns], "b")
    room = max(room - header_lines, 8)
    bodies: list[list[str]] = [[]]
    used, current = 0.0, ""
    for index in range(len(grid.rows)):
        entries = [row([c.cells[index] for c in columns], "t")]
        if index in grid.sections:
            current = grid.sections[index]
            entries.insert(0, section(current))
        if used and used + sum(lines for _, lines in entries) > room:
            bodies.append([])
            used = 0
            if current and index not in grid.sections:
                entries.insert(0, section(current))
        bodies[-1] += [source for source, _ in entries]
        used += sum(lines for _, lines in entries)

    alignment = "".join("r" if column.numeric else "l" for column in columns)
    opening = [rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", header, r"\midrule"]
    for body in bodies:
        yield [*opening, *body, r"\bottomrule", r"\end{tabular}"]


def table_source(label: str, caption: str, grid: Grid, note: str) -> str:
    """One table as floats that share a number, each with the caption and the note."""
    columns = [
        _measured(heading, grid.numeric[index], [row[index] for row in grid.rows])
        for index, heading in enumerate(grid.headings)
    ]
    caption_lines = line_count(f"Table 100: {caption} (10 of 10)", PAGE_WIDTH / CAPTION_SCALE)
    room = PAGE_LINES - 2 - CAPTION_SCALE * caption_lines - line_count(note, PAGE_WIDTH)
    parts = [part for group in _column_groups(columns) for part in _tabulars(grid, group, room)]
    lines = [
        r"% Written by qreferee. Needs only \usepackage{booktabs}.",
    ]
    for number, part in enumerate(parts, start=1):
        title = escape(caption + (f" ({number} of {len(parts)})" if len(parts) > 1 else ""))
        lines += [
            r"\extrafloats{1}\global\advance\maxdeadcycles3 % so that many tables can wait",
            r"\begin{table}[htbp]",
            r"\centering",
            rf"\caption{{{title}}}\label{{{label}}}"
            if number == 1
            else rf"\addtocounter{{table}}{{-1}}\caption[]{{{title}}}",
            rf"\smallskip\footnotesize\frenchspacing\setlength{{\tabcolsep}}{{{COLUMN_GAP / 2}em}}",
            *part,
            *([rf"\par\smallskip{{\scriptsize {escape(note)}\par}}"] if note else []),
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
