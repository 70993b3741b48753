"""`referee`, as it is called from a notebook."""

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, PolynomialFeatures
from support.projects import published, run_here, write_study

from qreferee import referee
from qreferee.api import in_memory
from qreferee.errors import ModelError, ProtocolError

QUICK = {"seeds": 2, "folds": 3, "trials": 4, "rivals": ["rff", "logistic"], "progress": False}
TUNED = QUICK | {"trials": 8}


def table(rows=150):
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, 3)).round(4), columns=list("cab"))
    return x, pd.Series(np.where(x.a * x.b + x.c / 2 > 0, "up", "down"), name="y")


@pytest.fixture(scope="module")
def result():
    return referee(*table(), cores=1, **QUICK)


def test_it_rules_on_the_three_claims_and_scores_every_row(result):
    assert list(result.verdicts) == ["advantage", "entanglement", "in_practice"]
    assert result.claims["exploratory"].all()
    assert len(result.analysis.answer) == 3
    scored = result.predictions.groupby(["arm", "seed"])["row_id"]
    assert set(scored.nunique()) == set(scored.size()) == {150}


def test_predictions_are_labels_that_give_the_scores(result):
    from sklearn.metrics import balanced_accuracy_score, f1_score

    _, y = table()
    rows = result.predictions.query("arm == 'rff' and seed == 2")
    cell = result.scores.query("arm == 'rff' and seed == 2").iloc[0]
    assert list(rows["target"]) == list(y[rows["row_id"].astype(int) - 1])
    assert cell["score"] == pytest.approx(balanced_accuracy_score(rows.target, rows.prediction))
    rarer = y.value_counts().idxmin()
    assert cell["f1"] == pytest.approx(f1_score(rows.target, rows.prediction, pos_label=rarer))


def test_it_gives_the_workflows_numbers_for_the_same_protocol(result, tmp_path):
    x, y = table()
    x.assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    entry = result.protocol["datasets"]["data"] | {"path": "t.csv"}
    study = write_study(tmp_path, base=result.protocol, datasets={"data": entry})
    run_here(study)
    for name in ("claims", "scores"):
        pd.testing.assert_frame_equal(published(study, name), getattr(result, name))


def test_more_cores_give_the_same_numbers_and_no_file(result, tmp_path, monkeypatch):
    in_memory.REMEMBERED.clear()
    monkeypatch.chdir(tmp_path)
    pd.testing.assert_frame_equal(referee(*table(), cores=2, **QUICK).scores, result.scores)
    assert not list(tmp_path.iterdir())


def test_a_function_of_the_notebook_that_knows_the_rule_wins():
    knows = FunctionTransformer(lambda z: np.column_stack([z[:, 1] * z[:, 2], z[:, 0]]))
    found = referee(*table(300), model=knows, cores=2, metric="roc_auc", **TUNED)
    assert found.verdicts == {"advantage": "supported", "in_practice": "supported"}


def test_groups_keep_a_model_from_recognising_its_subjects():
    rng = np.random.default_rng(1)
    subject = np.repeat(np.arange(60), 5)
    x = rng.normal(size=(60, 4))[subject] + 0.05 * rng.normal(size=(300, 4))
    y = rng.permutation(60)[subject] % 2
    options = QUICK | {"rivals": ["logistic"], "cores": 1}
    found = referee(x, y, model=KNeighborsClassifier(1), groups=subject, **options)
    assert list(found.verdicts) == ["in_practice"]
    assert found.scores["score"].max() < 0.75


def test_a_model_that_always_fails_is_named():
    def broken(z):
        return np.full((len(z), 2), np.nan)

    with pytest.raises(ModelError, match=r"failed in every trial.*NaN"):
        referee(*table(), model=FunctionTransformer(broken), **QUICK)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "rmse"}, "The task is classification"),
        ({"rivals": ["forrest"]}, "did you mean 'forest'"),
        ({"seeds": 1}, "seeds"),
        ({"kind": "kernel"}, "goes with `circuit`"),
        ({"circuit": 1, "model": 2}, "not both"),
    ],
)
def test_a_bad_argument_is_named(options, message):
    with pytest.raises(ProtocolError, match=message):
        referee(*table(), **QUICK | options)


def test_a_key_of_parity_replaces_that_key_alone():
    changed = {"parity": {"readout": "logistic", "penalties": [0.01]}}
    found = referee(*table(), protocol=changed, cores=1, **QUICK | {"seeds": np.arange(2)})
    assert found.protocol["parity"].items() >= {"trials": 4, "refit": True}.items()
    assert "logistic readout" in found.analysis.methods


def test_a_win_without_a_twin_is_not_put_down_to_anything_quantum():
    x = np.random.default_rng(0).uniform(-4, 4, (400, 3))
    found = referee(x, np.sin(x).sum(axis=1) > 0, model=FunctionTransformer(np.sin), **TUNED)
    assert found.verdicts["advantage"] == "supported"
    assert "no sound twin" in found.analysis.answer[0]


@pytest.mark.parametrize("extra", [np.nan, "text"])
def test_a_transformer_takes_a_table_with_gaps_or_text(extra):
    x, y = table()
    x["d"] = np.where(x.c > 1, extra, "other" if extra == "text" else x.c**2)
    found = referee(x, y, model=PolynomialFeatures(2), cores=1, **QUICK)
    assert found.scores.query("arm == 'model'")["score"].min() > 0.7


class Plain:
    """Logistic regression with nothing but `fit` and `predict`."""

    def fit(self, z, y):
        self.inner = LogisticRegression().fit(z, y)

    def predict(self, z):
        return self.inner.predict(z)


class OneColumn(Plain):
    def predict_proba(self, z):
        return self.inner.predict_proba(z)[:, 1:]


@pytest.mark.parametrize("estimator", [Plain, OneColumn])
def test_a_plainly_written_estimator_scores_as_the_same_challenger_does(estimator):
    rng = np.random.default_rng(0)
    rare = rng.random(600) < 0.08
    x = rng.normal(size=(600, 2)) + [2, 0] * rare[:, None]
    found = referee(x, rare, model=estimator(), cores=1, **QUICK | {"rivals": ["logistic"]})
    scores = found.scores.groupby("arm")["score"].mean()
    assert scores["model"] == pytest.approx(scores["logistic"], abs=0.04)


def test_dated_rows_whose_first_stretch_has_one_class_are_scored():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(150, 30)), (np.arange(150) > 45) & (rng.random(150) < 0.3)
    found = referee(x, y, time=pd.date_range("2020-01-01", periods=150), cores=1, **QUICK)
    assert found.predictions["row_id"].astype(int).min() > 45


@pytest.mark.parametrize("prepare", [pd.DataFrame.copy, pd.get_dummies])
def test_a_circuit_sized_for_one_hot_text_gets_those_columns(prepare):
    @qml.qnode(qml.device("default.qubit", wires=6))
    def circuit(x):
        qml.AngleEmbedding(x, range(6))
        return [qml.expval(qml.Y(wire)) for wire in range(6)]

    x = table()[0].assign(site=np.resize(["north", "south", "west"], 150))
    found = referee(prepare(x), x["site"].eq("west").to_numpy(), circuit=circuit, **QUICK)
    assert "sweep" not in found.protocol and "the table's columns" in found.notes[-1]
    assert found.scores.query("arm == 'circuit'")["score"].min() == 1


def test_without_a_matched_rival_there_is_no_claim_of_advantage():
    found = referee(*table(), cores=1, **QUICK | {"rivals": "logistic"})
    assert list(found.verdicts) == ["entanglement", "in_practice"]
