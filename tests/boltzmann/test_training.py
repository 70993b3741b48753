"""Stopping rules, traps, replays and the tables of a whole instance."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import ValidationError

from qreferee.errors import ProtocolError
from qreferee.simulators.boltzmann.experiment import run_instance
from qreferee.simulators.boltzmann.instances import generate, instance_seeds, solve
from qreferee.simulators.boltzmann.machine import Machine
from qreferee.simulators.boltzmann.settings import Ensemble, Training
from qreferee.simulators.boltzmann.trajectories import replay, train

REPLAYS = ["restarted_adam", "exact_natural", "ray_projection_cooling"]


@pytest.fixture(scope="module")
def small():
    return generate(Ensemble(spins=8), "small", 5)


@pytest.fixture(scope="module")
def ring():
    """A ferromagnet whose weak fields favour all +1, so that all −1 is a deep local minimum."""
    edges = ((0, 1), (0, 3), (1, 2), (2, 3))
    return Machine(solve(np.full(4, -0.1), edges, -np.ones(4)), edges)


# Fields point the wrong way, and spin 0 is pinned so hard that the Fisher matrix is near singular.
WRONG_WELL = np.array([[6.0, 0.3, 0.3, 0.3, -0.5, -0.5, -0.5, -0.5]])


def test_a_constructed_trap_and_its_replays(ring):
    run = train(ring, "adam", WRONG_WELL, Training())
    flags = {name: flag[0] for name, flag in run.summaries.items() if name.startswith("trap_")}
    assert len(flags) == 7 and all(flags.values()) and run.summaries["boundary_trap"][0]
    assert run.summaries["final_dominant_index"][0] == 0b1111
    adam, natural, cooling = (replay(ring, m, run.final_parameters, Training()) for m in REPLAYS)

    for restarted in (adam, natural):
        assert restarted.states["gap"][0] == run.summaries["final_gap"][0]
        assert restarted.states["gradient_ratio"][0] == 1
    # A fresh Adam remembers nothing, so its first step depends on the gradient alone.
    g = np.abs(ring.moments(run.final_parameters).gradient)
    assert adam.states["update_norm"][0] == pytest.approx(np.linalg.norm(0.02 * g / (g + 1e-8)))
    assert adam.summaries["final_step"][0] == 999 and not adam.summaries["success"][0]
    assert natural.summaries["success"][0]
    # With every target edge and no eigenvalue dropped, the natural direction is the target.
    assert natural.states["natural_rank"][0] == 8
    assert_allclose(natural.states["exact_natural_target_cosine"][0], 1)

    betas = run.summaries["final_target_beta"][0] + 0.02 * cooling.states["step"]
    assert_allclose(cooling.states["target_beta"], betas)
    assert_allclose(cooling.states["transverse_norm"], 0, atol=1e-12)
    assert cooling.summaries["success"][0] and len(betas) > 1


@pytest.mark.parametrize(
    ("changed", "flag"),
    [
        ({"trap": {"min_gap": 5}}, "trap_high_energy"),
        ({"energy_tolerance": 5}, "trap_excited"),
        ({"trap": {"min_dominant_probability": 1}}, "trap_concentrated"),
        ({"trap": {"max_pstar": 0}}, "trap_ground_rare"),
        ({"trap": {"min_fisher_condition": 1e13}}, "trap_ill_conditioned"),
        ({"trap": {"max_gradient_ratio": 0}}, "trap_flat"),
    ],
)
def test_each_condition_alone_can_clear_a_trap(ring, changed, flag):
    summary = train(ring, "adam", WRONG_WELL, Training(**changed), diagnostics=False).summaries
    unmet = [name for name, column in summary.items() if "trap" in name and not column[0]]
    assert unmet == [flag, "boundary_trap"]


def test_only_eligible_traps_are_replayed(small):
    trap = {"min_fisher_condition": 1, "max_gradient_ratio": 1}
    replayed = {"graph": "chain", "initialization": "random", "max_states": 7}
    outcome = run_instance(small, Training(trap=trap, replay=replayed))
    traps = pd.DataFrame(outcome.summaries).query("boundary_trap")
    eligible = traps.query("graph == 'chain' and initialization == 'random'")
    assert 0 < len(eligible) < len(traps) and set(traps.method) == {"adam"}
    replays = pd.DataFrame(outcome.replay_summaries)
    assert list(zip(replays.method, replays.seed, strict=True)) == [
        (method, seed) for method in REPLAYS for seed in eligible.seed
    ]
    starts = pd.DataFrame(outcome.replay_states).query("step == 0 and method == 'restarted_adam'")
    assert_array_equal(starts.gap, eligible.final_gap)
    assert replays.final_step.max() == 6


@pytest.mark.parametrize(
    ("natural", "reason", "steps"),
    [
        ({"min_slope": 1e9}, "no_descent", 0),
        ({"armijo": 0.999999, "trials": 1, "max_step": 1}, "line_search", 0),
        ({"stall_states": 3, "stall_span": 1e9}, "stalled", 2),
        ({}, "budget", 3),
    ],
)
def test_why_the_natural_gradient_stops(ring, natural, reason, steps):
    training = Training(natural=natural, max_states=4)
    summary = train(ring, "exact_natural", np.zeros((1, 8)), training).summaries
    assert (summary["stop_reason"][0], summary["final_step"][0]) == (reason, steps)
    assert not summary["trap_applicable"][0]


@pytest.mark.parametrize("method", ["adam", "exact_natural"])
def test_a_fully_collapsed_start_stays_put(ring, method):
    summary = train(ring, method, 1e4 * WRONG_WELL, Training(max_states=3)).summaries
    assert summary["final_gap"][0] == pytest.approx(0.8)
    assert (summary["final_fisher_rank"][0], summary["final_fisher_condition"][0]) == (0, np.inf)


def test_summaries_follow_from_states(small):
    outcome = run_instance(small, Training())
    assert pa.table(outcome.replay_states).schema == pa.table(outcome.states).schema
    summaries = pa.table(outcome.summaries).to_pandas()
    keys = ["graph", "method", "initialization", "seed"]
    paths = [path for _, path in pd.DataFrame(outcome.states).groupby(keys, sort=False)]
    assert len(paths) == 60 and 0 < summaries.success.sum() < 60
    for path, row in zip(paths, summaries.itertuples(), strict=True):
        gaps = path.normalized_gap.to_numpy()
        assert path.step.tolist() == list(range(row.final_step + 1))
        assert (gaps[:-1] > 0.1).all() and row.success == (gaps[-1] <= 0.1)
        assert row.minimum_normalized_gap == gaps.min()
        assert row.final_fisher_max == path.fisher_max.iloc[-1]
        assert row.mean_accepted_alpha == pytest.approx(path.accepted_alpha.mean(), nan_ok=True)
        assert row.final_pstar >= 0.9 or not row.success
        assert (np.diff(gaps) <= 0).all() or row.method == "adam"


def test_neither_diagnostics_nor_other_seeds_change_a_trajectory(small):
    together = pd.DataFrame(run_instance(small, Training()).summaries).query("seed == 42")
    alone = run_instance(small, Training(parameter_seeds=(42,)), diagnostics=False)
    assert "fisher_max" not in alone.states
    pd.testing.assert_frame_equal(
        pd.DataFrame(alone.summaries), together.reset_index(drop=True), check_exact=True
    )


def test_thirty_two_spins():
    instance = generate(Ensemble(spins=32), "large", 1)
    arms = [{"method": "exact_natural", "initialization": "target_biased"}]
    outcome = run_instance(instance, Training(graphs=["full"], arms=arms, parameter_seeds=[0]))
    assert outcome.summaries["success"][0] and outcome.summaries["final_dominant_hamming"][0] == 0
    assert outcome.states["omitted_cost_covariance_norm"].max() < 1e-11


def test_engineering_and_confirmatory_seeds_are_apart():
    drafts, held = (instance_seeds(Ensemble(), mode) for mode in ("engineering", "confirmatory"))
    assert list(drafts) == [f"ising_engineering_0{number}" for number in (1, 2, 3, 4)]
    assert len({*drafts.values(), *held.values()}) == 28


def test_an_unreachable_gap_is_reported():
    with pytest.raises(ProtocolError, match="lower min_gap"):
        generate(Ensemble(min_gap=50, max_attempts=3), "hopeless", 1)


def test_a_draw_too_wide_for_inference_is_reported(monkeypatch):
    monkeypatch.setattr("qreferee.simulators.boltzmann.elimination.MAX_TABLE_ENTRIES", 40)
    with pytest.raises(ProtocolError, match=r"wide: .*lower spins or degree"):
        generate(Ensemble(), "wide", 1)


@pytest.mark.parametrize(
    ("record", "given", "message"),
    [
        (Ensemble, {"spins": 15}, "no graph has 15 spins of degree 3"),
        (Ensemble, {"spins": 4, "degree": 4}, "no graph"),
        (Ensemble, {"spins": 64}, "less than or equal to 62"),
        (Ensemble, {"spins": 50, "degree": 4}, "100 edges, past the limit"),
        (Ensemble, {"min_coupling": 2}, "exceeds max_coupling"),
        (Training, {"parameter_seeds": [1, 1]}, "repeats"),
        (Training, {"max_states": 10**6}, "past the limit"),
        (Training, {"adam": {"learning_rat": 1}}, "did you mean 'learning_rate'"),
    ],
)
def test_refused_settings(record, given, message):
    with pytest.raises(ValidationError, match=message):
        record(**given)
