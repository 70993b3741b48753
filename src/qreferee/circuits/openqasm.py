"""Read OpenQASM 2 and 3 with Qiskit's own readers."""

import re
from contextlib import redirect_stderr
from functools import lru_cache
from io import StringIO
from os import PathLike
from pathlib import Path
from typing import Any

from qiskit import qasm2, qasm3
from qiskit.exceptions import MissingOptionalLibraryError

from qreferee.errors import ModelError

_COMMENTS = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_INPUT = re.compile(r"\binput\s[^;]*?(\w+)\s*;")
HOW_TO_DECLARE = "Declare each value of the row, as in `input float x0;`, which needs OpenQASM 3."

# Qiskit takes some milliseconds for each line, and a study reads its circuit many times.
_third_version = lru_cache(maxsize=4)(qasm3.loads)


def read_openqasm(source: str | PathLike[str]) -> tuple[Any, list[str]]:
    """The circuit in a text or a file, and the names of its inputs in the order declared."""
    text, folder, name = source, Path(), "The OpenQASM text"
    if not isinstance(text, str) or ";" not in text:
        path = Path(source)
        try:
            text, folder, name = path.read_text(encoding="utf-8-sig"), path.parent, str(path)
        except (OSError, UnicodeError) as error:
            raise ModelError(f"The OpenQASM file cannot be read: {error}.") from None
    code = _COMMENTS.sub("", text)
    # The version line is optional in OpenQASM 3, and qelib1.inc belongs to version 2.
    is_second = re.match(r'\s*(OPENQASM\s+2|include\s+"qelib1\.inc")', code) is not None
    complaints = StringIO()
    try:
        if is_second:
            # Qiskit writes gates such as rzz and sx without defining them.
            circuit = qasm2.loads(
                text, include_path=(folder,), custom_instructions=qasm2.LEGACY_CUSTOM_INSTRUCTIONS
            )
        else:
            # The parser prints the place of a syntax error, and leaves it out of the exception.
            with redirect_stderr(complaints):
                circuit = _third_version(text)
    except MissingOptionalLibraryError:
        raise ModelError(
            "Reading OpenQASM 3 needs qiskit-qasm3-import. Run: pip install 'qreferee[qiskit]'"
        ) from None
    except Exception as error:
        cause = complaints.getvalue().strip() or getattr(error, "message", None) or str(error)
        about_inputs = re.search(r"inputs are supported|not a parameter|already inserted", cause)
        advice = f" {HOW_TO_DECLARE}" if about_inputs else ""
        raise ModelError(
            f"{name} is not OpenQASM {2 if is_second else 3} that Qiskit can read: "
            f"{cause.rstrip('.') or 'it has a syntax error'}.{advice}"
        ) from None
    return circuit, _INPUT.findall(code)
