"""Features computed elsewhere."""

import runpy
import shutil
from pathlib import Path

import pytest
from support.own_tables import made_up_table
from support.projects import analysis_of, published, run_here, write_study

from qreferee.errors import ModelError, ProtocolError
from qreferee.store.layout import Study

TABLE = made_up_table()
FEATURES = TABLE[["id"]].assign(
    product=TABLE["a"] * TABLE["b"], red=1.0 * (TABLE["colour"] == "red")
)


def study_with(project, features=FEATURES, data=None, **keys):
    TABLE.to_csv(project / "t.csv", index=False)
    features.sample(frac=1, random_state=0).to_csv(project / "device.csv", index=False, sep=";")
    arm = {"role": "quantum", "model": "external", "file": "device.csv", "id": "id"}
    return write_study(
        project,
        datasets={
            "t": {"source": "file", "path": "t.csv", "target": "y", "id": "id"} | (data or {})
        },
        sweep=None,
        parity={"width": 2, "trials": 2},
        arms={
            "device": arm | {"declared_trials": 2} | keys,
            "rff": {"role": "classical", "model": "rff"},
        },
        claims={"c": {"kind": "superiority", "arm": "device", "against": ["rff"]}},
    )


def test_rows_are_matched_by_id_and_the_budget_is_called_declared(tmp_path):
    study = study_with(tmp_path)
    run_here(study)
    assert published(study, "scores").query("arm == 'device'")["score"].min() > 0.8
    assert "declared and not audited" in (study.results / "report.html").read_text(encoding="utf-8")
    trials = next(audit for audit in analysis_of(study).audits if audit.name == "same trials")
    assert "Each of 2 cells" in trials.detail


def test_the_example_runs(tmp_path, monkeypatch):
    project = shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path / "examples")
    monkeypatch.chdir(project)
    runpy.run_path("models/measure_elsewhere.py")
    run_here(study := Study(project, "elsewhere"))
    assert published(study, "scores").query("arm == 'device'")["score"].min() > 0.8


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"declared_trials": 3}, ProtocolError, "declared_trials breaks parity"),
        ({"data": {"id": None}}, ProtocolError, "names an `id` column"),
        ({"features": FEATURES.assign(Y=1)}, ProtocolError, "named like the target"),
        ({"features": FEATURES[20:]}, ModelError, "Arm 'device' .* no row for"),
        ({"features": FEATURES.assign(red=None)}, ModelError, "Arm 'device' .* NaN"),
        ({"features": FEATURES.assign(more=1)}, ModelError, "3 columns, but parity.width is 2"),
    ],
)
def test_unfit_features_are_refused(tmp_path, changes, error, message):
    with pytest.raises(error, match=message):
        run_here(study_with(tmp_path, **changes))
