import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qreferee.findings import Column
from qreferee.report.latex import escape
from qreferee.report.text import cell


@pytest.mark.parametrize(
    ("style", "value", "printed"),
    [
        ("number", -0.0001, "0.000"),
        ("signed", -0.0001, "0.000"),
        ("signed", 0.0126, "+0.013"),
        ("number", -0.5, "−0.500"),
        ("number", None, "—"),
        ("number", math.nan, "—"),
        ("number", -math.inf, "−∞"),
        ("number", 3e40, "3.00 × 10⁴⁰"),
        ("number", "not run", "not run"),
        ("integer", -0.2, "0"),
        ("integer", 2**63 + 1, "9223372036854775809"),
        ("p", 0.00099, "< 0.001"),
        ("p", 0.001, "0.001"),
        ("scientific", -1.25e-7, "−1.250 × 10⁻⁷"),
        ("interval", [-0.01, None], "[−0.010, —]"),
        ("interval", [None, None], "—"),
        ("text", True, "yes"),
        ("text", -0.0, "0"),
        ("text", 1e-6, "1 × 10⁻⁶"),
        ("text", 0.25, "0.25"),
    ],
)
def test_values_print_in_their_style(style, value, printed):
    assert cell(value, Column(heading="", style=style)) == printed


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.floats(-1e6, 1e6))
def test_a_printed_number_reads_back_within_rounding(value):
    printed = cell(value, Column(heading="", style="signed"))
    assert float(printed.replace("−", "-")) == pytest.approx(value, abs=0.000501)
    assert printed not in ("−0.000", "+0.000")


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.text(st.sampled_from("\\{}%$#&^_~[*\n\r\x00\x7f\ud800é中 a")))
def test_escaped_text_is_one_line_of_printable_ascii(text):
    source = escape(text)
    assert source.isascii() and source.isprintable()
    assert source.count("%") == source.count(r"\%") == text.count("%")
    assert source.count("U+4E2D") == text.count("中")
