"""The published studies verify without data, and the manual quotes them rightly."""

import os
import re
import shlex
import shutil
from collections import Counter

import pyarrow.parquet as pq
import pytest
from support.freezing import snakemake, tree
from support.manual import ROOT, fenced
from support.projects import analysis_of, qreferee, write_study

from qreferee.protocol.loading import load_protocol
from qreferee.store.artifacts import read_provenance
from qreferee.store.environment import library_versions, processor
from qreferee.store.frozen import Freeze
from qreferee.store.layout import Study
from qreferee.store.manifest import read_manifest

NAMES = ("parity", "staged", "shots", "weights", "photonic", "qbm")
STUDIES = {name: Study(ROOT, name) for name in NAMES}
SELF_CHECKS = {"null_exact", "schema", "reproduction"}
PAGE = ROOT / "docs/studies/README.md"
WITHOUT_DATA = {name: value for name, value in os.environ.items() if name != "QREFEREE_DATA"}


def required_files(study):
    listed = read_manifest(study).files
    return [study.manifest, *(study.results / path for path in listed if listed[path].required)]


def rows(page, heading):
    """The cells of the table under a heading, without links or code marks."""
    section = page.read_text("utf-8").split(f"## {heading}\n")[1].split("\n## ")[0]
    plain = re.sub(r"\]\(.*?\)|[\[`*]", "", section)
    first_table = re.search(r"(^\|.*\n)+", plain + "\n", re.MULTILINE)[0]
    table = [line.split("|")[1:-1] for line in first_table.splitlines()]
    return [[cell.strip() for cell in row] for row in table[2:]]


def tally(finding):
    counts = Counter(piece.verdict for piece in finding.slices)
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())


@pytest.fixture
def clone(tmp_path):
    """What a fresh clone holds, whatever has been run in this one."""
    for folder in ("config", "frozen_source", "workflow", "profiles"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    results = [path for study in STUDIES.values() for path in required_files(study)]
    for path in (ROOT / "Snakefile", *results):
        (copy := tmp_path / path.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return tmp_path


def test_a_clone_without_data_verifies_and_gives_the_same_tables(clone):
    def follow(line):
        program, *arguments = shlex.split(line, comments=True)
        assert program == "snakemake"
        return snakemake(clone, *arguments, env=WITHOUT_DATA)

    verify, tables = fenced(PAGE, "sh")[0].splitlines()
    status, output = follow(verify)
    assert status == 0 and all(f"{name}: intact" in output for name in STUDIES), output

    committed = tree(clone / "results")
    for path in [*clone.glob("results/*/tables/*.tex"), *clone.glob("results/*/numbers.tex")]:
        path.unlink()
    assert follow(verify)[0] == 1
    status, output = follow(tables)
    assert status == 0, output
    assert tree(clone / "results") == committed


def test_the_boltzmann_study_is_recomputed(clone):
    made = read_provenance(
        STUDIES["qbm"].artifact(read_manifest(STUDIES["qbm"]).artifact("scores"))
    )
    if (made["processor"], made["libraries"]) != (processor(), library_versions()):
        pytest.skip("natural-gradient paths repeat only on the same processor and libraries")
    done = qreferee(clone, *shlex.split(fenced(PAGE, "sh")[1])[1:], env=WITHOUT_DATA)
    assert done.returncode == 0 and "qbm: reproduced" in done.stdout, done.stdout


def test_a_copy_on_the_official_images_is_a_draft(clone):
    copy, plan = map(shlex.split, fenced(PAGE, "sh")[2].splitlines())
    shutil.copy(clone / copy[1], clone / copy[2])
    study = Study(clone, plan[2])
    official = fenced(PAGE, "yaml")[0].strip()
    text = re.sub("cifar10_lossy: .*", official, study.protocol.read_text("utf-8"))
    study.protocol.write_text(text, "utf-8")
    assert load_protocol(study).datasets["cifar10"].source == "cifar10"
    done = qreferee(clone, *plan[1:], env=WITHOUT_DATA)
    assert done.returncode == 0 and "draft" in done.stdout, done.stdout


def test_a_copy_is_told_that_its_held_back_rows_were_scored(clone):
    series = {"henon": {"source": "henon"}, "fresh": {"source": "narma", "order": 7}}
    arms = {
        "esn": {"role": "quantum", "model": "esn"},
        "rff": {"role": "classical", "model": "rff"},
    }
    keys = {"datasets": series, "arms": arms, "seeds": [100, 101], "metric": "nrmse"}
    claims = {"lead": {"kind": "superiority", "arm": "esn", "against": "rff"}}
    base = {"format": 1, "question": "Does it lead?", "parity": {"max_width": 50}}
    write_study(clone, "mine", base, claims=claims, **keys)
    said = " ".join(qreferee(clone, "freeze", "mine", env=WITHOUT_DATA).stdout.split())
    assert "already used 800 of the 800 held-back rows of henon" in said
    assert "held-back rows of fresh" not in said


def test_they_take_under_40_mb():
    files = [path for study in STUDIES.values() for path in required_files(study)]
    files += [path for path in (ROOT / "frozen_source").rglob("*") if path.is_file()]
    assert sum(path.stat().st_size for path in files) < 40e6


def test_no_committed_artifact_has_a_column_of_rows_or_labels():
    files = [path for study in STUDIES.values() for path in required_files(study)]
    schemas = [pq.read_schema(path) for path in files if path.suffix == ".parquet"]
    per_row = {"row_id", "fingerprint", "target", "z", "features", "predictions", "outcomes"}
    assert schemas and not per_row & {name for schema in schemas for name in schema.names}


def test_the_manual_gives_their_digests():
    assert rows(PAGE, "Digests") == [
        [name, Freeze(study.frozen).digest[:16], read_manifest(study).digest]
        for name, study in STUDIES.items()
    ]


def outcomes(name):
    return {
        finding.claim: [finding.verdict, tally(finding)]
        for finding in analysis_of(STUDIES[name]).findings
    }


@pytest.mark.parametrize("name", NAMES)
def test_a_studys_page_gives_its_verdicts(name):
    found, listed = outcomes(name), rows(PAGE.with_name(f"{name}.md"), "Verdicts")
    assert {row[0]: row[2:4] for row in listed} == {
        claim: outcome for claim, outcome in found.items() if claim not in SELF_CHECKS
    }
    assert all(found[claim][0] == "supported" for claim in SELF_CHECKS & found.keys())


def test_the_amended_study_gives_its_original_verdicts():
    original = Freeze(STUDIES["photonic"].frozen).record["original_verdicts"]
    listed = rows(PAGE.with_name("photonic.md"), "Verdicts")
    assert all(row[4] == original.get(row[0], "") for row in listed)


def test_the_readme_gives_a_verdict_of_each():
    headlines = rows(ROOT / "README.md", "Six studies")
    assert {row[0] for row in headlines} == set(NAMES)
    for study, claim, _, *rest in headlines:
        assert rest == outcomes(study)[claim]
