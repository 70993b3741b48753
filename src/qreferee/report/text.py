"""Numbers and awkward characters as plain text, printed alike in tables, figures and the page."""

import math
import re
import unicodedata
from collections.abc import Callable

from qreferee.findings import Column, Value

UNDEFINED = "—"
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_RAISED = str.maketrans("0123456789+-", SUPERSCRIPTS)


def spell_out(text: str, can_show: Callable[[str], bool]) -> str:
    """Replace each character that cannot be shown by its code point, such as ⟨U+4E2D⟩."""
    return "".join(c if can_show(c) else f"⟨U+{ord(c):04X}⟩" for c in text)


def one_line(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", unicodedata.normalize("NFC", text)).strip(" ")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)


def fixed(number: float, digits: int, signed: bool = False) -> str:
    if abs(number) >= 1e9:
        return scientific(number, 2)
    size = f"{abs(number):.{digits}f}"
    if float(size) == 0:
        return size
    return ("−" if number < 0 else "+" if signed else "") + size


def scientific(number: float, digits: int) -> str:
    if number == 0:
        return "0"
    mantissa, exponent = f"{number:.{digits}e}".split("e")
    return f"{mantissa.replace('-', '−')} × {power_of_ten(int(exponent))}"


def general(value: Value) -> str:
    """Print a value whose scale is unknown, to four significant digits."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return UNDEFINED
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return str(value).replace("-", "−")
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == 0 or 1e3 <= abs(value) < 1e9:
        return fixed(value, 0)
    if 1e-4 <= abs(value) < 1e3:
        return f"{value:.4g}".replace("-", "−")
    return re.sub(r"\.?0+ ×", " ×", scientific(value, 3))


def cell(value: Value | list[float | None], column: Column) -> str:
    """Print a value in its column's style."""
    if isinstance(value, list):
        if all(end is None for end in value):
            return UNDEFINED
        return "[" + ", ".join(cell(end, column) for end in value) + "]"
    if value is None or isinstance(value, str | bool) or not math.isfinite(value):
        return general(value)
    match column.style:
        case "text":
            return general(value)
        case "integer":
            return str(round(value)).replace("-", "−")
        case "scientific":
            return scientific(value, column.digits)
        case "error" if 0 < value < 10.0 ** (1 - column.digits):
            return scientific(value, 1)
        case "p" if value < 10.0**-column.digits:
            return f"< {10.0**-column.digits:.{column.digits}f}"
    return fixed(value, column.digits, signed=column.style == "signed")
