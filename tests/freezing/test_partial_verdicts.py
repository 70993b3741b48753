"""A referee who lacks one data set recomputes the verdicts that do not need it."""

import json
import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.freezing import copy_of, forge, omit, own_study
from support.projects import TINY, run_here, write_study

from qreferee.commands.recompute import recompute_and_say
from qreferee.protocol.freeze import freeze_study
from qreferee.running.recompute import recompute
from qreferee.running.run import Run
from qreferee.store.manifest import read_manifest
from qreferee.worker import execute

ADVANTAGE = TINY["claims"]["advantage"]
ON_DIGITS = ADVANTAGE | {"only": {"dataset": ["digits"]}}
CLAIMS = {
    "both": ADVANTAGE,
    "public": ON_DIGITS,
    "private": ADVANTAGE | {"only": {"dataset": ["own"]}, "family": "joint"},
    "adjusted_with_private": ON_DIGITS | {"family": "joint"},
    "against_a_private_arm": ADVANTAGE | {"against": ["tanh"]},
}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """A finished study of the digits and of a private table, without that table."""
    project = tmp_path_factory.mktemp("two sets")
    own_study(project)
    study = write_study(
        project,
        datasets=TINY["datasets"] | {"own": {"source": "file", "path": "own.csv", "target": "y"}},
        arms=TINY["arms"]
        | {"tanh": {"role": "classical", "model": "tanh", "only": {"dataset": ["own"]}}},
        claims=CLAIMS,
    )
    freeze_study(study)
    run_here(study)
    omit(study)
    (project / "own.csv").unlink()
    shutil.rmtree(project / "drafted_rows")
    return study


@pytest.fixture
def study(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(Run, "execute", lambda run, job: execute(run.study, job, run.study.project))
    return copy_of(bundle, tmp_path / "copy")


def faults(study):
    outcome = recompute(study, read_manifest(study), 1, lambda job: None)
    return "\n".join(map(str, outcome.agreement.faults))


def test_it_says_which_claims_were_recomputed_whole_and_which_in_part(study, capsys):
    assert recompute_and_say(study, read_manifest(study))
    said = " ".join(capsys.readouterr().out.split())
    assert "reproduced in part" in said and "Skipped, as not at hand: own." in said
    assert "need no skipped set, and are the same: public." in said
    assert "Their 2 comparisons on the sets at hand" in said


def test_a_forged_verdict_is_found(study):
    def flatter(table):
        analysis = json.loads(table["json"][0].as_py())
        for finding in analysis["findings"]:
            finding["verdict"] = "mixed"
        return pa.table({"json": [json.dumps(analysis)]})

    forge(study, "analysis", flatter)
    (fault,) = faults(study).splitlines()
    assert "the verdict on public was mixed" in fault


def test_a_forged_gap_is_found_on_the_set_at_hand(study):
    def raised(table):
        place = table.column_names.index("estimate")
        return table.set_column(place, "estimate", pc.add(table["estimate"], 0.01))

    forge(study, "claims", raised)
    said = faults(study)
    assert len(said.splitlines()) == 3
    for claim in ("both", "public", "adjusted_with_private"):
        assert f"the estimate of {claim} on digits" in said
