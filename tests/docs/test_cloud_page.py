"""The commands of docs/cloud.md, as they stand there, against the stand-in on loopback."""

import shlex

import pytest
from support.loopback import cloud  # noqa: F401
from support.manual import ROOT, fenced, yaml_examples
from support.projects import analysis_of, run_here, write_study
from typer.testing import CliRunner

from qreferee.cli import app
from qreferee.hardware.journal import Journal
from qreferee.hardware.service import DeviceError
from qreferee.protocol.document import parse_document
from qreferee.store.layout import Study

PAGE, EXAMPLE = ROOT / "docs/cloud.md", ROOT / "examples/config/device.yaml"
LINES = [shlex.split(line, comments=True) for text in fenced(PAGE, "") for line in text.split("\n")]
RUN, FREEZE, PLAN, SUBMIT, *SETTLE = [words[1:] for words in LINES if words[:1] == ["qreferee"]]


@pytest.fixture
def server(request, monkeypatch, tmp_path):
    """Commands run in this process, and their jobs too, without Snakemake."""
    server = request.getfixturevalue("cloud")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("qreferee.hardware.cloud.default_address", lambda: server.url)
    for module in ("run", "submit"):
        monkeypatch.setattr(f"qreferee.commands.{module}.run_study", lambda s, *_: run_here(s))
    return server


def typed(words):
    outcome = CliRunner().invoke(app, words, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output
    return outcome.output


def small_study(project, **claim):
    """The example with fewer steps, seeds and modes, and the page's own claim."""
    example, (page,) = parse_document(EXAMPLE.read_bytes(), EXAMPLE), yaml_examples(PAGE)
    return write_study(
        project,
        "device",
        example,
        datasets={"narma10": example["datasets"]["narma10"] | {"length": 100}},
        seeds=[11, 23],
        parity={"max_width": 60, "trials": 1},
        arms={"photonic": example["arms"]["photonic"] | {"n_modes": 4, "copies": 1}},
        claims={"sampled": page["claims"]["sampled"] | {"job_seconds": 3600} | claim},
    )


def test_the_plan_of_the_frozen_example_prints_the_pages_budget(server, tmp_path):
    study = Study(tmp_path, "device")
    study.protocol.parent.mkdir()
    study.protocol.write_text(EXAMPLE.read_text().replace("rehearsal: true", ""))
    typed(FREEZE)
    assert f"qreferee {shlex.join(SUBMIT)}\n" in typed(PLAN)
    assert not server.calls


def test_from_rehearsal_to_submission(server, tmp_path):
    study = small_study(tmp_path, rehearsal=True)
    typed(RUN)
    assert analysis_of(study).findings[0].exploratory and not server.calls
    small_study(tmp_path)
    typed(FREEZE)
    typed(SUBMIT)
    (finding,) = analysis_of(study).findings
    assert (len(finding.slices), finding.exploratory) == (4, False)
    assert {job["platform_name"] for job in server.jobs.values()} == {"sim:ascella", "qpu:belenos"}


@pytest.mark.parametrize(
    ("command", "state"), [*zip(SETTLE, ("submitted", "refused", "abandoned"), strict=True)]
)
def test_each_way_to_settle_a_job_in_doubt(command, state, server, tmp_path):
    from support.cloud import Fate

    study = small_study(tmp_path)
    server.fates = [Fate(code=500, tells_id=False)]
    with pytest.raises(DeviceError, match="may or may not exist"):
        typed(SUBMIT)
    (doubted,) = Journal(study.counts).attempts
    filled = {"NAME": "device", command[2]: doubted.name, "ID": "job-0"}
    typed([filled.get(word, word) for word in command])
    (settled,) = Journal(study.counts).attempts
    assert (settled.state, settled.charged > 0) == (state, "--not-created" not in command)
