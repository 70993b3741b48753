"""Ways in which a comparison could come out wrong or unfair, and must not."""

import numpy as np
import pandas as pd
import pytest
from support.projects import TINY, analysis_of, published, run_here, write_study
from support.tuned import tuned_cell
from support.worlds import findings, world

from qreferee.errors import ModelError, ProtocolError
from qreferee.evaluation.preprocessing import components
from qreferee.protocol.freeze import freeze_study
from qreferee.protocol.schema import parse_protocol
from qreferee.running.run import plan_run

OWN = """\
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import FunctionTransformer

def reads_a_file():
    return FunctionTransformer(lambda z: np.sin(z @ np.load("weights.npy")))

def centres_on_all_rows(rank=None):
    return FunctionTransformer(lambda z: np.tile(z - z.mean(axis=0), 3))

def predicts_numbers():
    return Ridge()
"""


def with_own(project, function, **keys):
    (project / "mine.py").write_text(OWN)
    arm = {"role": "classical", "model": "transformer", "code": f"mine.py:{function}"}
    return write_study(project, arms=TINY["arms"] | {"mine": arm | keys})


def test_every_kind_of_arm_finds_a_rare_class_under_balanced_accuracy(tmp_path):
    rng = np.random.default_rng(0)
    rare = rng.random(3000) < 0.04
    table = pd.DataFrame(rng.normal(size=(3000, 2)) + [2, 0] * rare[:, None], columns=["a", "b"])
    table.assign(y=rare).to_csv(tmp_path / "t.csv", index=False)
    models = {"linear": {}, "kernel_ridge": {}, "rbf_svm": {}, "mlp": {"updates": 100}}
    arms = {name: {"role": "challenger", "model": name} | keys for name, keys in models.items()}
    data = {"t": {"source": "file", "path": "t.csv", "target": "y"}}
    study = write_study(tmp_path, datasets=data, sweep=None, arms=TINY["arms"] | arms)
    run_here(study)
    # The best rule scores 0.84, and guessing the common class 0.5.
    assert published(study, "scores").groupby("arm")["score"].mean().min() > 0.7


@pytest.mark.parametrize(
    ("rival", "audit"), [({"naive": True}, "no naive arm"), ({"gamma": 500}, "tuned rivals")]
)
def test_beating_a_hobbled_rival_is_no_support(rival, audit):
    arms = TINY["arms"] | {"rff": TINY["arms"]["rff"] | rival}
    evidence = world(lambda _, variant: 0.9 if variant.arm == "ising" else 0.5, arms=arms)
    finding = findings(evidence)["advantage"]
    assert finding.verdict == "inconclusive"
    assert audit in finding.sentence


def test_a_frozen_model_reads_its_frozen_file_whenever_it_opens_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("weights.npy", np.random.default_rng(0).normal(0, 0.2, (6, 18)))
    study = with_own(tmp_path, "reads_a_file", needs=["weights.npy"])
    freeze_study(study)
    np.save("weights.npy", np.zeros((6, 18)))
    run_here(study)
    assert published(study, "scores").query("arm == 'mine'")["score"].min() > 0.5


@pytest.mark.parametrize(
    ("function", "keys", "message"),
    [
        ("centres_on_all_rows", {}, "change when later rows do"),
        ("predicts_numbers", {"role": "challenger", "model": "estimator"}, "none of the classes"),
    ],
)
def test_a_model_that_would_be_misjudged_is_stopped(tmp_path, function, keys, message):
    with pytest.raises(ModelError, match=message):
        run_here(with_own(tmp_path, function, **keys))


def test_an_arm_cannot_sweep_the_shared_rank(tmp_path):
    with pytest.raises(ProtocolError, match="'rank' names an axis that all arms share"):
        plan_run(with_own(tmp_path, "centres_on_all_rows", sweep={"rank": [4]}))


def test_a_second_freeze_under_a_new_name_shows_that_the_rows_were_scored(tmp_path):
    for name in ("first", "again"):
        study = write_study(tmp_path, name)
        freeze_study(study)
        run_here(study)
        reused = any("had already used 458" in caveat for caveat in analysis_of(study).caveats)
        assert reused == (name == "again")


def test_a_column_that_training_never_saw_vary_stays_out():
    inputs = pd.DataFrame({"a": np.arange(20.0), "late": [np.nan] * 15 + [2e5] * 5})
    assert np.abs(components(inputs, np.arange(15), None, "each")).max() < 5


def test_a_frozen_study_scores_each_sealed_row_once_and_no_drafted_row(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(240, 3)), columns=list("abc"))
    table.assign(y=table["a"] > 0).to_csv(tmp_path / "t.csv", index=False)
    data = {"t": {"source": "file", "path": "t.csv", "target": "y", "held_back_share": 0.75}}
    parity = TINY["parity"] | {"readout": "logistic", "penalties": [1e-3, 0.1]}
    study = write_study(tmp_path, datasets=data, sweep=None, folds=3, parity=parity)
    run_here(study)
    drafted = set(published(study, "predictions")["row_id"])
    freeze_study(study)
    run_here(study)
    scored = published(study, "predictions")
    assert len(drafted) + scored["row_id"].nunique() == len(drafted | set(scored["row_id"])) == 240
    assert set(scored.groupby(["arm", "row_id"]).size()) == {2}
    assert published(study, "scores")["score"].min() > 0.85
    assert "logistic readout" in analysis_of(study).methods


def test_nan_on_a_test_row_alone_does_not_stop_the_run():
    protocol = parse_protocol(
        TINY | {"arms": TINY["arms"] | {"rff": {"role": "classical", "model": "tanh"}}}
    )
    cell = tuned_cell(protocol, *protocol.variants("digits", "rff")).cell
    cell.rows.z[-1] = np.nan
    assert np.isfinite(cell.features({})).all() and len(cell.unanswered) == 1
    cell.rows.z[0] = np.nan
    with pytest.raises(ModelError, match="NaN"):
        cell.features({})
