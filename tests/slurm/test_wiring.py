"""The graph that Snakemake is shown, and the little that a node reads."""

import random
from types import SimpleNamespace

import pytest
from support.projects import write_study

from qreferee.running.run import plan_run
from qreferee.running.wiring import Wiring, open_jobs
from qreferee.store.layout import Study


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return plan_run(Study(tmp_path.relative_to(tmp_path), write_study(tmp_path).name))


def wildcards(key):
    return SimpleNamespace(study="tiny", key=key)


@pytest.mark.parametrize("seed", range(8))
def test_the_thinned_graph_runs_every_pending_job_after_its_sources(run, seed):
    rng = random.Random(seed)
    for path in map(run.study.artifact, run.plan.artifacts):
        if rng.random() < seed / 8:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    wiring = Wiring([run])
    pending = {job.key: job for job in run.pending()}

    def started_by(paths):
        """Snakemake starts a job for a missing file, and then does the same for its inputs."""
        files = (run.study.project / path for path in paths)
        keys = {file.stem for file in files if not file.exists()}
        return keys.union(*(started_by(wiring.inputs(wildcards(key))) for key in keys))

    def before(key):
        keys = {(run.study.project / path).stem for path in wiring.inputs(wildcards(key))}
        return keys.union(*map(before, keys))

    assert started_by(wiring.artifacts("tiny")) == set(pending)
    for key, job in pending.items():
        assert {reference.partition("/")[2] for reference in job.inputs} <= before(key)


def test_a_node_awaits_all_inputs_and_reads_no_plan(run):
    run.save()
    (run.study.scratch / "plan.json").unlink()
    job = run.plan.of_stage("readout")[0]
    on_node = Wiring(open_jobs([vars(wildcards(job.key))]))
    assert on_node.command(wildcards(job.key)) == Wiring([run]).command(wildcards(job.key))
    assert on_node.inputs(wildcards(job.key)) == [str(run.study.artifact(r)) for r in job.inputs]
