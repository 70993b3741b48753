"""Names of studies, data sets, arms and claims. They become file names, so they are plain."""

import re

NAME_PATTERN = r"[A-Za-z][A-Za-z0-9_-]{0,63}"
NAME_RULE = "a name has up to 64 letters, digits, '_' and '-', and starts with a letter"


def is_name(text: str) -> bool:
    return re.fullmatch(NAME_PATTERN, text) is not None
