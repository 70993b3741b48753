"""`numbers.tex`: a macro for every figure that a paper may quote."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from qreferee.findings import Analysis, Finding
from qreferee.report.content import EXPLORATORY, is_exploratory, marked, printed_slices
from qreferee.report.latex import escape
from qreferee.report.text import general

_HEADER = r"""% Written by qreferee. Needs no package: \input this file in the preamble.
% A name is \qr, then the study, claim, slice and quantity in CamelCase, with digits spelt out:
% "rank 16" gives RankOneSix. Names that would coincide each end in X and a code of their own.
"""
_DIGITS = ["Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"]
_SLICE_FIELDS = ["verdict", "estimate", "interval", "low", "high", "p", "p_adjusted"]


class _Macro(NamedTuple):
    path: tuple[str, ...]
    text: str
    exploratory: bool = False


def _letters(text: str) -> str:
    text = unicodedata.normalize("NFKD", text)
    text = re.sub(r"[\u0300-\u036f]", "", text)
    text = re.sub(r"[Α-ΡΣ-Ωα-ω]", lambda c: f" {unicodedata.name(c[0]).split()[-1].lower()} ", text)
    text = re.sub(r"(?<=\d)\.(?=\d)", " point ", text)
    text = re.sub(r"(?<!\w)[-−](?=\d)", " minus ", text)
    return "".join(
        _DIGITS[int(word)] if word.isdigit() else word[0].upper() + word[1:]
        for word in re.findall(r"[A-Za-z]+|[0-9]", text)
    )


def _finding_macros(finding: Finding, exploratory: bool) -> Iterator[_Macro]:
    claim = finding.claim
    yield _Macro((claim, "verdict"), marked(finding.verdict, exploratory), exploratory)
    if finding.remarks:
        yield _Macro((claim, "remarks"), " ".join(finding.remarks), exploratory)
    for key, value in sorted(finding.exhibits.numbers.items()):
        yield _Macro((claim, key), general(value), exploratory)
    for piece in printed_slices(finding):
        for key in _SLICE_FIELDS:
            yield _Macro((claim, piece["label"], key), piece[key], exploratory)


def _macros(analysis: Analysis) -> Iterator[_Macro]:
    yield _Macro(("status",), EXPLORATORY if analysis.draft else "frozen")
    yield _Macro(("caveats",), " ".join(analysis.caveats))
    for key, value in sorted(analysis.exhibits.numbers.items()):
        yield _Macro((key,), general(value), analysis.draft)
    for finding in analysis.findings:
        yield from _finding_macros(finding, is_exploratory(analysis, finding))


def _code(path: tuple[str, ...], repeat: int) -> str:
    """Letters that depend on the entry alone, so no name passes to another entry's number."""
    digest = hashlib.sha256(ascii((path, repeat)).encode()).digest()
    return "X" + "".join(chr(ord("a") + byte % 26) for byte in digest[:8])


def _comment(text: str) -> str:
    return "% " + text.encode("unicode_escape").decode("ascii")


def numbers_source(analysis: Analysis) -> str:
    macros = list(_macros(analysis))
    names = ["qr" + "".join(map(_letters, (analysis.study, *macro.path))) for macro in macros]
    uses = Counter(names)
    repeats: Counter[tuple[str, ...]] = Counter()
    lines = [f"% This study is a draft: every number is {EXPLORATORY}."] if analysis.draft else []
    lines += [_comment(f"Caveat: {caveat}") for caveat in analysis.caveats]
    for macro, name in zip(macros, names, strict=True):
        if uses[name] > 1:
            name += _code(macro.path, repeats[macro.path])
            repeats[macro.path] += 1
        meaning = _comment(marked(" / ".join(macro.path), macro.exploratory))
        lines.append(rf"\newcommand{{\{name}}}{{{escape(macro.text)}}}{meaning}")
    return _HEADER + "\n".join(lines) + "\n"
