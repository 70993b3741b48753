"""`judge` on predictions in the forms that people have them, and on honest mistakes."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as peer
from support.manual import ROOT, fenced

from qreferee import compare, judge
from qreferee.errors import QrefereeError

ROWS = 300
RNG = np.random.default_rng(0)
Y = (RNG.random(ROWS) < 0.3).astype(int)
# Three runs of a good and of a poor arm: each row's log odds of class 1.
GOOD, POOR = (lead * (2 * Y - 1) + RNG.normal(size=(3, ROWS)) for lead in (1.5, 0.5))
WORDS = np.array(["healthy", "ill"])
SHUFFLED = RNG.permutation(ROWS)


def labels(odds):
    return (odds > 0).astype(int)


def both(odds):
    return np.stack([expit(-odds), expit(odds)], axis=-1)


def estimate(result):
    return result.claims.estimate.item()


def test_several_runs_get_the_interval_of_compare():
    result = judge(Y, {"svm": labels(POOR), "mine": labels(GOOD)}, arm="mine")
    gap = compare(labels(GOOD) == Y, labels(POOR) == Y, strata=Y, balanced=True)
    row = result.claims.iloc[0]
    assert (row.claim, row.verdict, row.exploratory) == ("advantage", "supported", True)
    assert (row.ci_low, row.ci_high) == pytest.approx((gap.ci_low, gap.ci_high))
    assert result.scores.score[0] == pytest.approx(peer.balanced_accuracy_score(Y, GOOD[0] > 0))
    assert len(result.predictions) == 2 * 3 * ROWS
    assert "could not audit" in repr(result) and "unknown" not in repr(result)


def test_one_run_says_that_seeds_are_unknown_and_the_hardest_rival_decides():
    arms = {"mine": labels(POOR[0]), "guess": 0 * Y, "svm": labels(GOOD)}
    result = judge(Y, arms)
    assert (result.verdicts["advantage"], result.claims.against[0]) == ("unsupported", "svm")
    assert "one run of mine and guess" in result.analysis.findings[0].remarks[0]
    assert [alarm.detail.split()[0] for alarm in result.analysis.alarms] == ["guess"]


@pytest.mark.parametrize(
    ("y", "form"),
    [
        (Y.tolist(), lambda odds: labels(odds).tolist()),
        (Y == 1, labels),
        (Y[:, None], lambda odds: odds[..., None] > 0),
        (WORDS[Y].tolist(), lambda odds: WORDS[labels(odds)].tolist()),
        (pd.Series(WORDS[Y], dtype="category"), both),
        (2 * Y - 1, expit),
        (2 * Y - 1, lambda odds: odds),
        (pd.DataFrame({"y": Y}), lambda odds: pd.DataFrame(labels(odds).T)),
        (Y, lambda odds: dict(enumerate(labels(odds)))),
        (WORDS[Y], lambda odds: [pd.DataFrame(r, columns=WORDS)[WORDS[::-1]] for r in both(odds)]),
        (
            pd.Series(Y, index=np.arange(ROWS) + 7),
            lambda odds: [
                pd.Series(run, index=np.arange(ROWS) + 7).iloc[SHUFFLED] for run in odds > 0
            ],
        ),
        (pd.Series(Y, index=3 * SHUFFLED), lambda odds: [pd.Series(run) for run in odds > 0]),
    ],
)
def test_every_form_gives_the_same_gap(y, form):
    wanted = estimate(judge(Y, {"mine": labels(GOOD), "svm": labels(POOR)}))
    assert estimate(judge(y, {"mine": form(GOOD), "svm": form(POOR)})) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("roc_auc", peer.roc_auc_score),
        ("average_precision", peer.average_precision_score),
        ("log_loss", peer.log_loss),
        ("brier", peer.brier_score_loss),
        ("mae", peer.mean_absolute_error),
    ],
)
def test_scores_are_those_of_scikit_learn(metric, score):
    arms = pd.DataFrame({"mine": expit(GOOD[0]), "svm": expit(POOR[0])})
    result = judge(Y, arms, metric=metric)
    assert result.scores.score.tolist() == pytest.approx([score(Y, arms[arm]) for arm in arms])
    assert result.verdicts == {"advantage": "supported"}


def test_numbers_many_classes_and_the_positive_class():
    y = np.round(50 * POOR[0])
    numbers = judge(y, {"mine": y + GOOD[1], "svm": y + 2 * GOOD[1]})
    assert (numbers.scores.metric[0], estimate(numbers)) == ("rmse", pytest.approx(np.log(2)))
    y = np.arange(ROWS) % 3
    chances = softmax(np.eye(3)[y] + GOOD.T, axis=1)
    ranked = judge(y, {"mine": chances, "svm": chances[::-1]}, metric="roc_auc")
    assert ranked.scores.score[0] == pytest.approx(
        peer.roc_auc_score(y, chances, multi_class="ovr")
    )
    arms = {"mine": both(GOOD), "svm": both(POOR)}
    assert "positive class is 'ill'" in " ".join(repr(judge(WORDS[Y], arms, metric="f1")).split())
    arms = {"mine": WORDS[labels(GOOD)], "svm": WORDS[labels(POOR)]}
    other = judge(WORDS[Y], arms, metric="f1", positive="healthy")
    assert other.scores.score[0] == pytest.approx(peer.f1_score(Y, GOOD[0] > 0, pos_label=0))


def drawn(seed, share=0.1, rows=1000):
    """Classes, and for two equally good models the log odds that they would give even classes."""
    rng = np.random.default_rng(seed)
    y = 1 * (rng.random(rows) < share)
    return y, *(1.5 * (1.5 * y + rng.normal(size=(2, rows))) - 1.125)


@pytest.mark.parametrize("share", [0.1, 0.5])
@pytest.mark.parametrize("metric", ["balanced_accuracy", "accuracy", "f1"])
@pytest.mark.parametrize(
    "form", [lambda odds: expit(odds - 2.2), lambda odds: expit(odds + 1), lambda odds: odds + 50]
)
def test_a_threshold_moves_no_score(form, metric, share):
    y, odds, _ = drawn(0, share, 3000)
    result = judge(y, {"mine": expit(odds), "same": form(odds)}, metric=metric)
    prior = odds + np.log(share / (1 - share))
    best = max(getattr(peer, f"{metric}_score")(y, prior > cut) for cut in np.linspace(-3, 1, 9))
    assert result.scores.score.tolist() == pytest.approx([best, best], abs=0.025)
    assert abs(estimate(result)) < 0.012


def test_weighing_the_classes_wins_nothing_and_a_better_model_still_wins():
    verdicts = []
    for y, ours, theirs in map(drawn, range(20)):
        plain = expit(theirs - np.log(9))
        verdicts.append(judge(y, {"mine": expit(ours), "plain": plain}).verdicts["advantage"])
    assert verdicts.count("supported") <= 1
    result = judge(y, {"mine": ours + 2 * y - 9, "plain": plain})
    assert result.verdicts == {"advantage": "supported"}
    assert any("For mine and plain" in remark for remark in result.analysis.findings[0].remarks)


def test_three_uneven_classes_are_divided_alike_and_even_ones_by_the_highest_score():
    rng, shares = np.random.default_rng(0), [0.8, 0.15, 0.05]
    y = rng.choice(3, 3000, p=shares)
    odds = 1.5 * (1.5 * np.eye(3)[y] + rng.normal(size=(3000, 3)))
    arms = {"plain": softmax(odds + np.log(shares), axis=1), "margins": odds}
    best = peer.balanced_accuracy_score(y, odds.argmax(axis=1))
    assert judge(y, arms).scores.score.tolist() == pytest.approx([best, best], abs=0.01)
    even = np.concatenate([np.flatnonzero(y == label)[:100] for label in range(3)])
    result = judge(y[even], {"mine": odds[even], "labels": odds[even].argmax(axis=1)})
    assert estimate(result) == 0


def test_copies_of_a_row_count_once_if_grouped():
    def width(copies, **options):
        arms = {"mine": GOOD[0].repeat(copies), "svm": POOR[0].repeat(copies)}
        row = judge(Y.repeat(copies), arms, metric="roc_auc", **options).claims.iloc[0]
        return row.ci_high - row.ci_low

    assert width(9, groups=np.arange(ROWS).repeat(9)) == pytest.approx(width(1), rel=0.05)
    assert width(9) < width(1) / 2.5


def test_folds_keep_each_models_scores_apart():
    folds = np.arange(ROWS) % 5
    arms = {"mine": GOOD[0], "shifted": GOOD[0] + 3 * folds}
    assert estimate(judge(Y, arms, metric="roc_auc")) > 0.1
    assert estimate(judge(Y, arms, metric="roc_auc", folds=folds)) == 0


@pytest.mark.parametrize(
    ("y", "mine", "options", "words"),
    [
        (Y, labels(GOOD).T, {}, "transpose it"),
        (Y, labels(GOOD[:2]).T, {}, "transpose it"),
        (Y, expit(GOOD[:2]).T, {}, "two runs or two classes"),
        (Y, Y[1:], {}, r"shape \(299,\), and y has 300 rows"),
        (Y, [Y[:100], Y[100:]], {}, "put the folds of one run together"),
        (Y, labels(GOOD[:2]), {}, "has 2 runs, and another arm has 3"),
        (Y, 2 * Y - 1, {}, "holds -1, which is none of the classes"),
        (Y, np.where(Y, np.nan, 0), {}, "missing or infinite"),
        (Y, ["a", np.nan] * 150, {}, "missing or infinite"),
        (Y, None, {}, "must hold a value for each row"),
        (Y, labels(GOOD), {"metric": "roc_auc"}, "rather than labels"),
        (Y, GOOD, {"metric": "log_loss"}, "must give probabilities"),
        (Y, softmax(GOOD.T, axis=1), {}, "scores for 3 classes, and y has 2"),
        (np.arange(ROWS) % 3, expit(GOOD[0]), {}, "could be classes or quantities"),
        (np.arange(ROWS) % 3, expit(GOOD[0]), {"metric": "f1"}, "holds fractions"),
        (pd.Series(Y).iloc[SHUFFLED], pd.Series(Y), {}, "another order"),
        (pd.Series(Y, index=SHUFFLED + 1), pd.Series(Y, index=SHUFFLED + 2), {}, "another order"),
        (WORDS[Y], Y, {"metric": "rmse"}, "needs numbers"),
        (0 * Y, 0 * Y, {"metric": "rmse"}, "nothing to predict"),
        (Y, Y, {"groups": Y[1:]}, "groups must have one value for each row"),
        (Y, Y, {"metric": "auc"}, "roc_auc"),
        (Y, Y, {"arm": "mien"}, "mine"),
        (Y, Y, {"min_effect": -1}, "min_effect"),
    ],
)
def test_honest_mistakes_are_named(y, mine, options, words):
    with pytest.raises((QrefereeError, ValueError), match=words):
        judge(y, {"mine": mine, "svm": labels(POOR)}, **options)


def test_the_manuals_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"y": Y, "predictions": labels(GOOD), "others": labels(POOR)}
    exec(*fenced(ROOT / "docs/judge.md", "python"), names)
    assert names["result"].verdicts == {"advantage": "supported"}
    assert len(pd.read_parquet("results/mine/predictions.parquet")) == 2 * 3 * ROWS
