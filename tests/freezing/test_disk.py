"""Feature matrices leave the disk once they are read, and their digests stay."""

import shutil

import pytest
from support.freezing import artifact, contents
from support.projects import TINY, run_here, write_study

from qreferee.commands.gc import gc
from qreferee.errors import ArtifactError, RunError
from qreferee.running.repair import begin
from qreferee.running.verify import verify_study
from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.content import digest_table
from qreferee.store.dropping import drop_rows, is_dropped
from qreferee.store.jobs import KEEP_FEATURES
from qreferee.worker import execute


def test_a_matrix_goes_as_soon_as_its_readout_is_whole(draft):
    artifact(draft, "predictions").unlink()
    features, readout = begin(draft).pending()
    execute(draft, features, draft.project)
    path = draft.artifact(features.output("features"))
    whole = path.stat().st_size
    execute(draft, readout, draft.project)
    assert path.stat().st_size < whole / 20
    with pytest.raises(ArtifactError, match="only the digest"):
        read_artifact(path)


def test_dropped_matrices_cost_no_job(draft):
    assert is_dropped(artifact(draft, "features")) and begin(draft).receipt.exists()
    stricter = TINY["claims"]["advantage"] | {"min_effect": 0.3}
    write_study(draft.project, claims={"advantage": stricter})
    assert run_here(draft) == ["analyse", "format_tables", "figures", "report"]


def test_matrices_come_back_on_request_with_their_digest_until_gc(finished, study, monkeypatch):
    path = artifact(study, "features")
    declared = read_provenance(path)["content"]
    monkeypatch.setenv(KEEP_FEATURES, "1")
    assert set(run_here(study)) == {"features"}
    monkeypatch.delenv(KEEP_FEATURES)
    assert run_here(study) == [] and digest_table(read_artifact(path)) == declared
    gc(study.project, dry_run=False, features=True)
    assert is_dropped(path) and begin(study).receipt.exists()
    assert contents(study) == contents(finished) and not verify_study(study).faults


def test_no_other_artifact_may_stand_without_its_rows(study):
    study.manifest.unlink()
    drop_rows(next(study.results.glob("artifacts/cell_scores/*.parquet")))
    assert "readout" in run_here(study)


def test_a_run_that_the_disk_cannot_hold_is_refused_before_it_starts(study, tmp_path, monkeypatch):
    full = shutil.disk_usage(tmp_path)._replace(free=100_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(RunError, match=r"needs about .* MB free"):
        begin(fresh := write_study(tmp_path))
    assert not fresh.results.exists() and begin(study).receipt.exists()
