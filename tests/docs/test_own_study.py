"""Every command and example on the pages for a user's own study, taken from the pages."""

import re
import shlex
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.manual import fenced
from support.own_tables import shrink
from support.projects import TINY, analysis_of, published, run_here, write_study
from typer.testing import CliRunner

import qreferee
from qreferee import referee
from qreferee.cli import app
from qreferee.models.registry import MODELS, model_class
from qreferee.protocol.document import parse_document
from qreferee.protocol.loading import load_protocol
from qreferee.store.layout import Study
from qreferee.store.manifest import read_manifest

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return fenced(DOCS / f"{page}.md", language)


CIRCUIT_COMMANDS, SERIES_COMMANDS = blocks("own-study", "sh")
_, CIRCUIT, NEAR = blocks("own-study", "python")
NEAR_ARM, EXTERNAL_ARM = blocks("own-study", "yaml")
(CLAIMS,) = blocks("protocol", "yaml")


def follow(commands, project):
    """Run the commands on a smaller budget, with the jobs of `run` in this process."""
    for line in commands.splitlines():
        program, command, name, *options = shlex.split(line, comments=True)
        assert program == "qreferee"
        study = Study(project, name)
        if command == "run":
            run_here(study)
            continue
        done = CliRunner().invoke(app, [command, name, *options], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        if command == "init":
            shrink(study)
    return study


def extended(study, example):
    """The study with the example's arms and claims added to its own."""
    protocol = parse_document(study.protocol.read_bytes(), "the study")
    added = parse_document(example.encode(), "the page")
    merged = {key: protocol[key] | added[key] for key in added}
    return write_study(study.project, study.name, protocol, **merged)


def mean_scores(study):
    return published(study, "scores").groupby("arm")["score"].mean()


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    table = table.assign(id=[f"row{n}" for n in table.index], y=table["a"] + table["b"] > 0)
    table.to_csv("table.csv", index=False)
    (tmp_path / "circuit.py").write_text(CIRCUIT)
    return tmp_path


def test_a_circuit_gets_a_verdict_and_the_listed_outputs(project):
    study = follow(CIRCUIT_COMMANDS, project)
    assert study.frozen.exists()
    assert all(audit.passed for audit in analysis_of(study).audits)
    assert mean_scores(study)["circuit"] > 0.7
    assert set(published(study, "claims")["claim"]) == {"advantage", "entanglement", "in_practice"}
    page = (DOCS / "own-study.md").read_text("utf-8")
    rows = re.findall(r"^\| (`.*?) \| (.*) \|", page[page.index("## What you get") :], re.MULTILINE)
    assert len(rows) == 8
    for files, holds in rows:
        for pattern in re.findall(r"`(.*?)`", files):
            assert list(study.results.glob(pattern)), pattern
            if pattern.endswith(".parquet"):
                columns = pd.read_parquet(study.results / pattern).columns
                assert set(re.findall(r"`(.*?)`", holds)) <= set(columns)
    assert re.search(r"\\qr\w+", page)[0] in (study.results / "numbers.tex").read_text("utf-8")
    follow(re.search(r"`(qreferee plan .*?)`", page)[1], project)


def test_a_series_gets_a_protocol(project):
    pd.DataFrame({"t": range(400), "y": np.sin(np.arange(400) / 3)}).to_csv("series.csv")
    (source,) = load_protocol(follow(SERIES_COMMANDS, project)).datasets.values()
    assert source.horizon == 3


@pytest.mark.parametrize("page", [DOCS / "own-study.md", DOCS.parent / "README.md"])
def test_a_circuit_is_tried_from_python(project, monkeypatch, page):
    small = partial(referee, seeds=2, folds=2, trials=2, rivals=["rff"], cores=1)
    monkeypatch.setattr(qreferee, "referee", small, raising=False)
    table = pd.read_csv("table.csv")
    names = {"X": table[list("abc")], "y": table["y"]}
    exec(CIRCUIT + fenced(page, "python")[0], names)
    assert set(names["result"].verdicts) == {"advantage", "entanglement"}
    assert (project / "results/first/report.html").is_file()


def test_an_estimator_joins_the_study(project):
    (project / "near.py").write_text(NEAR)
    study = follow(CIRCUIT_COMMANDS.splitlines()[0].removesuffix("--as trained"), project)
    run_here(extended(study, NEAR_ARM))
    assert mean_scores(study)["near"] > 0.7


def test_features_computed_elsewhere(project):
    table = pd.read_csv("table.csv", index_col="id")
    mixed = table[list("abc")] @ np.random.default_rng(1).normal(size=(3, 18))
    np.tanh(mixed).add_prefix("f").to_csv("device.csv")
    study = write_study(
        project,
        datasets={"data": {"source": "file", "path": "table.csv", "target": "y", "id": "id"}},
        sweep=None,
        parity={"width": 18, "trials": 4},
    )
    run_here(extended(study, EXTERNAL_ARM))
    assert mean_scores(study)["device"] > 0.8


def test_the_claims_in_the_reference(tmp_path):
    study = write_study(tmp_path, base=TINY | parse_document(CLAIMS.encode(), "the page"))
    run_here(study)
    assert set(published(study, "claims")["claim"]) == {"advantage", "no_worse"}


@pytest.mark.parametrize("name", [name for name in MODELS if ".users." not in MODELS[name]])
def test_the_reference_gives_a_models_parameters_with_searched_ones_in_bold(name):
    page = (DOCS / "protocol.md").read_text("utf-8")
    table = page[page.index("| `model` |") : page.index("## Claims")]
    rows = [line.split("|")[1:-1] for line in table.strip().splitlines()]
    listed = {model: row[2] for row in rows for model in re.findall(r"`(\w+)`", row[0])}
    parameters = listed[name].replace("as `ising`", listed["ising"])
    parameters = parameters.replace("as `products`", listed["products"])
    models = [model_class(name, on_series) for on_series in (False, True)]
    fields = {field for model in models for field in model.model_fields}
    assert set(re.findall(r"`(\w+)`", parameters)) | {"max_rows"} == fields | {"max_rows"}
    assert set(re.findall(r"\*\*`(\w+)`", parameters)) == {k for m in models for k in m.search}


def test_the_readme_leads_from_a_table_to_a_verified_bundle(project):
    *commands, check = fenced(DOCS.parent / "README.md", "sh")[1].splitlines()
    study = follow("\n".join(commands).replace("COLUMN", "y"), project)
    arguments = shlex.split(check.replace("DIGEST", read_manifest(study).digest), comments=True)
    done = CliRunner().invoke(app, arguments[1:], catch_exceptions=False)
    assert done.exit_code == 0 and "is the results digest" in done.output, done.output
