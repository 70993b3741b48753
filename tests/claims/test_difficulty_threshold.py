import pytest
from pydantic import ValidationError
from support.shots import ISING, RFF, rows_of
from support.worlds import findings, world

LINEAR = {"hard": 0.4, "easy": 0.8, "middle": 0.6}


def ladder(lead, datasets=tuple(LINEAR), **replaced):
    """`lead(dataset, rank)` is by how much the reservoir's score exceeds its rival's."""

    def truth(dataset, variant):
        return LINEAR[dataset] + (lead(dataset, variant.rank) if variant.arm == "ising" else 0)

    return world(
        truth,
        datasets={name: {"source": "digits"} for name in datasets},
        arms={"ising": ISING, "rff": RFF, "linear": {"role": "challenger", "model": "linear"}},
        claims={
            "it": {"kind": "difficulty_threshold", "arm": "ising", "against": "rff", "kappa": 2}
        },
        **replaced,
    )


@pytest.mark.parametrize(
    ("wins", "index", "verdict"),
    [
        (["easy", "middle", "hard"], 1, "supported"),
        (["middle", "hard"], 2, "supported"),
        (["easy", "hard"], 3, "supported"),
        (["easy", "middle"], None, "unsupported"),
        ([], None, "unsupported"),
    ],
)
def test_the_index_is_where_an_unbroken_run_to_the_hardest_set_starts(wins, index, verdict):
    finding = findings(ladder(lambda dataset, _: 0.08 if dataset in wins else -0.03))["it"]
    assert [piece.where["dataset"] for piece in finding.slices] == ["easy", "middle", "hard"]
    assert (finding.exhibits.numbers["index"], finding.verdict) == (index, verdict)


def test_a_set_that_fails_an_audit_is_not_beyond_the_threshold():
    evidence = ladder(lambda *_: 0.08)
    evidence.ledger.loc[evidence.ledger.eval("dataset == 'middle' & arm == 'rff'"), "width"] = 9
    assert findings(evidence)["it"].exhibits.numbers["index"] == 3


def test_one_rank_serves_all_sets_and_has_the_best_worst_margin_on_the_hard_ones():
    leads = {
        4: {"easy": 0.1, "middle": 0.2, "hard": 0},
        6: {"easy": -0.2, "middle": 0.06, "hard": 0.06},
    }
    evidence = ladder(lambda dataset, rank: leads[rank][dataset], sweep={"rank": [4, 6]})
    finding = findings(evidence)["it"]
    assert {piece.where["rank"] for piece in finding.slices} == {6}
    ising, rff = (v for v in evidence.experiment.variants("hard") if v.rank == 6)
    gap, rows = evidence.gap("hard", ising, rff), rows_of(finding, "ladder")
    assert rows[-1]["Robust margin"] == pytest.approx(gap.estimate - 2 * gap.std_error)
    assert finding.exhibits.numbers["robust margin"] == min(r["Robust margin"] for r in rows[1:])


def test_under_an_error_metric_the_largest_error_is_hardest():
    finding = findings(ladder(lambda *_: -0.1, metric="nrmse"))["it"]
    assert [piece.where["dataset"] for piece in finding.slices] == ["hard", "middle", "easy"]
    assert finding.verdict == "supported"


@pytest.mark.parametrize(
    ("given", "words"), [({"datasets": ["hard"]}, "two or more"), ({"metric": "rmse"}, "nrmse")]
)
def test_what_makes_no_ladder_is_refused(given, words):
    with pytest.raises(ValidationError, match=words):
        ladder(lambda *_: 0, **given)
