"""The manual's links lead somewhere, and its examples run."""

import doctest
import re
from importlib import import_module

import pytest
from support.manual import ROOT, fenced

from qreferee.claims.registry import KINDS
from qreferee.models.registry import MODELS
from qreferee.store.stage_table import PACKAGE

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = [path for path in sorted(PACKAGE.rglob("*.py")) if ">>>" in path.read_text("utf-8")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def test_the_reference_names_every_model_and_kind_of_claim():
    reference = (ROOT / "docs/protocol.md").read_text("utf-8")
    assert [name for name in (*MODELS, *KINDS) if f"`{name}`" not in reference] == []


@pytest.mark.parametrize(
    ("page", "name", "shape"), [("ising", "features", (100, 108)), ("series", "whole", (500, 286))]
)
def test_python_examples_run(page, name, shape):
    names = {}
    exec("\n".join(fenced(ROOT / f"docs/{page}.md", "python")), names)
    assert names[name].shape == shape


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstring_examples_run(path):
    module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    outcome = doctest.testmod(module)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
