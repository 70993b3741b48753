"""Plain text as LaTeX that needs no package and no font beyond Computer Modern.

General converters emit commands from amssymb, babel or fontenc, which a paper may not load.
So only characters known to compile are set, and the rest appear as their code points.
"""

import re
import string
import unicodedata
from functools import cache

from qreferee.report.text import SUPERSCRIPTS, one_line, spell_out

LONGEST_WORD = 10.0  # in ems; a longer word may break across lines


def _pairs(listing: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in listing.split()}


_MATH = _pairs(
    r"""
    α\alpha β\beta γ\gamma δ\delta ε\varepsilon ϵ\epsilon ζ\zeta η\eta θ\theta ϑ\vartheta ι\iota
    κ\kappa λ\lambda μ\mu µ\mu ν\nu ξ\xi οo π\pi ρ\rho σ\sigma ς\varsigma τ\tau υ\upsilon
    φ\varphi ϕ\phi χ\chi ψ\psi ω\omega Γ\Gamma Δ\Delta ∆\Delta Θ\Theta Λ\Lambda Ξ\Xi Π\Pi
    Σ\Sigma Υ\Upsilon Φ\Phi Ψ\Psi Ω\Omega
    <{<} >{>} |{|} $\$ −{-} ≤{\leq} ≥{\geq} ≠{\neq} ≈{\approx} ∼{\sim} ≡{\equiv} ∝{\propto}
    ≪{\ll} ≫{\gg} ×{\times} ÷{\div} ±{\pm} ∓{\mp} ·{\cdot} ⋅{\cdot} •{\bullet} ⊗{\otimes}
    ⊕{\oplus} ∈{\in} ∉{\notin} ⊂{\subset} ⊆{\subseteq} ∪{\cup} ∩{\cap} →{\rightarrow}
    ←{\leftarrow} ↔{\leftrightarrow} ⇒{\Rightarrow} ↑{\uparrow} ↓{\downarrow} ∞\infty √\surd
    ∑\Sigma ∂\partial ∇\nabla ℓ\ell ℏ\hbar ⟨\langle ⟩\rangle ‖\| †{\dagger} ‡{\ddagger}
    °{}^\circ ′{}' §\mathsection £\mathsterling
    """
)
_TEXT = _pairs(
    r"""
    _\_ %\% &\& #\# {\{ }\} \\textbackslash{} ^\textasciicircum{} ~\textasciitilde{}
    "\texttt{\char34} `\`{} [{[} ]{]} *{*} –\textendash{} —\textemdash{} ‘{`} ’{'} “{``} ”{''}
    …\dots{} ß\ss{} æ\ae{} Æ\AE{} œ\oe{} Œ\OE{} ø\o{} Ø\O{} ł\l{} Ł\L{} ı\i{}
    ¡\textexclamdown{} ¿\textquestiondown{}
    """
) | dict.fromkeys("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}", "~")
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_SUBSCRIPTS = "₀₁₂₃₄₅₆₇₈₉₊₋"
_MATH |= {c: f"{{}}^{{{plain}}}" for c, plain in zip(SUPERSCRIPTS, "0123456789+-", strict=True)}
_MATH |= {c: f"{{}}_{{{plain}}}" for c, plain in zip(_SUBSCRIPTS, "0123456789+-", strict=True)}

# Upper bounds on Computer Modern's widths, in ems.
_WIDTHS = {
    character: ems
    for characters, ems in [
        (string.ascii_uppercase + "&+=<>−×±≤≥w", 0.79),
        (string.ascii_lowercase.replace("w", ""), 0.56),
        (string.digits + 'aceogz/*$\\{}^~"`?–', 0.5),
        ("rstI()⟨⟩_" + SUPERSCRIPTS + _SUBSCRIPTS, 0.45),
        (" -fj", 0.34),
        ("il.,:;!'[]|", 0.28),
    ]
    for character in characters
}


@cache
def _command(character: str) -> str | None:
    if character in _MATH:
        return rf"\ensuremath{{{_MATH[character]}}}"
    if character in _TEXT:
        return _TEXT[character]
    if " " <= character <= "~":
        return character
    parts = unicodedata.normalize("NFD", character)
    base, mark = parts[0], parts[1:]
    if base in string.ascii_letters and mark in _ACCENTS:
        dotless = base in "ij" and _ACCENTS[mark] not in "dc"
        letter = "\\" + base if dotless else base
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return None


def _ems(settable: str) -> float:
    return sum(_WIDTHS.get(unicodedata.normalize("NFD", c)[0], 1.03) for c in settable)


def words(text: str) -> list[list[str]]:
    """The words as they will be set, each cut into the pieces between which a line may break."""
    settable = spell_out(one_line(text), lambda character: _command(character) is not None)
    return [
        re.findall(r"⟨U\+\w{4,6}⟩|[^⟨_/]{1,8}[_/]?|.", word)
        if _ems(word) > LONGEST_WORD or "⟨U+" in word
        else [word]
        for word in settable.split(" ")
    ]


def width(text: str) -> float:
    """The width on one line, in ems, erring on the wide side."""
    return _ems(" ".join("".join(word) for word in words(text)))


def narrowest(text: str) -> float:
    """The width of the widest piece that cannot break."""
    return max(_ems(piece) for word in words(text) for piece in word)


def line_count(text: str, available: float) -> int:
    lines, used = 1, 0.0
    for word in words(text):
        for piece in word:
            if used and used + _ems(piece) > available + 0.01:
                lines, used = lines + 1, 0.0
            used += _ems(piece)
        used += _WIDTHS[" "]
    return lines


def escape(text: str) -> str:
    """LaTeX that prints `text` literally, on one line of ASCII."""
    source = " ".join(
        r"\allowbreak{}".join("".join(_command(c) or "" for c in piece) for piece in word)
        for word in words(text)
    )
    # Doubled, these would become a dash or a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", source)
