"""Studies with a claim of kind device, from the plan to a verified bundle."""

import os
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support.projects import TINY, analysis_of, published, qreferee, run_here, write_study

from qreferee.commands.freeze import amend, freeze
from qreferee.commands.gc import gc
from qreferee.commands.plan import show_plan
from qreferee.commands.shots import paid_cost
from qreferee.commands.submit import submit
from qreferee.errors import ArtifactError, ProtocolError
from qreferee.hardware.go_ahead import GoAhead, granting
from qreferee.hardware.service import DeviceError
from qreferee.protocol.loading import load_protocol
from qreferee.running.export import gather_bundle
from qreferee.running.run import plan_run
from qreferee.running.verify import verify_study
from qreferee.store.counts import count_files
from qreferee.store.layout import Study

ARM = {"role": "quantum", "model": "photonic", "n_modes": 5, "depth": 1, "gain": 0.3, "leak": 1}
ARM |= {"feedback": 0, "window": 2, "averages": 0, "block": 2}
CLAIM = {"kind": "device", "arm": "photonic", "platforms": "sim:slos", "step_seconds": 5}
LINEAR, POLYNOMIAL = ({"role": "classical", "model": model} for model in ("linear", "polynomial"))
# The next value is quadratic in the last two, which a linear control cannot follow.
STUDY = {
    "format": 1,
    "question": "Does the device help?",
    "datasets": {"henon": {"source": "henon", "length": 150, "horizon": 1}},
    "seeds": [1, 2],
    "metric": "nrmse",
    "parity": {"max_width": 40, "trials": 1},
}


def device_study(project, arm=None, base=STUDY, **claim):
    arms = base.get("arms", {}) | {"photonic": ARM | (arm or {})}
    return write_study(project, "paid", base, arms=arms, claims={"sampled": CLAIM | claim})


def pay(study, cloud, budget=10**12):
    with granting(study, GoAhead(cloud.url, budget, 20)):
        return run_here(study)


def exhibit(study, name):
    tables = analysis_of(study).findings[0].exhibits.tables
    table = next(table for table in tables if table.name == f"sampled_{name}")
    return pd.DataFrame(table.rows, columns=[column.heading for column in table.columns])


def stored_counts(study):
    return {path.relative_to(study.counts): path.read_bytes() for path in count_files(study.counts)}


@pytest.mark.parametrize(
    ("arm", "claim", "message"),
    [
        ({}, {"url": "anywhere"}, "unknown key 'url'"),
        ({}, {"submit": True}, "unknown key 'submit'"),
        ({}, {"platforms": ["../job"]}, "platforms"),
        ({}, {"shots_per_step": 10}, "shots_per_step"),
        ({}, {"job_seconds": 1}, "step_seconds"),
        ({"n_modes": None}, {}, "must set n_modes"),
        ({"device": "ascella"}, {}, "sets device"),
    ],
)
def test_refusals(arm, claim, message, tmp_path):
    with pytest.raises(ProtocolError, match=message):
        load_protocol(device_study(tmp_path, arm, **claim))


def test_the_example_plans_its_jobs_and_shots(tmp_path, capsys):
    study = Study(tmp_path, "device")
    study.protocol.parent.mkdir()
    example = (Path(__file__).parents[2] / "examples/config/device.yaml").read_text()
    study.protocol.write_text(example)
    show_plan(study)
    assert "nothing to submit" in capsys.readouterr().out
    study.protocol.write_text(example.replace("rehearsal: true", ""))
    show_plan(study)
    # 4 seeds, 2 circuits, 2 platforms and 2 ways of driving; 480 steps in jobs of 25.
    assert "640 jobs and up to 153,600,000,000 shots" in capsys.readouterr().out


def test_a_rehearsal_rules_both_ways_and_says_what_it_is(tmp_path, cloud):
    parity = STUDY["parity"] | {"trials": 12}
    base = STUDY | {"seeds": [1, 2, 3, 4], "parity": parity, "arms": {"linear": LINEAR}}
    keys = {"base": base, "rehearsal": True, "coincidences": 10**6}
    keys |= {"platforms": ["sim:slos", "qpu:belenos"]}
    study = device_study(tmp_path, shots_per_step=10**9, **keys)
    run_here(study)
    finding, scores = analysis_of(study).findings[0], exhibit(study, "scores")
    assert (finding.verdict, finding.exploratory) == ("supported", True), finding.slices
    assert scores["Simulation"][0] == pytest.approx(
        published(study, "scores").query("arm == 'photonic'")["score"].mean(), 0.01
    )
    ideal, noisy = exhibit(study, "agreement")["z"]
    assert abs(ideal) < 4 < 20 < min(noisy, exhibit(study, "platforms")["z"][0])
    assert published(study, "claims")["platform"].str.endswith("(rehearsal)").all()
    pages = [study.results / name for name in ("report.html", "numbers.tex", "tables/verdicts.tex")]
    for path in [*pages, *study.results.glob("tables/sampled*")]:
        assert "rehearsal" in path.read_text().lower(), path
    with pytest.raises(DeviceError, match="nothing to submit"):
        submit(study, 10**12, cloud.url, 1, 1, [])

    keys["base"] |= {"arms": {"linear": LINEAR, "polynomial": POLYNOMIAL}}
    device_study(tmp_path, **keys | {"coincidences": 10})
    run_here(study)
    rulings = {(s.verdict, s.against) for s in analysis_of(study).findings[0].slices}
    assert rulings == {("unsupported", "polynomial")}
    assert not cloud.calls
    assert not study.counts.exists()


def test_beating_the_linear_control_alone_is_no_advantage(tmp_path):
    base = STUDY | {"seeds": [1, 2, 3, 4]}
    study = device_study(tmp_path, base=base, rehearsal=True, coincidences=10**6)
    run_here(study)
    (piece,) = analysis_of(study).findings[0].slices
    assert piece.ci_low > piece.min_effect
    assert (piece.verdict, "no tuned classical arm" in piece.reason) == ("inconclusive", True)


def test_each_slice_faces_the_classical_arms_that_run_there_unless_some_are_named(tmp_path):
    arms = {
        "linear": LINEAR,
        "local": POLYNOMIAL | {"role": "challenger", "only": {"dataset": ["b"]}},
        "naive": POLYNOMIAL | {"naive": True},
        "other": ARM,
    }
    base = STUDY | {"datasets": dict.fromkeys("ab", STUDY["datasets"]["henon"]), "arms": arms}

    def rivals(**claim):
        protocol = load_protocol(device_study(tmp_path, base=base, **claim))
        pairings = protocol.claims["sampled"].pairings(protocol)
        return {pairing.dataset: [rival.arm for rival in pairing.rivals] for pairing in pairings}

    assert rivals() == {"a": ["linear"], "b": ["linear", "local"]}
    assert rivals(against="local") == {"b": ["local"]}


def test_no_shots_are_bought_for_a_gain_that_was_tuned_without_shot_noise(tmp_path, cloud, capsys):
    def study_with(claim=CLAIM, **keys):
        arm = {key: value for key, value in ARM.items() if key != "gain"} | keys
        parity = STUDY["parity"] | {"trials": 12}
        arms = {"photonic": arm, "polynomial": POLYNOMIAL}
        return write_study(
            tmp_path, "paid", STUDY, parity=parity, arms=arms, claims={"sampled": claim}
        )

    for keys in ({}, {"coincidences": 10**6}):
        show_plan(study := study_with(**keys))
        assert "no shots are bought" in " ".join(capsys.readouterr().out.split())
        with pytest.raises(DeviceError, match="`coincidences: 8000`"):
            pay(study, cloud)
    assert not cloud.calls

    run_here(study := study_with(CLAIM | {"rehearsal": True}))
    (piece,) = analysis_of(study).findings[0].slices
    assert (piece.verdict, "less shot noise" in piece.reason) == ("inconclusive", True)
    drowned = exhibit(study, "scores")["Device"][0]

    pay(study := study_with(coincidences=8000), cloud)
    scores = exhibit(study, "scores")
    assert scores["Simulation"][0] < 0.8 * scores["Device"][0] < 0.4 * drowned
    assert exhibit(study, "agreement")["z"].abs().max() < 4


def test_a_finished_study_does_not_pass_for_one_on_another_server(tmp_path, cloud):
    study = device_study(tmp_path)
    pay(study, cloud)
    before, calls = stored_counts(study), len(cloud.calls)
    with pytest.raises(DeviceError, match="cannot stand for"):
        submit(study, 10**12, f"{cloud.url}/other", 1, 1, [])
    assert (stored_counts(study), len(cloud.calls)) == (before, calls)


@pytest.mark.parametrize("folds", [None, 2])
def test_a_table_is_classified_from_a_platforms_counts(tmp_path, cloud, folds):
    digits = {"source": "digits", "train": 60, "validation": 30, "test": 30}
    arms = {"rff": TINY["arms"]["rff"], "photonic": {"role": "quantum", "model": "photonic"}}
    arms["photonic"] |= {"n_modes": 5, "gain": 0.3}
    claims = {"sampled": CLAIM | {"against": "rff", "step_seconds": 1}}
    study = write_study(
        tmp_path,
        datasets={"digits": digits},
        folds=folds,
        parity={"width": 10, "trials": 1},
        arms=arms,
        claims=claims,
    )
    planned = paid_cost(plan_run(study))
    pay(study, cloud, planned.shots)
    assert (planned.jobs, planned.shots) == (len(cloud.jobs), cloud.shots)
    assert exhibit(study, "counts")["Steps"][0] == planned.steps
    scores = published(study, "scores").groupby("arm")["score"].mean()
    assert exhibit(study, "scores")["Simulation"][0] == pytest.approx(scores["photonic"])


def test_paid_counts_outlive_edits_and_gc_and_are_verified(tmp_path, cloud):
    from support.cloud import Fate

    keys = {"arm": {"feedback": 0.3}, "driving": ["open_loop", "replay"], "warm_up": 4}
    study = device_study(tmp_path, **keys)
    with pytest.raises(DeviceError, match="no go-ahead"):
        run_here(study)
    assert not cloud.calls

    planned = paid_cost(plan_run(study))
    cloud.fates = [Fate(edit=lambda found: [found[0] | {"results": {}}, *found[1:]])]
    pay(study, cloud, planned.shots)
    assert (planned.jobs, planned.shots) == (len(cloud.jobs), cloud.shots)
    remarks = " ".join(analysis_of(study).findings[0].remarks)
    assert f"came from {cloud.url}" in remarks
    assert f"1 of {planned.steps} steps kept no counts" in remarks
    assert exhibit(study, "agreement")["z"].abs().max() < 4
    assert exhibit(study, "counts")["Share kept"].between(0.4, 0.9).all()

    before, calls = stored_counts(study), len(cloud.calls)
    device_study(tmp_path, **keys | {"driving": "replay", "step_seconds": 7})
    assert "acquire" in run_here(study)
    gc(tmp_path, dry_run=False, features=False)
    assert (stored_counts(study), len(cloud.calls)) == (before, calls)
    assert not verify_study(study).faults

    path = count_files(study.counts)[2]
    for spoil in (lambda: path.write_bytes(b"other"), path.unlink):
        spoil()
        assert [fault.path for fault in verify_study(study).faults] == [path]
        with pytest.raises(ArtifactError, match="restore"):
            run_here(study)
        assert verify_study(study).faults


def test_kill_between_submitting_and_collecting(tmp_path, cloud):
    from support.cloud import TOKEN, Fate

    study = device_study(tmp_path)
    freeze(study)
    planned = paid_cost(plan_run(study))
    arguments = ["submit", "paid", "--shot-budget", str(planned.shots), "--url", cloud.url]
    with pytest.raises(DeviceError, match="no go-ahead"):
        run_here(study)
    cloud.fates = [Fate(statuses=("running",))]
    command = [sys.executable, "-m", "qreferee", *arguments]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as first:
        while not cloud.polled.wait(0.1):
            assert first.poll() is None, first.stdout.read()
        os.kill(first.pid, signal.SIGKILL)
        # The pipe closes only once the job that was polling has died too.
        output = first.stdout.read()
    assert len(cloud.jobs) == 1
    with pytest.raises(DeviceError, match=r"no go-ahead.*collecting 1 sent earlier"):
        run_here(study)

    cloud.jobs["job-0"]["statuses"] = ["completed"]
    second = qreferee(tmp_path, *arguments)
    assert second.returncode == 0, second.stdout
    assert "resuming job job-0" in second.stdout
    assert (len(cloud.jobs), cloud.shots) == (planned.jobs, planned.shots)

    assert TOKEN not in output + second.stdout
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert study.scratch / "snakemake.log" in files
    for path in files:
        assert TOKEN.encode() not in path.read_bytes(), path
        if path.suffix == ".parquet":
            assert TOKEN not in pd.read_parquet(path).to_csv(), path


@pytest.mark.parametrize("options", [[], pytest.param(["--recompute"], marks=pytest.mark.long)])
def test_a_bundle_carries_the_counts_and_verifies_without_the_cloud(options, tmp_path, cloud):
    study = device_study(tmp_path / "author")
    freeze(study)
    pay(study, cloud)
    calls = len(cloud.calls)
    device_study(study.project, step_seconds=9)
    amend(study, "Shorter jobs.")
    assert "acquire" in run_here(study)

    bundle = gather_bundle(study, with_data=False)
    bundle.write(tmp_path / "bundle.zip")
    assert "counts" in bundle.rows_notice()
    copy = Study(tmp_path / "stranger", "paid")
    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        archive.extractall(copy.project)
    assert stored_counts(copy) == stored_counts(study)
    with granting(copy, GoAhead(cloud.url, 10**12, 20)):
        done = qreferee(copy.project, "verify", "paid", *options)
    assert (done.returncode, "paid: reproduced" in done.stdout) == (0, bool(options)), done.stdout
    assert len(cloud.calls) == calls
