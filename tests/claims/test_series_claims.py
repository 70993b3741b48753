"""Each kind of claim on series, in a world where it holds and in one where it does not."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.forecasts import FORECAST
from support.projects import TINY, analysis_of, published, run_here, write_study
from support.worlds import findings, world

from qreferee.evaluation.capacity import capacities, lagged, legendre_products
from qreferee.protocol.schema import parse_protocol
from qreferee.simulators.photonic.counts import multiply_adds

SEEDS, ROWS = [1, 2, 3, 4, 5], 2000
NAIVE = {"role": "classical", "model": "rff", "naive": True, "averages": 0, "block": 0}
ARMS = FORECAST["arms"] | {"naive_rff": NAIVE}
VARIED = {"arm": "photonic", "parameter": "feedback", "values": [0, 0.1, 1]}


def finding(claim, truth=None, probe=None):
    """`truth` maps an arm to its RMSE, which is otherwise 1."""
    stated = FORECAST | {"seeds": SEEDS, "sweep": {}, "arms": ARMS, "claims": {"c": claim}}
    evidence = world(
        lambda _, variant: (truth or {}).get(variant.arm, 1),
        rows=ROWS,
        probes={"c": pd.DataFrame(probe).assign(dataset="henon")},
        **stated | {"parity": {"max_width": 60, "trials": 2}},
    )
    ran = {v.name: v.model_dump_json() for v in evidence.experiment.variants("henon")}
    evidence = replace(
        evidence,
        ledger=evidence.ledger.assign(definition=evidence.ledger["variant"].map(ran)),
        scored={"henon": evidence.scored["henon"].assign(replicate=lambda rows: rows["seed"])},
    )
    return findings(evidence)["c"]


def rows_of(found, what):
    return next(table.rows for table in found.exhibits.tables if table.name == f"c_{what}")


def curve(errors, validation=None, variant="photonic", **more):
    rng = np.random.default_rng(len(variant))
    return [
        {
            "seed": seed,
            "variant": variant,
            "position": at,
            "width": 60,
            "validation": (validation or errors)[at],
            "score": error,
            "outcomes": (error * rng.normal(size=ROWS)) ** 2,
        }
        | {key: values[at] for key, values in more.items()}
        for seed in SEEDS
        for at, error in enumerate(errors)
    ]


BENCHMARK = {"kind": "benchmark", "arm": "photonic", "against": ["rff", "linear"], "resamples": 100}


def test_a_real_lead_shows_in_the_verdict_and_both_customary_tests():
    found = finding(BENCHMARK, {"photonic": 0.7})
    own, *rivals = rows_of(found, "forecast_tests")
    assert found.verdict == "supported" and own[-1] == 5
    assert all(row[3] > 5 and row[-3:] == [5, 0, 0] for row in rivals)


def test_a_lead_that_parity_removes_is_unsupported_and_shown_beside_the_naive_one():
    found = finding(BENCHMARK | {"naive": {"rff": "naive_rff"}}, {"rff": 0.95, "naive_rff": 2})
    ((_, _, naive, parity, shrinkage, _),) = rows_of(found, "shrinkage")
    assert found.verdict == "unsupported"
    assert [naive, parity] == pytest.approx(np.log([2, 0.95]), abs=0.04)
    assert shrinkage == pytest.approx(naive - parity)


def test_a_rival_that_loses_to_its_naive_twin_is_pointed_out():
    claim = BENCHMARK | {"naive": {"rff": "naive_rff"}}
    assert "beats rff on henon" in finding(claim, {"rff": 2}).remarks[0]
    assert not finding(claim, {"naive_rff": 2}).remarks


def test_solved_tasks_tie_in_the_customary_tests_too():
    found = finding(BENCHMARK, {"photonic": 1e-14, "rff": 1e-9})
    assert rows_of(found, "forecast_tests")[1][3:] == [0, 1, 0, 0, 5]
    assert found.verdict == "unsupported"


@pytest.mark.parametrize(
    ("validation", "verdict", "chosen"),
    [([1, 0.7, 2], "supported", "0.1"), ([1, 2, 0.7], "unsupported", "1")],
)
def test_a_setting_is_chosen_on_validation_rows_and_scored_on_test_rows(
    validation, verdict, chosen
):
    claim = VARIED | {"kind": "setting_gain", "reference": 0}
    (piece,) = finding(claim, probe=curve([1, 0.7, 2], validation)).slices
    assert (piece.verdict, piece.where["feedback"]) == (verdict, chosen)


@pytest.mark.parametrize(
    ("errors", "verdict"),
    [([1, 1, 1], "supported"), ([1, 0.5, 2], "unsupported"), ([1, 1, 2], "mixed")],
)
def test_tolerance(errors, verdict):
    claim = VARIED | {"kind": "tolerance", "reference": 0, "margin": 0.1}
    assert finding(claim, probe=curve(errors)).verdict == verdict


def test_a_lead_curve_says_where_the_arm_leads():
    claim = VARIED | {"kind": "lead_curve", "against": "linear"}
    assert finding(claim, probe=curve([0.5, 0.6, 0.7])).verdict == "supported"
    found = finding(claim, probe=curve([0.5, 0.6, 2]))
    assert found.verdict == "mixed"
    assert found.remarks == ["On henon, by feedback: supported at 0 and 0.1; unsupported at 1."]


def test_width_moves_for_the_rivals_too():
    claim = VARIED | {"kind": "lead_curve", "against": "rff", "parameter": "width"}
    probe = curve([0.8, 0.6]) + curve([0.7, 0.3], variant="rff")
    assert finding(claim | {"values": [30, 60]}, probe=probe).verdict == "unsupported"


@pytest.mark.parametrize(
    ("budget", "asked", "given"), [(100, None, 25), (40, None, 16), (4, None, 4), (100, 60, 60)]
)
def test_every_arm_is_retuned_with_the_same_trials(budget, asked, given):
    claim = VARIED | {"kind": "lead_curve", "against": "rff", "parameter": "width", "trials": asked}
    parity = FORECAST["parity"] | {"trials": budget}
    protocol = parse_protocol(
        FORECAST | {"parity": parity, "claims": {"c": claim | {"values": [30, 60]}}}
    )
    probes = protocol.claims["c"].probes(protocol)
    assert {(*probe.variants, probe.settings["trials"]) for probe in probes} == {
        ("photonic", given),
        ("rff", given),
    }


@pytest.mark.parametrize(
    ("floors", "verdict"),
    [([0, 0, 0], "supported"), ([0.5] * 3, "unsupported"), ([0.05] * 3, "inconclusive")],
)
def test_echo_state(floors, verdict):
    distance = [np.maximum(0.5 ** np.arange(100), floor) for floor in floors]
    found = finding(VARIED | {"kind": "echo_state"}, probe=curve([1, 1, 1], distance=distance))
    assert found.verdict == verdict
    assert rows_of(found, "memory")[0][1] == (7 if verdict == "supported" else None)


@pytest.mark.parametrize(("own", "verdict"), [(20, "supported"), (10, "unsupported")])
def test_capacity(own, verdict):
    rng = np.random.default_rng(0)
    probe = [
        {"seed": seed, "variant": variant, "width": 60, "null": 0.01}
        | {"memory": value, "processing": value, "by_lag": np.ones(30), "by_degree": [value, 0, 0]}
        for seed in SEEDS
        for variant, value in zip(("photonic", "rff"), rng.normal([own, 10], 0.1), strict=True)
    ]
    claim = {"kind": "capacity", "arm": "photonic", "against": "rff"}
    assert finding(claim, probe=probe).verdict == verdict


def test_capacities_count_what_the_features_hold_and_nothing_for_noise():
    rng = np.random.default_rng(0)
    signal = rng.uniform(-1, 1, 1800)
    groups = [legendre_products(signal, 10, degree) for degree in (1, 2, 3)]
    assert [group.shape[1] for group in groups] == [10, 55, 220]
    past = lagged(signal, 4)
    features = np.column_stack([past, past[:, 0] * past[:, 3], past[:, 1] ** 2])
    assert capacities(features, np.hstack(groups), rng)[0].sum() == pytest.approx(6, abs=0.1)
    assert capacities(rng.normal(size=(1800, 132)), np.hstack(groups), rng)[0].sum() < 0.1


@pytest.mark.parametrize(("speed", "verdict"), [(1, "supported"), (1e10, "unsupported")])
def test_crossover(speed, verdict):
    found = finding({"kind": "crossover", "multiply_adds_per_second": speed})
    assert found.verdict == verdict
    ascella = rows_of(found, "rates")[:11]
    assert [row[2] for row in ascella[:3]] == pytest.approx([4.8e4, 1.2e3, 28], rel=0.04)
    assert ascella[0][3] == pytest.approx(13.63, abs=0.01)
    simulated = multiply_adds(24, 12, feedback=False) / speed
    assert 30_000 / (80e6 * ascella[-1][-1] ** 12) == pytest.approx(simulated)


def test_one_device_that_outruns_simulation_is_enough():
    stated = {"kind": "crossover", "max_photons": 2, "reconfiguration_seconds": 0}
    # Two photons take Ascella 0.6 s and Belenos 2.6 s, and here the simulator one second.
    found = finding(stated | {"multiply_adds_per_second": multiply_adds(24, 2, feedback=False)})
    assert [piece.verdict for piece in found.slices] == ["supported", "unsupported"]
    assert found.verdict == "supported" and "on ascella" in found.sentence


def reproduction(dataset="henon", **changed):
    score = {"model": "linear", "window": 40, "published": 0.5, "tolerance": 0.01} | changed
    return {"kind": "reproduction", "procedure": {"seeds": [42]}, "scores": {dataset: [score]}}


@pytest.mark.parametrize(("score", "verdict"), [(0.505, "supported"), (0.52, "unsupported")])
def test_reproduction(score, verdict):
    probe = [{"position": 0, "seed": 42, "score": score, "width": 40}]
    found = finding(reproduction() | {"credit": "The scores are theirs."}, probe=probe)
    assert found.verdict == verdict and "The scores are theirs." in found.remarks


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (reproduction(data_seed=2), "own seeds include 2"),
        (VARIED | {"kind": "tolerance", "reference": 0, "margin": 1, "alpha": 0.01}, "alpha: "),
        (reproduction("laser"), "reads_held_back"),
        (reproduction(model="rff"), "needs a 'width'"),
        (reproduction(degre=2), "unknown key 'degre'"),
        (BENCHMARK | {"naive": {"rff": "esn"}}, "needs the model of 'rff'"),
        (VARIED | {"kind": "setting_gain", "reference": 7}, "must be one of `values`"),
        (VARIED | {"kind": "echo_state", "parameter": "fedback"}, "did you mean 'feedback'"),
        (VARIED | {"kind": "echo_state", "parameter": "leak"}, "greater than 0"),
        (VARIED | {"kind": "echo_state", "parameter": "width"}, "a width is a whole number"),
        (VARIED | {"kind": "lead_curve", "against": "rff", "fixed": {"block": 99}}, "every arm"),
        (VARIED | {"kind": "lead_curve", "against": "rff", "trials": 20}, "changes their width"),
        ({"kind": "capacity", "arm": "photonic", "against": "persistence"}, "not a feature map"),
    ],
)
def test_refusals(claim, message):
    datasets = FORECAST["datasets"] | {"laser": {"source": "santa_fe"}}
    with pytest.raises(ValueError, match=message):
        parse_protocol(FORECAST | {"datasets": datasets, "claims": {"c": claim}})


def test_a_setting_can_be_varied_on_a_table(tmp_path):
    claim = {"kind": "setting_gain", "arm": "ising", "parameter": "shots", "values": [1, None]}
    study = write_study(tmp_path, base=TINY, claims={"c": claim | {"reference": 1}})
    run_here(study)
    one_shot, exact = rows_of(analysis_of(study).findings[0], "curve")
    scores = published(study, "scores").query("arm == 'ising'")["score"]
    assert exact[-1] == pytest.approx(scores.median()) and one_shot[-1] < exact[-1]


@pytest.mark.parametrize(
    "claim",
    [
        {"kind": "capacity", "arm": "ising", "against": "rff"},
        {"kind": "echo_state", "arm": "ising", "parameter": "gain", "values": [1]},
        reproduction("digits"),
    ],
)
def test_a_kind_for_series_is_refused_on_a_table(claim):
    with pytest.raises(ValueError, match=r"claims\.c\.kind: .* needs time series"):
        parse_protocol(TINY | {"claims": {"c": claim}})


def test_seeds_count_as_replicates_unless_they_share_a_search(tmp_path):
    pinned = {"role": "control", "model": "rff", "width": 20, "naive": True, "gamma": 1}
    pinned |= {"window": 2, "averages": 0, "block": 0}
    arms = {"a": pinned, "b": pinned | {"gamma": 2}, "tuned": {"role": "classical", "model": "rff"}}
    varied = {"kind": "setting_gain", "parameter": "gamma", "values": [1, 2], "reference": 1}
    claims = {
        "untuned_pair": {"kind": "superiority", "arm": "a", "against": "b"},
        "untuned_curve": varied | {"arm": "a"},
        "tuned_pair": {"kind": "superiority", "arm": "a", "against": "tuned"},
        "tuned_curve": varied | {"arm": "tuned"},
    }
    parity = {"max_width": 20, "trials": 2, "tuning_seeds": [9], "searches": 3}
    study = write_study(
        tmp_path, base=FORECAST, seeds=[*range(6)], arms=arms, claims=claims, parity=parity
    )
    run_here(study)
    for found in analysis_of(study).findings:
        (piece,) = found.slices
        t = stats.t(6 - 1 if found.claim.startswith("untuned") else 3 - 1)
        error = (piece.ci_high - piece.estimate) / t.ppf(0.975)
        assert piece.p_value == pytest.approx(2 * t.sf(abs(piece.estimate) / error)), found.claim
