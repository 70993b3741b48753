"""What a paper asks of one call: several circuits and tables, curves, sizes and a fitted model."""

import pickle

import numpy as np
import pandas as pd
import pennylane as qml
import pytest
from qiskit.circuit.library import z_feature_map, zz_feature_map
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LinearRegression

from qreferee import Circuit, referee
from qreferee.errors import DataError, ProtocolError
from qreferee.evaluation.thinning import kept_rows

QUICK = {"seeds": 4, "folds": 2, "trials": 8, "cores": 1, "progress": False}
X, NEW = np.random.default_rng(3).uniform(0, np.pi, (2, 400, 4))


@qml.qnode(qml.device("default.qubit", wires=4))
def iqp(x):
    qml.IQPEmbedding(x, range(4), n_repeats=2)
    return [qml.expval(pauli(wire)) for pauli in (qml.X, qml.Y, qml.Z) for wire in range(4)]


def signal(rows):
    return Circuit(iqp, 4).features(rows) @ np.random.default_rng(0).normal(size=12)


Y = signal(X) + np.random.default_rng(1).normal(0, 0.1, 400)


@pytest.fixture(scope="module")
def several():
    circuits = {"maker": iqp, "plain": z_feature_map(4), "small": zz_feature_map(2)}
    return referee(X, Y, circuit=circuits, rivals=["rff", "linear"], **QUICK)


def test_several_circuits_share_rivals_where_they_can_and_the_winner_is_named(several):
    rivals = {n: arm for n, arm in several.protocol["arms"].items() if arm["model"] == "rff"}
    assert [arm.get("width") for arm in rivals.values()] == [None, 6]
    verdicts = [several.verdicts[f"advantage_{name}"] for name in ("maker", "plain", "small")]
    assert verdicts == ["supported", "unsupported", "unsupported"]
    assert "shown for maker; ruled out for plain and small" in several.analysis.answer[0]
    assert all(audit.passed for audit in several.analysis.audits)
    (table,) = (table for table in several.analysis.exhibits.tables if table.name == "scores")
    assert {"maker", "plain", "small", "maker without its entangling gates"} <= {
        row[0] for row in table.rows
    }


def test_verdicts_are_adjusted_for_trying_many(several):
    best = several.claims.query("claim == 'advantage_maker'").iloc[0]
    assert best["p_adjusted"] == pytest.approx(3 * best["p_value"])


def test_several_tables_are_slices_of_one_claim():
    tables = {"made": (X, Y), "wider": (np.hstack([X, NEW]), X[:, 0] + NEW[:, 1] / 9)}
    found = referee(tables, circuit=iqp, rivals=["rff", "linear"], **QUICK)
    verdicts = found.claims.query("claim == 'in_practice'").set_index("dataset")["verdict"]
    assert verdicts["made"] == "supported" != verdicts["wider"]
    assert "1 of 2 comparisons" in found.analysis.answer[2]
    with pytest.raises(ProtocolError, match="one of the tables: made, wider"):
        found.fit("circuit")


def test_a_circuit_that_made_the_targets_needs_fewer_rows_and_another_does_not():
    options = QUICK | {"train_sizes": [40, 160], "rivals": ["rff", "linear"]}
    maker, other = (referee(X, Y, circuit=c, **options) for c in (iqp, z_feature_map(4)))
    assert (maker.verdicts["fewer_rows"], other.verdicts["fewer_rows"]) == (
        "supported",
        "unsupported",
    )
    assert set(maker.scores["train_size"]) == {40, 160}
    assert maker.claims.query("claim == 'advantage'")["train_size"].tolist() == [160]
    assert "given 160 training rows?" in " ".join(str(maker).split())
    assert "fitted on 40 to 160" in maker.analysis.methods
    assert "beats every rival on 40 rows. No rival comes close" in " ".join(str(maker).split())
    with pytest.raises(ProtocolError, match="train_size: 900 is more than"):
        referee(X, Y, circuit=iqp, **options | {"train_sizes": [900]})


def test_smaller_training_sets_are_nested_and_keep_a_rare_class():
    part = np.repeat(["train", "validation", "test"], [150, 50, 30])
    target = 1.0 * (np.arange(230) % 25 == 0)
    small, large = (set(kept_rows(part, target, True, size, seed=1)) for size in (12, 90))
    assert set(range(200, 230)) < small < large and (len(small), len(large)) == (42, 120)
    assert target[[row for row in small if row < 150]].max() == 1


def test_the_smallest_classical_match_of_a_linear_target_is_the_linear_model():
    y = X.sum(axis=1) + np.random.default_rng(0).normal(0, 0.3, 400)
    options = QUICK | {"parameter_counts": [20], "rivals": ["linear"], "seeds": 2, "trials": 6}
    found = referee(X, y, circuit=z_feature_map(4), **options)
    assert found.verdicts["fewer_parameters"] == "unsupported"
    assert "trains 13 parameters. The smallest classical model that is as good has 5" in (
        found.analysis.findings[-1].sentence
    )


def test_the_least_bond_is_the_one_that_four_qubits_need():
    found = referee(X, Y, circuit=iqp, bonds=[1, 4], rivals=["rff"], **QUICK)
    assert found.analysis.findings[-1].sentence.endswith("keeps the score of the circuit is 4.")


def test_the_answer_fits_half_a_screen_and_uses_no_keys():
    found = referee(X, Y > 0, circuit=z_feature_map(4), rivals=["rff", "logistic"], **QUICK)
    text = str(found)
    assert len(text.splitlines()) <= 22 and text.count("entanglement: unsupported") == 1
    assert "gives the same predictions as" in text and "0.000" not in text
    for words in (text, found.analysis.methods):
        assert "gates_removed" not in words and "user's" not in words
    assert "Qiskit 2." in found.analysis.methods


def test_a_fitted_arm_predicts_new_rows_one_by_one_or_together(several):
    model = several.fit("maker")
    assert model.score(NEW, signal(NEW)) > 0.98
    np.testing.assert_allclose(model.predict(NEW[:1]), model.predict(NEW)[:1])
    np.testing.assert_allclose(clone(model).fit(X, Y).predict(NEW), model.predict(NEW))
    again = pickle.loads(pickle.dumps(several)).fit("maker")
    np.testing.assert_allclose(again.predict(NEW), model.predict(NEW))
    exact = LinearRegression().fit(X, Y).predict(NEW)
    assert np.corrcoef(several.fit("linear").predict(NEW), exact)[0, 1] > 0.999
    with pytest.raises(DataError, match="needs 4 columns"):
        model.predict(NEW[:, :3])


def test_a_fitted_classifier_keeps_the_users_labels_and_reads_text():
    frame = pd.DataFrame({"a": X[:, 0], "site": np.resize(["n", "s", "w"], 400)})
    y = np.where(frame["site"] == "w", 10, np.where(frame["a"] > 1.5, 2, 7))
    found = referee(frame, y, task="classification", rivals=["logistic"], **QUICK | {"seeds": 2})
    model, new = found.fit("logistic"), pd.DataFrame({"site": ["w", "n", "s"], "a": [1, 3, 0]})
    assert is_classifier(model) and model.classes_.tolist() == [2, 7, 10]
    assert model.predict(new).tolist() == [10, 2, 7]
    assert model.predict_proba(new).argmax(axis=1).tolist() == [2, 0, 1]
