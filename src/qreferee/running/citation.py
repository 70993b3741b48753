"""A digest as a paper cites it: in either case, broken over lines, perhaps cut short."""

import re

from qreferee.errors import ArtifactError

LEAST_DIGITS, ALL_DIGITS = 12, 64


def parse_citation(text: str) -> str:
    """The leading digits of the cited digest. A mistyped one is no fault of the study."""
    digits = "".join(text.lower().split()).removeprefix("sha256:").rstrip(".…")
    if not re.fullmatch(f"[0-9a-f]{{{LEAST_DIGITS},{ALL_DIGITS}}}", digits):
        raise ArtifactError(
            f"--expect takes a digest of {ALL_DIGITS} hexadecimal digits, or its first "
            f"{LEAST_DIGITS} or more, and not {text!r}."
        )
    return digits
