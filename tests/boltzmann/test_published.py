"""Against the results that Ruge Lin published for QBM Representation Alignment."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qreferee.protocol.boltzmann_jobs import PUBLISHED
from qreferee.simulators.boltzmann.columns import stack
from qreferee.simulators.boltzmann.experiment import run_instance
from qreferee.simulators.boltzmann.instances import (
    commitment_hash,
    generate,
    instance_seeds,
    instance_table,
    seed_commitment,
    term_table,
)
from qreferee.simulators.boltzmann.representations import representation
from qreferee.simulators.boltzmann.resources import resource_table
from qreferee.simulators.boltzmann.settings import Training
from qreferee.statistics.clusters import cluster_bootstrap

CELL = ["method", "initialization", "graph"]
KEY = [*CELL, "instance_id", "seed"]
PRIMARY = {
    "H1": ("adam", "problem_tree", "chain"),
    "H2": ("adam", "problem_tree", "random_tree"),
    "H3": ("exact_natural", "problem_tree", "chain"),
}
SECONDARY = {
    "S1": ("adam", "full", "problem_tree"),
    "S2": ("exact_natural", "full", "problem_tree"),
    "S3": ("adam", "random_tree", "chain"),
}
SHARED_COLUMNS = {
    "estimate": "point_difference",
    "treatment_only": "a_only",
    "control_only": "b_only",
    "both": "both",
    "neither": "neither",
}
PRIMARY_COLUMNS = SHARED_COLUMNS | {
    "ci_low": "raw_ci_low",
    "ci_high": "raw_ci_high",
    "p_value": "raw_bootstrap_pvalue",
    "holm_rank": "holm_rank",
    "holm_p_value": "holm_adjusted_pvalue",
    "holm_confidence": "holm_interval_confidence",
    "holm_low": "holm_ci_low",
    "holm_high": "holm_ci_high",
}
SECONDARY_COLUMNS = SHARED_COLUMNS | {"ci_low": "ci_low", "ci_high": "ci_high"}


@pytest.fixture(scope="module")
def published(mirror):
    return mirror / "qbm"


@pytest.fixture(scope="module")
def instances():
    seeds = instance_seeds(PUBLISHED, "confirmatory")
    return [generate(PUBLISHED, name, seed) for name, seed in seeds.items()]


def summaries_of(instances):
    outcomes = [run_instance(instance, Training()).summaries for instance in instances]
    return pd.DataFrame(stack(outcomes))


def check_outcomes(summaries, published):
    ours = summaries.set_index(KEY)
    theirs = pd.read_csv(published / "trajectory_outcomes.csv").set_index(KEY).loc[ours.index]
    for flag in ("success", "boundary_trap"):
        assert_array_equal(ours[flag], theirs[flag], err_msg=flag)
    ours, theirs = ours.loc["adam"], theirs.loc["adam"]
    for name in theirs.columns:
        rtol, atol = (1e-4, 0) if name == "final_fisher_condition" else (0, 1e-6)
        assert_allclose(ours[name].astype(float), theirs[name], rtol, atol, err_msg=name)


def check_effects(summaries, published):
    biased = summaries[summaries.initialization == "target_biased"]
    wins = biased.pivot(index=["method", "graph", "instance_id"], columns="seed", values="success")
    for family, file, columns in [
        (PRIMARY, "primary_effects.csv", PRIMARY_COLUMNS),
        (SECONDARY, "secondary_effects.csv", SECONDARY_COLUMNS),
    ]:
        pairs = {name: (wins.loc[m, a], wins.loc[m, b]) for name, (m, a, b) in family.items()}
        effects = cluster_bootstrap(pairs, seed=20260825).values()
        theirs = pd.read_csv(published / file)
        for field, column in columns.items():
            ours = [getattr(effect, field) for effect in effects]
            assert_allclose(ours, theirs[column], rtol=0, atol=1e-12, err_msg=field)


def test_seed_commitment(published):
    theirs = json.loads((published / "seed_commitment.json").read_text())
    assert seed_commitment(PUBLISHED).items() <= theirs.items()
    assert commitment_hash(PUBLISHED) == theirs["canonical_json_sha256"]
    assert list(Training().parameter_seeds) == theirs["parameter_seeds"]


def test_all_instances(instances, published):
    manifest = json.loads((published / "manifest.json").read_text())["instances"]
    table, terms = instance_table(instances), term_table(instances)
    for name in ("instance_id", "base_seed", "accepted_attempt", "ground_index"):
        assert table[name].tolist() == [entry[name] for entry in manifest]
    for name in ("ground_energy", "spectral_gap"):
        assert_allclose(table[name], [entry[name] for entry in manifest], rtol=0, atol=1e-12)
    coefficients = np.ravel([entry["fields"] + entry["couplings"] for entry in manifest])
    assert_allclose(terms["coefficient"], coefficients, rtol=0, atol=1e-12)
    edges = np.column_stack([terms["i"], terms["j"]])[terms["i"] != terms["j"]]
    assert edges.tolist() == [edge for entry in manifest for edge in entry["edges"]]
    assert [i.random_tree_seed for i in instances] == [e["random_tree_seed"] for e in manifest]


def test_all_resources(instances, published):
    ours = pd.DataFrame(stack([resource_table(i, Training().graphs) for i in instances]))
    theirs = pd.read_csv(published / "preparation_resources.csv")
    both = ours.merge(theirs, on=["instance_id", "graph"], suffixes=("", "_published"))
    assert len(both) == 96 and not both.upper_bound.any()
    assert_array_equal(both.table_entries, both.conditional_angle_entries)
    assert_array_equal(both.cnots, both.gray_code_cnot_upper_bound)
    for name in ("edge_count", "parameter_count", "width", "elimination_degrees"):
        assert_array_equal(both[name], both[f"{name}_published"])
    full = both[both.graph == "full"]
    assert_array_equal(full.order, full.order_published)


def test_first_instance_without_the_data(instances):
    tree = " ".join(f"{i}-{j}" for i, j in representation(instances[0], "random_tree"))
    assert tree == "0-4 0-8 0-11 1-2 1-7 2-11 3-5 3-10 5-13 6-10 8-15 9-12 9-13 10-14 11-14"
    outcome = run_instance(instances[0], Training(parameter_seeds=(0,)))
    starts = pd.DataFrame(outcome.states).query("step == 0 and method == 'exact_natural'")
    expected = {
        "normalized_gap": [55.0140639894, 21.3443114699, 9.2426530803, 5.2607087939],
        "gradient_rms": [0.6145149574, 0.5224518990, 0.2676385143, 0.4380127587],
        "omitted_cost_covariance_norm": [2.9391698255, 2.6666852157, 1.4733493662, 0],
    }
    for name, values in expected.items():
        assert_allclose(starts[name], values, rtol=0, atol=1e-9)
    adam = pd.DataFrame(outcome.summaries).query("method == 'adam' and initialization != 'random'")
    assert adam.final_step.tolist() == [199, 199, 113, 199]
    gaps = [9.39472049, 7.87429743, 0.09959774, 1.01648893]
    assert_allclose(adam.final_normalized_gap, gaps, rtol=0, atol=1e-6)


def test_outcomes_of_three_instances(instances, published):
    check_outcomes(summaries_of([instances[0], instances[13], instances[17]]), published)


def test_effects_from_the_reference_outcomes(published):
    check_effects(pd.read_csv(published / "trajectory_outcomes.csv"), published)


@pytest.mark.long
def test_whole_study(instances, published):
    summaries = summaries_of(instances)
    assert len(summaries) == 1440
    check_outcomes(summaries, published)
    check_effects(summaries, published)
    cells = summaries.groupby(CELL)
    theirs = pd.read_csv(published / "aggregate.csv").set_index(CELL).sort_index()
    assert_array_equal(cells.success.sum(), theirs.successes)
    steps, pstar = cells.first_success_step.mean(), cells.final_pstar.mean()
    assert_allclose(steps, theirs.mean_first_success_step, rtol=0, atol=0.1)
    assert_allclose(pstar, theirs.mean_final_pstar, rtol=0, atol=1e-3)
    assert summaries.final_pstar[summaries.success].min() == pytest.approx(0.90045, abs=1e-5)
