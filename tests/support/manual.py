"""The examples in the manual's pages."""

import re
from pathlib import Path

from qreferee.protocol.document import parse_document

ROOT = Path(__file__).parents[2]


def fenced(page, language):
    """The page's code blocks in one language, or for "" those that name none."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [text for named, text in found if named == language]


def yaml_examples(page):
    return [parse_document(text.encode(), page) for text in fenced(page, "yaml")]
