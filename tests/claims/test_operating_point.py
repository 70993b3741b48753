import pytest
from pydantic import ValidationError
from support.shots import ISING, RFF, rows_of
from support.worlds import findings, world

SCORES = {10: 0.7, 100: 0.8, 1000: 0.82, None: 0.7}
ARMS = {
    "ising": ISING | {"shots": 10},
    "by_shots": ISING | {"sweep": {"shots": [100, 1000]}},
    "rff": RFF,
}


def priced(shot, multiply_add=0, along=("by_shots",), scores=SCORES, **replaced):
    claim = {"kind": "operating_point", "arm": "ising", "along": list(along), "against": "rff"}
    prices = {"shot": shot, "multiply_add": multiply_add}
    evidence = world(
        lambda _, variant: scores[variant.fixed.get("shots")],
        arms=ARMS,
        claims={"point": claim | {"prices": prices}},
        **replaced,
    )
    return findings(evidence)["point"]


def test_the_point_and_the_gap_count_every_setting_s_shots():
    (free,), (charged,) = priced(0).slices, priced(1e-4).slices
    assert (free.where["shots"], charged.where["shots"]) == (1000, 100)
    assert charged.verdict == "supported"
    assert charged.ci_low < 0.8 - 0.7 - 3 * 100 * 1e-4 < charged.ci_high


def test_a_lead_that_costs_more_than_it_is_worth_is_unsupported():
    (free,), (charged,) = priced(0).slices, priced(0, multiply_add=2e-4).slices
    assert (free.verdict, charged.verdict, charged.p_value) == ("supported", "unsupported", 1)
    ising, rff = 8 * (4 * 22 + 2 * 18), 18 * 7
    assert free.estimate - charged.estimate == pytest.approx(2e-4 * (ising - rff))


def test_a_lead_that_only_just_pays_loses_its_significance():
    (free,) = priced(0).slices
    (charged,) = priced(0, multiply_add=(free.estimate - 0.002) / 866).slices
    assert free.p_value < 1e-6 and charged.p_value > 0.5


def test_the_prices_at_which_the_point_moves_are_exact():
    rows = rows_of(priced(1e-4), "prices")
    assert [row["To"] for row in rows] == pytest.approx([0.02 / 0.27, 0.1 / 0.027, 10])
    assert rows[-1]["Operating point"] == "ising (rank 6)"


def test_under_an_error_metric_prices_are_in_log_error():
    finding = priced(1e-4, scores={10: 1, 100: 0.7, 1000: 0.65, None: 1}, metric="rmse")
    assert (finding.verdict, finding.slices[0].where["shots"]) == ("supported", 100)


def test_an_unknown_arm_is_refused():
    with pytest.raises(ValidationError, match=r"point\.along: .*did you mean 'by_shots'"):
        priced(0, along=["by_shot"])


def test_another_model_cannot_win_in_the_arm_s_name():
    with pytest.raises(ValidationError, match=r"point\.along: 'rff' must have the model"):
        priced(0, along=["rff"])


def test_a_wider_choice_than_a_rival_s_is_remarked_on():
    assert "up to 3 tuned settings to choose from, and a rival only 1" in priced(0).remarks[0]
    assert not priced(0, along=()).remarks
