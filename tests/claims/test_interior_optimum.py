from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.projects import TINY
from support.worlds import findings, world

GRID = [0, 0.5, 1, 2, 4]
CLAIM = {"kind": "interior_optimum", "arm": "ising"}
ROWS = 1000


def accuracies_only(claim=None, grid=GRID, **replaced):
    arms = TINY["arms"] | {"ising": TINY["arms"]["ising"] | {"sweep": {"coupling": grid}}}
    claims = {"peak": CLAIM | (claim or {})}
    return world(lambda *_: 0.7, rows=ROWS, arms=arms, claims=claims, **replaced)


def finding_for(margin, on_validation=None, claim=None, grid=GRID, rng_seed=0):
    """Accuracy is flat, so the true utility is `margin(coupling)` and a constant."""
    evidence, rng = accuracies_only(claim, grid, rng_seed=rng_seed), np.random.default_rng(rng_seed)
    measured = [
        {
            "dataset": "digits",
            "seed": seed,
            "variant": variant.name,
            "silhouette": rng.normal(0.1, 0.05, ROWS),
            "margin": rng.normal(margin(variant.where["coupling"]), 0.1, ROWS),
            "validation_silhouette": 0.1,
            "validation_margin": (on_validation or margin)(variant.where["coupling"]),
            "halves": np.nan,
            "checkerboard": np.nan,
        }
        for seed in evidence.experiment.seeds
        for variant in evidence.experiment.variants("digits", "ising")
    ]
    return findings(replace(evidence, probes={"peak": pd.DataFrame(measured)}))["peak"]


def table(finding, what):
    return next(t.rows for t in finding.exhibits.tables if t.name == f"peak_{what}")


def parabola(coupling):
    return -0.4 * (coupling - 1.2) ** 2


@pytest.mark.parametrize("grid", [GRID, [4, 0, 1, 0.5, 2]])
def test_a_parabola_has_its_optimum_slopes_and_curvature_found(grid):
    finding = finding_for(parabola, grid=grid)
    (piece,) = finding.slices
    assert (piece.verdict, piece.against) == ("supported", "coupling 0")
    assert piece.ci_low < parabola(1) - parabola(0) < piece.ci_high
    ((_, best, conditions),) = table(finding, "conditions")
    first, *_, last = (row[2] for row in table(finding, "differences"))
    assert (best, conditions) == (1, "hold")
    assert (first, last) == pytest.approx((0.76, -1.44), abs=0.06)
    for *_, (low, high) in table(finding, "differences")[1:-1]:
        assert low < -0.8 < high < 0


@pytest.mark.parametrize("slope", [0.1, -0.1])
def test_a_monotone_utility_is_unsupported(slope):
    finding = finding_for(lambda coupling: slope * coupling)
    assert finding.verdict == "unsupported"
    assert table(finding, "conditions")[0][-1] == "fail"


def test_two_peaks_fail_the_conditions_for_a_unique_one():
    finding = finding_for({0: 0, 0.5: 0.3, 1: 0, 2: 0.2, 4: 0}.get)
    assert finding.verdict == "supported"
    assert "hold in 0 of 1 slices, fail in 1" in finding.remarks[0]


def test_a_flat_utility_shows_no_peak():
    flat = [finding_for(lambda _: 0, rng_seed=seed) for seed in range(10)]
    assert "supported" not in {finding.verdict for finding in flat}
    assert [table(finding, "conditions")[0][-1] for finding in flat].count("unclear") >= 8


def test_the_peak_is_chosen_on_validation_rows_and_scored_on_test_rows():
    finding = finding_for({0: 0, 0.5: 0.3, 1: 0, 2: -0.1, 4: 0}.get, lambda coupling: coupling)
    assert table(finding, "conditions")[0][1] == 2
    assert finding.verdict == "unsupported"


def test_a_term_without_weight_does_not_count():
    finding = finding_for(parabola, claim={"weights": {"margin": 0, "error": 0}})
    assert finding.verdict == "unsupported"


def test_a_model_without_qubits_has_no_entropy_figure():
    assert [figure.name for figure in finding_for(parabola).exhibits.figures] == ["peak_utility"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": [0, 1]}, "axis: 'coupling' must be swept over at least 3"),
        ({"claim": {"axis": "couplings"}}, "axis: .*did you mean 'coupling'"),
        ({"metric": "rmse"}, "kind: interior_optimum needs classes"),
        ({"claim": {"weights": dict.fromkeys(["silhouette", "margin", "error"], 0)}}, "weights"),
    ],
)
def test_what_cannot_be_tested_is_refused(options, message):
    with pytest.raises(ValueError, match=f"claims.peak.{message}"):
        accuracies_only(**options)
