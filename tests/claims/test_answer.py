"""The sentences that open a report, in worlds whose answer is known."""

import pytest
from support.projects import TINY
from support.worlds import findings, world

from qreferee.claims.summary.answer import answer

ARMS = TINY["arms"] | {
    "uncoupled": TINY["arms"]["ising"] | {"role": "control", "coupling": 0},
    "svm": {"role": "challenger", "model": "rbf_svm"},
}
RIVALS = {"helps": ["rff", "uncoupled"], "why": ["uncoupled"], "use": ["svm"]}


def opening(truth, rivals=RIVALS, **replaced):
    claims = {
        name: {"kind": "superiority", "arm": "ising", "against": against}
        for name, against in rivals.items()
    }
    evidence = world(truth, arms=ARMS, claims=claims, **replaced)
    return [*answer(evidence, evidence.experiment.claims, list(findings(evidence).values()))]


@pytest.mark.parametrize(
    ("accuracy", "starts"),
    [
        (0.8, ["The quantum part helps", "Entanglement matters", "A practitioner would use the"]),
        (
            0.6,
            [
                "The quantum part does not",
                "Entanglement adds nothing",
                "A practitioner gains nothing",
            ],
        ),
    ],
)
def test_each_of_the_three_questions_gets_its_answer(accuracy, starts):
    said = opening(lambda _, variant: accuracy if variant.arm == "ising" else 0.7)
    assert [sentence[: len(start)] for sentence, start in zip(said, starts, strict=True)] == starts


def test_a_win_that_omits_the_control_is_not_credited_to_the_quantum_part():
    (said,) = opening(lambda _, v: 0.7 if v.arm == "rff" else 0.8, {"helps": ["rff"]})
    assert "omits the Ising reservoir without coupling, so it cannot show that" in said


@pytest.mark.parametrize(
    ("by_rank", "ending"),
    [
        ({4: 0.6, 6: 0.6}, "trailed in 2 of 2 comparisons with its hardest rival; a gain"),
        ({4: 0.6, 6: 0.8}, "a gain that matters is shown in 1 and ruled out in 1."),
    ],
)
def test_several_comparisons_are_counted(by_rank, ending):
    said = opening(
        lambda _, v: by_rank[v.rank] if v.arm == "ising" else 0.7, sweep={"rank": [4, 6]}
    )
    assert all(ending in sentence for sentence in said)


def test_a_yes_names_the_rivals_that_it_beat():
    helps, *_ = opening(lambda _, v: 0.8 if v.arm == "ising" else 0.7)
    assert "beats random Fourier features and the Ising reservoir without coupling" in helps


def test_a_gap_that_spans_zero_is_a_tie_and_picks_no_rival():
    (said,) = opening(lambda *_: 0.95, {"use": ["svm"]}, rows=20_000)
    assert "ties with the RBF support vector machine" in said and "would use" not in said


@pytest.mark.parametrize("accuracy", [0.6, 0.8])
def test_a_search_of_two_trials_decides_nothing(accuracy):
    said = opening(lambda _, v: accuracy if v.arm == "ising" else 0.7, trials=2)
    assert all("is open" in sentence for sentence in said)
    assert "trials" in said[0]
