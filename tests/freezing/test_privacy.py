"""Neither git nor a bundle takes the user's rows unasked."""

import shutil
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from support.freezing import copy_of, own_study
from support.projects import TINY, published, run_here, write_study

from qreferee import judge
from qreferee.commands.export import export
from qreferee.commands.init import init
from qreferee.errors import ArtifactError
from qreferee.protocol.freeze import freeze_study
from qreferee.running.export import Bundle
from qreferee.running.verify import verify_study
from qreferee.store.ignoring import ignore_paths
from qreferee.store.layout import Study

PER_ROW = {"row_id", "fingerprint", "target", "z", "features", "predictions", "prediction"}
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A user's table, drafted on, edited, frozen and run."""
    project = tmp_path_factory.mktemp("private")
    run_here(own_study(project))
    study = own_study(project)
    pd.read_csv(project / "own.csv").round(2).to_csv(project / "own.csv", index=False)
    assert freeze_study(study).record["data"]["own"]["seal"]
    run_here(study)
    return study


def staged(project):
    for command in (["init", "-q"], ["add", "-A"]):
        subprocess.run(["git", *command], cwd=project, check=True)
    return subprocess.check_output(["git", "ls-files", "-z"], cwd=project, text=True).split("\0")[
        :-1
    ]


def holding_rows(project, paths):
    tables = [path for path in paths if path.endswith(".parquet")]
    found = [path for path in tables if PER_ROW & set(pq.read_schema(project / path).names)]
    return found + [path for path in paths if path.endswith(".csv")]


@needs_git
def test_git_takes_no_row_and_what_it_takes_verifies(private, tmp_path):
    study = copy_of(private, tmp_path / "project")
    export(study, None, with_data=True)
    paths = staged(study.project)
    assert not holding_rows(study.project, paths) and "exports/tiny.zip" not in paths
    subprocess.run(["git", "clean", "-fdxq"], cwd=study.project, check=True)
    found = verify_study(study)
    assert not found.faults and "predictions.parquet" in found.files("omitted")


@needs_git
def test_git_takes_no_row_after_init_or_a_save(tmp_path):
    own_study(tmp_path)
    init(Study(tmp_path, "first"), tmp_path / "own.csv", "y", forecast=False)
    y = np.arange(40) % 2
    judge(y, {"ours": y, "theirs": y[::-1]}, arm="ours").save(tmp_path / "saved")
    paths = staged(tmp_path)
    assert (tmp_path / "saved/predictions.parquet").exists() and "saved/report.html" in paths
    assert not holding_rows(tmp_path, paths)


@needs_git
def test_odd_names_are_ignored_and_the_users_own_lines_stand(tmp_path):
    names = ["a [1]*.csv", "#b.csv", "mine.csv"]
    for name in [*names, "a 1.csv"]:
        (tmp_path / name).touch()
    (tmp_path / ".gitignore").write_text("!/mine.csv")
    assert ignore_paths(tmp_path, names) == names[:2] and not ignore_paths(tmp_path, names)
    assert staged(tmp_path) == [".gitignore", "a 1.csv", "mine.csv"]


@pytest.mark.parametrize("with_data", [False, True])
def test_a_bundle_has_rows_only_on_request(private, tmp_path, with_data):
    export(private, tmp_path / "bundle.zip", with_data=with_data)
    with zipfile.ZipFile(tmp_path / "bundle.zip") as archive:
        archive.extractall(tmp_path)
        rows = holding_rows(tmp_path, archive.namelist())
    assert bool(rows) == ("results/tiny/predictions.parquet" in rows) == with_data


def test_published_predictions_are_checked_and_restored(private, tmp_path):
    study = copy_of(private, tmp_path / "project")
    predictions, path = published(study, "predictions"), study.results / "predictions.parquet"
    assert {"dataset", "arm", "seed", "row_id", "target", "prediction"} <= set(predictions)
    predictions[1:].to_parquet(path)
    assert [fault.path for fault in verify_study(study).faults] == [path]
    assert run_here(study) == [] and published(study, "predictions").equals(predictions)


def test_a_per_row_file_is_announced_before_it_is_written(tmp_path, capsys, monkeypatch):
    own_study(tmp_path)
    table = pd.read_csv(tmp_path / "own.csv").rename_axis("id")
    table.to_csv(tmp_path / "own.csv")
    table[["a", "b"]].to_csv(tmp_path / "measured.csv")
    arm = {"model": "external", "file": "measured.csv", "id": "id", "declared_trials": 2}
    study = write_study(
        tmp_path,
        datasets={"own": {"source": "file", "path": "own.csv", "target": "y", "id": "id"}},
        arms=TINY["arms"] | {"ising": {"role": "quantum", **arm}},
        parity={"width": 2, "trials": 2},
    )
    run_here(study)
    said, write = [], Bundle.write
    monkeypatch.setattr(
        Bundle, "write", lambda *a: said.append(capsys.readouterr().out) or write(*a)
    )
    export(study, None, with_data=False)
    readme = zipfile.Path(tmp_path / "exports/tiny.zip", "README.txt").read_text()
    for told in (*said, readme):
        assert "must carry measured.csv" in told and "holds no" not in told


def test_export_replaces_its_own_bundle_and_nothing_else(finished, tmp_path):
    target = tmp_path / "bundle.zip"
    for with_data in (True, False):
        export(finished, target, with_data=with_data)
    with zipfile.ZipFile(target, "a") as archive:
        archive.writestr("cover letter.txt", "Dear editor")
    for foreign in (target.read_bytes(), b"not a zip"):
        target.write_bytes(foreign)
        with pytest.raises(ArtifactError, match="is no bundle of tiny"):
            export(finished, target, with_data=False)
        assert target.read_bytes() == foreign
