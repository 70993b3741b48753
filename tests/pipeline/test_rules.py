"""The workflow's rules, and the two things that the launch assumes of Snakemake and the system."""

import os
import re
import signal
from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.freezing import checkout, snakemake
from support.projects import write_study

from qreferee.protocol.source import workflow_root
from qreferee.running import launch
from qreferee.running.rate_limit import lift_default_rate_limit
from qreferee.running.run import plan_run
from qreferee.running.wiring import Wiring
from qreferee.store.jobs import Plan
from qreferee.store.stage_table import STAGES

SHOWS_ITS_LIMIT = """
from qreferee.running.rate_limit import lift_default_rate_limit

onstart:
    lift_default_rate_limit(workflow)
    limit = workflow.scheduler.job_rate_limiter
    print("The limit is", limit and limit.max_jobs)

rule touch:
    output: touch("done")
"""


def test_every_stage_has_a_rule_of_its_name_with_a_log():
    text = "".join(path.read_text() for path in workflow_root().glob("workflow/rules/*.smk"))
    rules = re.findall(r'^(?:use rule _job as|rule) (\w+)(?:.*\n )+? +job_log\("\1"\)', text, re.M)
    assert set(STAGES) <= set(rules)


def test_studies_whose_stages_write_different_artifacts_run_together(tmp_path):
    new, old = (plan_run(write_study(tmp_path, name)) for name in ("new", "old"))
    *earlier, report = old.plan.jobs
    old = replace(old, plan=Plan([*earlier, replace(report, outputs={"timings_report": False})]))
    assert Wiring([new]).outputs("report") == ["report", "timings_report"]
    together = Wiring([new, old])
    assert together.outputs("report") == ["timings_report"]
    asked_for = together.artifacts("new")[-1]
    assert asked_for == f"results/new/artifacts/{new.plan.jobs[-1].timings}.parquet"


def test_a_stage_that_only_an_archive_knows_gets_a_rule(tmp_path):
    run = plan_run(write_study(tmp_path))
    *earlier, report = run.plan.jobs
    retired = replace(report, stage="retired", outputs={"timings_retired": False})
    replace(run, plan=Plan([*earlier, retired])).save()
    environment = checkout(tmp_path) | {launch.LAUNCHED: "tiny"}
    # A launched Snakemake ends its process group once its input closes.
    reader, writer = os.pipe()
    with os.fdopen(reader) as stdin, os.fdopen(writer, "w"):
        status, output = snakemake(
            tmp_path, "-n", "tiny", env=environment, stdin=stdin, start_new_session=True
        )
    assert status == 0 and f".qreferee/tiny/logs/retired/{retired.key}.log" in output, output


@pytest.mark.parametrize(("options", "left"), [([], None), (["--max-jobs-per-timespan=7/1s"], 7)])
def test_only_snakemakes_default_rate_limit_is_lifted(tmp_path, options, left):
    (tmp_path / "Snakefile").write_text(SHOWS_ITS_LIMIT)
    status, output = snakemake(tmp_path, "-c1", *options, env=os.environ)
    assert status == 0 and f"The limit is {left}" in output, output


def test_a_scheduler_of_another_shape_is_left_alone():
    workflow = SimpleNamespace(scheduler=SimpleNamespace())
    lift_default_rate_limit(workflow)
    assert not vars(workflow.scheduler)


@pytest.mark.parametrize("answer", [ProcessLookupError, PermissionError])
def test_a_group_that_has_ended_is_no_error_on_linux_or_macos(monkeypatch, answer):
    asked = []

    def killpg(*arguments):
        asked.append(arguments)
        raise answer

    monkeypatch.setattr(os, "killpg", killpg)
    launch._signal_group(os.getpid(), signal.SIGKILL)
    assert asked == [(os.getpid(), signal.SIGKILL)]
