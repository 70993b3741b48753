"""Every command in docs/freezing.md works, in the order of the page."""

import re
import shlex

from support.freezing import checkout, snakemake
from support.manual import ROOT, fenced
from support.projects import TINY, run_here, write_study
from typer.testing import CliRunner

from qreferee.cli import app
from qreferee.running.run import Run
from qreferee.store.jobs import KEEP_FEATURES
from qreferee.store.manifest import intact_manifest
from qreferee.worker import execute

PAGE = ROOT / "docs/freezing.md"
COMMANDS = "".join(fenced(PAGE, "sh")).splitlines()
SAYS = [
    "exploratory",
    "Froze tiny",
    "advantage: ",
    "holds no data set",
    "holds rows of data",
    "The cited digest is the results digest.",
    "tiny: reproduced",
    "with the published bytes",
    "with the published bytes",
    "tiny: intact",
    "with the published bytes",
    "now exploratory: advantage",
    "advantage: ",
    "Would free",
    "Freed",
    "Freed",
]


def test_no_command_hides_in_the_prose():
    assert not re.findall(
        r"`(?:qreferee|snakemake|python|sha256sum) [^`]*`", PAGE.read_text("utf-8")
    )


def test_each_command_does_what_the_page_says(tmp_path, monkeypatch):
    study = write_study(tmp_path)
    environment = checkout(tmp_path)
    monkeypatch.chdir(tmp_path)
    # Jobs run in this process, which saves starting Python for each.
    monkeypatch.setattr(Run, "execute", lambda run, job: execute(run.study, job, tmp_path))
    for command, expected in zip(COMMANDS, SAYS, strict=True):
        manifest = intact_manifest(study)
        filled = command.replace("NAME", study.name).replace(
            "DIGEST", getattr(manifest, "digest", "")
        )
        program, *arguments = shlex.split(filled, comments=True)
        if arguments[0] == "run":
            monkeypatch.setenv(KEEP_FEATURES, str(int("--keep-features" in arguments)))
            run_here(study)
        if arguments[0] == "amend":
            stricter = TINY["claims"]["advantage"] | {"min_effect": 0.3}
            write_study(tmp_path, claims={"advantage": stricter})
        if program == "snakemake":
            status, output = snakemake(tmp_path, *arguments, env=environment)
        else:
            result = CliRunner().invoke(app, arguments, prog_name=program, catch_exceptions=False)
            status, output = result.exit_code, result.output
        assert status == 0 and expected in output, f"{command}\n{output}"
