"""The chain of stages, run in this process on a tiny study."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support.projects import TINY, analysis_of, published, run_here, write_study

from qreferee import IsingReservoir
from qreferee.datasets.registry import parse_source
from qreferee.store.layout import Study

ARMS = TINY["arms"] | {
    "linear": {"role": "challenger", "model": "linear"},
    "svm": {"role": "challenger", "model": "rbf_svm", "max_rows": 100},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = write_study(tmp_path_factory.mktemp("project"), arms=ARMS, metric="accuracy")
    run_here(study)
    return study


def stored(study, name):
    return pd.concat(map(pd.read_parquet, (study.results / "artifacts" / name).iterdir()))


def test_the_promised_outputs_exist(study):
    for pattern in ("report.html", "tables/*.tex", "figures/*.pdf", "numbers.tex", "manifest.json"):
        assert list(study.results.glob(pattern)), pattern
    claims, scores = published(study, "claims"), published(study, "scores")
    assert {"claim", "verdict", "estimate", "ci_low", "ci_high", "p_value", "reason"} <= set(claims)
    assert {"dataset", "arm", "role", "seed", "score", "rank"} <= set(scores)
    assert len(scores) == 2 * len(ARMS)
    means = scores.groupby("arm")["score"].mean()
    assert claims["estimate"].item() == pytest.approx(means["ising"] - means["rff"])


def test_a_score_can_be_rebuilt_by_hand_from_the_artifacts(study):
    cell = published(study, "scores").query("arm == 'ising' and seed == 1").iloc[0]
    train = stored(study, "development").query("seed == 1 and part == 'train'")
    test = stored(study, "scored").query("seed == 1")
    z_train, z_test = np.stack(train["z"]), np.stack(test["z"])
    divisor = np.sqrt(z_train.var(axis=0).mean())
    seed = stored(study, "seeds").set_index("name").loc["digits/1/model", "seed"]
    model = make_pipeline(
        IsingReservoir(3, random_state=int(seed), **json.loads(cell["setting"])),
        StandardScaler(),
        Ridge(len(train) * cell["penalty"]),
    ).fit(z_train / divisor, np.eye(10)[train["target"].astype(int)])
    predicted = model.predict(z_test / divisor).argmax(axis=1)
    assert cell["score"] == pytest.approx(accuracy_score(test["target"], predicted))


def test_every_arm_has_the_same_trials_and_keeps_its_best(study):
    ledger = stored(study, "ledger").groupby(["arm", "seed"])
    assert set(ledger.size()) == {2}
    for _, trials in ledger:
        assert trials.loc[trials["chosen"], "score"].item() == trials["score"].max()


def test_a_draft_stores_no_held_back_row(study):
    rows = parse_source({"source": "digits"}).load(study.project, [])
    held_back = set(rows.loc[rows["held_back"], "row_id"])
    assert held_back
    for name in ("dataset", "development", "scored"):
        assert not held_back & set(stored(study, name)["row_id"])
    assert published(study, "claims")["exploratory"].all()


def test_the_report_names_the_best_challenger_and_its_cap(study):
    analysis = analysis_of(study)
    assert "best challenger" in analysis.headline
    assert any("machine was trained on only 100" in each for each in analysis.departures)


def test_a_copy_does_no_job_and_a_new_threshold_only_analysis(study, tmp_path):
    copy = Study(shutil.copytree(study.project, tmp_path / "a copy"), study.name)
    assert run_here(copy) == []
    claims = {"renamed": TINY["claims"]["advantage"] | {"min_effect": 0.9}}
    write_study(copy.project, arms=ARMS, metric="accuracy", claims=claims)
    assert run_here(copy) == ["analyse", "format_tables", "figures", "report"]
    assert "rules out a gain of 0.9" in published(copy, "claims")["reason"].item()
    assert not (copy.results / "figures/advantage_gaps.pdf").exists()


def test_every_policy_gives_all_matched_arms_the_same_width(tmp_path):
    study = write_study(tmp_path, sweep={"rank": [6], "policy": ["fixed", "random", "optimised"]})
    run_here(study)
    scores = published(study, "scores")
    assert set(scores["width"]) == {18}
    assert scores.groupby(["arm", "policy"]).ngroups == 6


def test_under_a_cap_an_arm_tunes_its_own_width(tmp_path):
    study = write_study(tmp_path, parity={"max_width": 40, "trials": 4, "refit": True})
    run_here(study)
    widths = stored(study, "ledger").query("arm == 'rff'")["width"]
    assert widths.max() == 40
    assert widths.nunique() > 1
    assert all(audit.passed for audit in analysis_of(study).audits)
