"""Each kind of claim runs as its page shows it, within the least protocol that has its arms."""

import re

import pytest
from support.analysing import analysed
from support.forecasts import FORECAST
from support.manual import ROOT, fenced
from support.projects import TINY, write_study

from qreferee.claims.registry import claim_class
from qreferee.protocol.document import parse_document

PAGES = sorted((ROOT / "docs/claims").glob("*.md"))
SECTIONS = {
    kind: text
    for page in PAGES
    for kind, text in re.findall(
        r"^## (\w+)\n(.*?)(?=^## |\Z)", page.read_text("utf-8"), re.S | re.M
    )
}
ISING, DIGITS = TINY["arms"]["ising"], TINY["datasets"]["digits"]
ARMS = {
    "ising": ISING,
    "uncoupled": ISING | {"role": "control", "coupling": 0},
    "by_shots": ISING | {"sweep": {"shots": [32, 64]}},
    "photonic": {"role": "quantum", "model": "photonic"},
    **{name: {"role": "classical", "model": name} for name in ("rff", "esn", "nystroem")},
    **{name: {"role": "challenger", "model": name} for name in ("linear", "kernel_ridge")},
}
TABLES = TINY | {"sweep": {"rank": [16]}, "parity": {"width": 18, "trials": 1}}
SERIES = FORECAST | {
    "datasets": {"narma10": {"source": "narma", "order": 10, "length": 400}},
    "seeds": [1, 2],
    "parity": {"max_width": 60, "trials": 1},
}
NEEDS = {
    "difficulty_threshold": {"datasets": {"easy": DIGITS, "hard": DIGITS | {"train": 40}}},
    "pooled": {"datasets": {"digits": DIGITS, "other": DIGITS | {"train": 40}}},
    "support_region": {"sweep": {"rank": [4, 8]}},
}


def completed(example, kind):
    words = set(re.findall(r"\w+", str(example)))
    on_series = "photonic" in words or claim_class(kind).runs_on == "time series"
    base = (SERIES if on_series else TABLES) | NEEDS.get(kind, {})
    if "arms" not in example:
        return base | {"arms": {n: ARMS[n] for n in ARMS if n in words | {"rff"}}} | example
    # The pages' own Ising arms have the default eight qubits.
    parity = base["parity"] | ({} if on_series else {"width": 108}) | example.get("parity", {})
    return base | example | {"parity": parity}


@pytest.mark.parametrize("kind", SECTIONS)
def test_the_example_is_ruled_on_with_the_exhibits_that_its_section_names(kind, tmp_path):
    (text,) = re.findall(r"^```yaml\n(.*?)^```", SECTIONS[kind], re.S | re.M)
    example = parse_document(text.encode(), tmp_path / kind)
    findings = analysed(write_study(tmp_path, base=completed(example, kind))).findings
    assert [finding.claim for finding in findings] == list(example["claims"])
    own = next(finding for finding in findings if finding.kind == kind)
    assert own.slices and own.verdict != "not tested" and own.statement
    made = {exhibit.name for exhibit in (*own.exhibits.tables, *own.exhibits.figures)}
    assert {own.claim + suffix for suffix in re.findall(r"`(_[a-z_]+)`", SECTIONS[kind])} <= made


def test_the_comparison_in_the_methods_runs():
    names = {"scores_a": [[1, 1, 1, 0], [1, 1, 0, 1]], "scores_b": [[1, 0, 0, 0], [1, 0, 0, 1]]}
    (example,) = fenced(ROOT / "docs/methods.md", "python")
    exec(example, names)
    assert names["gap"].estimate == 0.375
