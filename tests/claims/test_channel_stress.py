from itertools import product

import numpy as np
import pandas as pd
import pytest
from support.ising_oracle import expectations
from support.projects import TINY
from support.tuned import tuned_cell
from support.worlds import findings, world

from qreferee.claims.replay import replay, tuned_model
from qreferee.claims.settings.channel_stress import ChannelStress
from qreferee.protocol.schema import parse_protocol

ARMS = TINY["arms"] | {"esn": {"role": "classical", "model": "esn"}}
ACCURACY = {"ising": 0.8, "rff": 0.75, "esn": 0.7}
STRENGTHS = [0, 0.01, 0.02]


def study(arms=ARMS, **claim):
    stress = {"kind": "channel_stress", "arm": "ising", "against": ["rff", "esn"]}
    noise = {"channels": ["dephasing"], "strengths": STRENGTHS}
    return {"arms": arms, "claims": {"noise": stress | noise | claim}}


def stressed(degrade, seeds=(1, 2, 3, 4, 5), truth=ACCURACY, **replaced):
    """The finding in a world where `degrade(outcomes, strength)` is what noise does."""
    evidence = world(lambda _, v: truth[v.arm], **study(seeds=list(seeds)), **replaced)
    (variant,) = evidence.experiment.all_variants["ising"]
    clean = evidence.outcomes("digits", variant)
    evidence.probes["noise"] = pd.DataFrame(
        {"seed": seed, "strength": strength, "outcomes": degrade(clean[seed - 1], strength)}
        for seed, strength in product(seeds, STRENGTHS)
    ).assign(dataset="digits", variant=variant.name, channel="dephasing")
    return findings(evidence)["noise"]


def losing(rate):
    rng = np.random.default_rng(0)
    return lambda hits, strength: hits * (rng.random(len(hits)) >= rate * strength)


def a_cell(policy):
    experiment = parse_protocol(TINY | {"sweep": {"rank": [6], "policy": [policy]}})
    return tuned_cell(experiment, experiment.all_variants["ising"][0])


def test_harmless_noise_is_supported_and_keeps_the_order():
    finding = stressed(losing(0.1))
    assert finding.verdict == "supported"
    assert [piece.where["strength"] for piece in finding.slices] == [0.01, 0.02]
    assert finding.exhibits.numbers["least rank correlation"] == pytest.approx(1)


def test_harmful_noise_is_unsupported_and_reorders_the_arms():
    finding = stressed(losing(10))
    assert finding.verdict == "unsupported"
    *_, shifts, _, places, correlations = zip(*finding.exhibits.tables[0].rows, strict=True)
    assert shifts == pytest.approx([0, 0.08, 0.16], abs=0.01)
    assert places == (1, 2, 3)
    assert correlations == pytest.approx([1, 0.5, -0.5])


def test_noise_that_harms_at_one_strength_alone_is_mixed():
    assert stressed(lambda hits, strength: hits * (strength < 0.02)).verdict == "mixed"


def test_a_subset_of_seeds_is_paired_with_the_same_seeds():
    finding = stressed(lambda hits, _: hits, seeds=(5, 2, 4))
    assert [piece.estimate for piece in finding.slices] == [0, 0]


def test_in_regression_the_shift_is_in_log_error():
    errors = {"ising": 0.5, "rff": 0.6, "esn": 0.9}
    finding = stressed(lambda squares, p: squares * np.exp(30 * p), truth=errors, metric="rmse")
    assert finding.verdict == "unsupported"
    assert finding.exhibits.numbers["largest error shift"] == pytest.approx(0.3)
    assert [row[-2] for row in finding.exhibits.tables[0].rows] == [1, 1, 2]


@pytest.mark.parametrize("channel", ["depolarising", "dephasing", "amplitude_damping"])
def test_noisy_features_are_pennylanes_in_the_columns_that_tuning_chose(channel):
    tuned = a_cell("optimised")
    cell, last = tuned.cell, slice(-2, None)
    model = cell.variant.configured(tuned.setting).build(cell.request(tuned.setting))
    model.set_params(channel=channel, noise=0.02).fit(cell.rows.z)
    columns = cell.selection(cell.candidates(tuned.setting)).columns
    np.testing.assert_allclose(
        replay(tuned, tuned_model(tuned).under_noise(channel, 0.02))[last],
        expectations(model, cell.rows.z[last])[:, columns],
        atol=1e-10,
    )


def test_the_readout_is_retrained_and_total_noise_leaves_it_guessing():
    tuned = a_cell("fixed")
    settings = {"channels": ["depolarising"], "strengths": [0, 0.2, 0.75], "exact": True}
    clean, shrunk, erased = ChannelStress.measure(settings, [tuned])["outcomes"].map(np.mean)
    cell = tuned.cell
    kept = cell.readout(cell.features(tuned.setting), tuned.penalty)
    noisy = replay(tuned, tuned_model(tuned).under_noise("depolarising", 0.2))
    stale = kept.predict(noisy[cell.rows.test])[:, 0]
    assert clean > 0.8
    assert shrunk > np.mean(cell.rows.decide(stale) == cell.rows.target[cell.rows.test]) + 0.1
    assert erased < 0.45


def test_noise_takes_shots_so_that_the_readout_cannot_rescale_it_away():
    tuned, heavy = a_cell("fixed"), {"channels": ["depolarising"], "strengths": [0, 0.6]}
    assert not parse_protocol(TINY | study()).claims["noise"].exact
    (clean, exact), (same, sampled) = (
        ChannelStress.measure(heavy | {"exact": exact}, [tuned])["outcomes"].map(np.mean)
        for exact in (True, False)
    )
    assert same == clean
    assert sampled < exact - 0.15


@pytest.mark.parametrize(
    ("replaced", "message"),
    [
        (study(arm="rff", against=["esn"]), "arm: noise acts on `model: ising`"),
        (study(alpha=0.01), "alpha: equivalence is always judged"),
        (study(strengths=[0]), "strengths: needs a value above 0"),
        (study(seeds=[1, 9]), "seeds: the study's seeds do not include 9"),
        (
            study(ARMS | {"ising": ARMS["ising"] | {"channel": "dephasing", "noise": 0.1}}),
            "arm: 'ising' is noisy already",
        ),
        (
            study(ARMS | {"ising": ARMS["ising"] | {"n_qubits": 11}}) | {"parity": {"width": 198}},
            "at most 10 qubits",
        ),
    ],
)
def test_refusals(replaced, message):
    with pytest.raises(ValueError, match=message):
        parse_protocol(TINY | replaced)
