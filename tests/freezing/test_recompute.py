"""`qreferee verify --recompute`: the only check that catches results which were made to fit."""

import json
import platform
import shutil
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from support.freezing import artifact, checkout, forge, omit, own_study, relist, resum, tree
from support.projects import TINY, analysis_of, qreferee, run_here, write_study

from qreferee.commands.tables import tables
from qreferee.commands.verify import verify
from qreferee.errors import ArtifactError, FreezeError, RunError
from qreferee.protocol.freeze import freeze_study
from qreferee.running.agreement import compare_results
from qreferee.running.recompute import recompute
from qreferee.running.run import Run
from qreferee.store.columns import pack_files, unpack_files
from qreferee.store.digests import digest_bytes
from qreferee.store.frozen import Freeze
from qreferee.store.manifest import Entry, read_manifest
from qreferee.worker import execute


def test_a_frozen_study_is_reproduced_and_left_untouched(study, capsys):
    omit(study, "features", "predictions")
    before = tree(study.project)
    assert verify(study.project, study.name, None, recompute=True)
    output = capsys.readouterr().out
    jobs = [job for job in Freeze(study.frozen).plan.jobs if job.stage != "materialize"]
    compared = sum(len(job.outputs) - 1 for job in jobs)
    assert "tiny: reproduced\n" in output and f"and processor: {compared} content" in output
    assert "stored copy of: digits" in output and "recomputed: materialize" not in output
    assert tree(study.project) == before


def compared(published, recomputed):
    jobs = Freeze(published.frozen).plan.jobs
    return compare_results(published, recomputed, read_manifest(published), jobs)


def scaled(factor):
    return lambda table: table.set_column(3, "score", pc.multiply(table["score"], factor))


def test_the_same_machine_must_give_the_last_bit(finished, study):
    forge(study, "cell_scores", scaled(1 + 1e-15))
    assert [fault.path for fault in compared(study, finished).faults] == [
        artifact(study, "cell_scores")
    ]


@pytest.mark.parametrize("elsewhere", [{"processor": "another"}, {"libraries": {"numpy": "1.0"}}])
def test_another_machine_must_be_within_the_tolerance(finished, study, elsewhere):
    forge(study, "cell_scores", scaled(1 + 1e-5), **elsewhere)
    found = compared(study, finished)
    assert found.differences and found.close == 1 and not found.faults
    forge(study, "cell_scores", scaled(1.01))
    found = compared(study, finished)
    assert "score was 0." in str(*found.faults) and found.changed_verdicts == []
    forge(study, "cell_scores", lambda table: table.slice(1))
    assert "other rows" in str(*compared(study, finished).faults)


def test_a_changed_verdict_is_named(finished, study):
    def flatter(table):
        analysis = json.loads(table["json"][0].as_py())
        analysis["findings"][0]["verdict"] = "unsupported"
        return pa.table({"json": [json.dumps(analysis)]})

    forge(study, "analysis", flatter, processor="another")
    said = str(*compared(study, finished).faults)
    verdict = analysis_of(finished).findings[0].verdict
    assert f"the verdict on advantage was unsupported, and is now {verdict}" in said


def test_pleading_another_machine_does_not_excuse_a_forged_table(study, monkeypatch):
    monkeypatch.setattr(Run, "execute", lambda run, job: execute(run.study, job, study.project))
    table = study.results / "tables/verdicts.tex"
    table.write_bytes(table.read_bytes().replace(b"advantage", b"triumph"))
    forged, digest = {"tables/verdicts.tex": table.read_bytes()}, digest_bytes(table.read_bytes())
    forge(study, "tables", lambda old: pack_files(unpack_files(old) | forged), processor="another")
    relist(study, {"tables/verdicts.tex": Entry(digest, digest, True)})
    assert verify(study.project, None, None, recompute=False)
    outcome = recompute(study, read_manifest(study), 1, print)
    assert [fault.path for fault in outcome.agreement.faults] == [table]
    with pytest.raises(ArtifactError, match="does not give the published tables/verdicts"):
        tables(study.project, None, archived=True)


FLAT_MODEL = """
import os
from sklearn.kernel_approximation import RBFSampler

def build(width, tilt):
    # All tilts are as good to nine digits, and the machine decides which is best.
    gamma = 0.1 * (1 + 1e-9 * tilt * float(os.environ["LAST_BITS"]))
    return RBFSampler(gamma=gamma, n_components=width, random_state=0)
"""


def with_worst_chosen(ledger):
    """A real trial of each search, with its true numbers, is passed off as the best."""
    rows = ledger.to_pandas()
    worst = rows.groupby(["seed", "fold", "variant"])["loss"].idxmax()
    return ledger.set_column(
        ledger.column_names.index("chosen"), "chosen", pa.array(rows.index.isin(worst))
    )


@pytest.mark.parametrize("parity", [{}, {"tuning_seeds": [7, 8]}], ids=["each seed", "tuned once"])
def test_a_near_tie_is_followed_on_another_machine(tmp_path, monkeypatch, parity):
    monkeypatch.setattr(Run, "execute", lambda run, job: execute(run.study, job, run.study.project))
    monkeypatch.setattr("qreferee.store.context.processor", lambda: "another")
    monkeypatch.setenv("LAST_BITS", "1")
    (tmp_path / "flat.py").write_text(FLAT_MODEL)
    flat = {"role": "classical", "model": "transformer", "code": "flat.py:build"}
    arms = TINY["arms"] | {"rff": flat | {"search": {"tilt": {"low": 1, "high": 9}}}}
    study = write_study(tmp_path, arms=arms, parity=TINY["parity"] | {"trials": 8} | parity)
    run_here(study)
    monkeypatch.setattr("qreferee.store.context.processor", lambda: "this one")
    monkeypatch.setenv("LAST_BITS", "-1")
    outcome = recompute(study, read_manifest(study), 1, print)
    assert outcome.near_ties == 1 and not outcome.agreement.faults


def test_a_forged_choice_is_not_followed(draft, monkeypatch):
    monkeypatch.setattr(Run, "execute", lambda run, job: execute(run.study, job, run.study.project))
    forge(draft, "ledger", with_worst_chosen, processor="another")
    outcome = recompute(draft, read_manifest(draft), 1, print)
    (fault,) = outcome.agreement.faults
    assert not outcome.near_ties and "chosen was" in str(fault)


def test_a_plan_that_is_not_the_protocols_is_found_out(study):
    """The typed protocol promises more trials than were planned, and every hash is made to fit."""
    freeze = Freeze(study.frozen)
    write_study(study.project, parity=TINY["parity"] | {"trials": 50})
    shutil.copy(study.protocol, study.frozen / "protocol.yaml")
    for name in ("freeze.json", "plan.json"):
        typed = digest_bytes(study.protocol.read_bytes())
        (study.frozen / name).write_text(
            freeze.read(name).decode().replace(freeze.record["protocol"], typed)
        )
    resum(study.frozen)
    manifest = replace(read_manifest(study), plan=Freeze(study.frozen).plan.digest)
    with pytest.raises(FreezeError, match="does not turn"):
        recompute(study, manifest, 1, print)


def test_a_draft_that_has_moved_on_cannot_be_recomputed(draft):
    write_study(draft.project, seeds=[1, 3])
    with pytest.raises(RunError, match="changed after it ran"):
        verify(draft.project, draft.name, None, recompute=True)


@pytest.mark.long
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 kernels")
def test_other_blas_kernels_give_the_same_verdicts(draft, monkeypatch, capsys):
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Nehalem")
    omit(draft)
    assert verify(draft.project, draft.name, None, recompute=True)
    output = capsys.readouterr().out
    assert "made elsewhere" in output and "Every verdict is the same" in output
    assert "recomputed: materialize" in output and ", and 0 have" not in output


@pytest.mark.long
def test_a_data_set_that_is_not_at_hand_is_skipped_and_named(tmp_path, mirror):
    """In the archive, MNIST has no address to be downloaded from."""
    environment = checkout(tmp_path)
    with (tmp_path / "src/qreferee/datasets/images/mnist.py").open("a") as module:
        module.write("Mnist.homes = ()\n")
    sizes = {"train": 150, "validation": 60, "test": 80, "pool": 1000, "held_back": 100}
    study = write_study(tmp_path, datasets=TINY["datasets"] | {"big": {"source": "mnist", **sizes}})
    for command in ("freeze", "run"):
        result = qreferee(tmp_path, command, study.name, env=environment)
        assert result.returncode == 0, result.stdout
    omit(study)
    del environment["QREFEREE_DATA"]
    result = qreferee(tmp_path, "verify", "--recompute", env=environment)
    assert result.returncode == 0 and "tiny: reproduced in part" in result.stdout, result.stdout
    assert "not at hand: big." in result.stdout and "recomputed: readout digits" in result.stdout
    assert "Every verdict" not in result.stdout and "comparisons on the sets at" in result.stdout


@pytest.mark.long
def test_a_study_of_ones_own_is_replanned_without_its_files(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from sklearn.linear_model import RidgeClassifier\ndef ridge(): return RidgeClassifier()"
    )
    own = {"role": "challenger", "model": "estimator", "code": "mine.py:ridge"}
    study = own_study(tmp_path, arms=TINY["arms"] | {"own": own})
    freeze_study(study)
    run_here(study)
    for name in ("own.csv", "mine.py"):
        (tmp_path / name).unlink()
    assert verify(tmp_path, study.name, None, recompute=True)
    omit(study)
    assert not verify(tmp_path, study.name, None, recompute=True)
    assert "None of its data sets is at hand: own." in capsys.readouterr().out


def test_tables_refuses_a_zip_but_not_a_study_that_shares_a_files_name(study, capsys):
    for name in ("bundle.zip", study.name):
        (study.project / name).touch()
    with pytest.raises(ArtifactError, match="Unzip"):
        tables(study.project, "bundle.zip", archived=False)
    tables(study.project, study.name, archived=False)
    assert "with the published bytes" in capsys.readouterr().out
