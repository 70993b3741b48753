"""Verdicts of a Boltzmann study in simulated worlds, and the protocols that it refuses."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.projects import TINY, write_study

from qreferee.claims.assessment import assess
from qreferee.claims.boltzmann.comparison import cells_of
from qreferee.claims.boltzmann.design import Preparation
from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.boltzmann.overview import study_verdict
from qreferee.claims.boltzmann.preparation import Criterion, judge_preparation
from qreferee.errors import ProtocolError
from qreferee.protocol.loading import load_protocol
from qreferee.protocol.schema import parse_protocol
from qreferee.simulators.boltzmann.instances import instance_seeds

TREE = {"method": "adam", "initialization": "target_biased", "graph": "problem_tree"}


def gain(against, **more):
    claim = {"kind": "success_gain", "against": {"graph": against}, "min_effect": 0.15}
    return TREE | claim | {"family": "primary"} | more


OWN = {
    "format": 1,
    "design": "boltzmann",
    "question": "Does the tree help?",
    "bootstrap": {"resamples": 2000},
    "claims": {"first": gain("chain"), "second": gain("random_tree")},
}


def world(instances=40, seed=0, trapped=False, **rates):
    """Each graph succeeds at its own rate, or else at 0.3."""
    protocol = parse_protocol(OWN | {"ensemble": {"confirmatory_instances": instances}})
    seeds = instance_seeds(protocol.ensemble, "confirmatory")
    rng = np.random.default_rng(seed)
    runs = pd.DataFrame(
        cell._asdict()
        | {"instance_id": name, "seed": start, "success": rng.random() < rates.get(cell.graph, 0.3)}
        for cell in cells_of(protocol.training)
        for name in seeds
        for start in protocol.training.parameter_seeds
    )
    runs = runs.assign(final_pstar=runs.success * 0.95, boundary_trap=trapped & ~runs.success)
    drawn = pd.DataFrame({"instance_id": [*seeds], "base_seed": seeds.values(), "spectral_gap": 1})
    nothing = pd.DataFrame()
    return Evidence(protocol, protocol.claims, protocol.commitment(), drawn, nothing, runs, nothing)


def verdicts(evidence):
    return [finding.verdict for finding in assess(evidence.claims, evidence)]


def test_a_real_gain_is_supported_and_an_absent_one_is_not():
    assert verdicts(world(problem_tree=0.8, random_tree=0.8)) == ["supported", "unsupported"]


def test_a_gain_under_the_minimum_is_inconclusive():
    evidence = world(problem_tree=0.8)
    least = evidence.effects["first"].estimate + 0.01
    claims = {"first": evidence.claims["first"].model_copy(update={"min_effect": least})}
    (finding,) = assess(claims, replace(evidence, claims=claims))
    assert finding.verdict == "inconclusive" and "under the minimum" in finding.sentence


def test_five_instances_cannot_rule_even_when_they_agree():
    certain = {"problem_tree": 1, "chain": 0, "random_tree": 1}
    assert verdicts(world(5, **certain)) == ["inconclusive", "inconclusive"]
    assert verdicts(world(6, **certain)) == ["supported", "unsupported"]
    assert study_verdict(world(5, **certain), None, draft=False)[0] == "none"


def test_only_a_family_is_adjusted_together():
    together = world(problem_tree=1)
    claims = {name: c.model_copy(update={"family": None}) for name, c in together.claims.items()}
    for evidence, factor in ((together, 2), (replace(together, claims=claims), 1)):
        adjusted = [finding.slices[0].p_adjusted for finding in assess(evidence.claims, evidence)]
        assert adjusted == pytest.approx([factor * 2 / 2001] * 2)


@pytest.mark.parametrize(
    ("audit", "frame", "spoil"),
    [
        ("certificate", "trajectories", lambda runs: runs.assign(final_pstar=0.5)),
        ("pairing", "trajectories", lambda runs: runs.iloc[1:]),
        ("instances", "instances", lambda drawn: drawn.assign(base_seed=7)),
    ],
)
def test_a_failed_audit_withholds_support(audit, frame, spoil):
    evidence = world(problem_tree=0.9)
    spoilt = replace(evidence, **{frame: spoil(getattr(evidence, frame))})
    assert [found.name for found in spoilt.audits if not found.passed] == [audit]
    assert verdicts(spoilt) == ["inconclusive"] * 2


@pytest.mark.parametrize(
    ("rates", "met", "expected"),
    [
        ({"problem_tree": 0.9}, True, "pass"),
        ({"problem_tree": 0.9}, False, "narrow"),
        ({"problem_tree": 1, "random_tree": 1}, True, "narrow"),
        ({"problem_tree": 0.7, "random_tree": 1}, True, "no-go"),
        ({"problem_tree": 0.1, "trapped": True}, True, "mechanism only"),
    ],
)
def test_overall_verdict(rates, met, expected):
    evidence, criterion = world(**rates), Criterion(met, "", {})
    assert study_verdict(evidence, criterion, draft=False)[0] == expected
    amended = replace(evidence, amended=["second"])
    assert study_verdict(amended, criterion, draft=False)[0] == f"{expected} (exploratory)"


@pytest.mark.parametrize(
    ("widths", "entries", "met"),
    [
        ([3, 4, 3], [40, 70, 90], True),
        ([3, 4, 3], [40, 50, 900], False),
        ([1, 4, 3], [90] * 3, False),
    ],
)
def test_preparation_criterion(widths, entries, met):
    resources = pd.DataFrame(
        {
            "graph": ["problem_tree"] * 3 + ["full"] * 3,
            "instance_id": [*"abcabc"],
            "width": [1] * 3 + widths,
            "table_entries": [31] * 3 + entries,
            "upper_bound": False,
        }
    ).eval("cnots = table_entries - 1")
    assert judge_preparation(Preparation(), resources).met == met


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ensemble": {"spins": 15}}, "ensemble: no graph has 15 spins of degree 3"),
        ({"ensemble": {"spins": 4, "degree": 4}}, "ensemble: no graph has 4 spins of degree 4"),
        ({"ensemble": {"spins": 64}}, r"ensemble\.spins: .* 62"),
        ({"ensemble": {"spins": 50, "degree": 4}}, "ensemble: .* past the limit of 96"),
        ({"ensemble": {"engineering_instances": 1}}, r"ensemble\.engineering_instances"),
        ({"training": {"max_states": 10**6}}, "training: max_states"),
        ({"training": {"graphs": ["problem_tree"]}}, r"claims\.first\.against\.graph: chain"),
        ({"bootstrap": {"resamples": 10**8}}, r"bootstrap\.resamples"),
        ({"longer_budget": 200}, "longer_budget: must exceed"),
        ({"preparation": {"graph": "full"}}, r"preparation\.against"),
        ({"secondary": {"s": TREE | {"against": {}}}}, r"secondary\.s\.against: must change"),
        ({"secondary": {"first": TREE | {"against": {"graph": "full"}}}}, "already names a claim"),
        ({"reproduces": {"of": "a", "credit": "b", "successes": {"adam": 1}}}, "unknown arm"),
        ({"claims": TINY["claims"]}, "needs `design: supervised`"),
        ({"claims": {"a": gain("chain"), "b": gain("full", alpha=0.1)}}, r"claims\.a\.alpha"),
        ({"claims": {"a": gain("chain", multiplicity="benjamini_hochberg")}}, "multiplicity"),
        (
            {"claims": {"a": gain("chain", method="exact_natural", initialization="random")}},
            r"claims\.a\.method: .* training\.arms",
        ),
    ],
)
def test_refusals_name_the_key(tmp_path, change, message):
    with pytest.raises(ProtocolError, match=message):
        load_protocol(write_study(tmp_path, base=OWN, **change))
