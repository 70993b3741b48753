"""The claim across data sets, in worlds where it holds and where it does not."""

import numpy as np
import pytest
from support.projects import TINY
from support.worlds import findings, world

CLAIM = {"kind": "pooled", "arm": "ising", "against": ["rff"]}


def pooled(leads, rows=150, **claim):
    """The evidence of an arm that leads by these gaps, one on each data set."""
    return world(
        lambda dataset, variant: 0.7 + leads[int(dataset[3:])] * (variant.arm == "ising"),
        rows=rows,
        datasets={f"set{i}": TINY["datasets"]["digits"] for i in range(len(leads))},
        claims={"overall": CLAIM | claim, "each": CLAIM | {"kind": "superiority"}},
    )


def test_many_small_sets_decide_what_none_can_alone():
    found = findings(pooled([0.04] * 12))
    assert (found["overall"].verdict, found["each"].verdict) == ("supported", "inconclusive")
    (piece,) = found["overall"].slices
    assert piece.estimate == pytest.approx(np.mean([s.estimate for s in found["each"].slices]))


def test_no_gap_is_unsupported():
    assert findings(pooled([0] * 8, rows=2000))["overall"].verdict == "unsupported"


def test_one_lucky_set_is_no_general_gain_and_the_spread_shows_it():
    leads = [0.25, 0, 0, 0]
    finding = findings(pooled(leads, rows=3000))["overall"]
    assert finding.verdict == "inconclusive" and "data sets instead of 4" in finding.sentence
    spread = finding.exhibits.tables[0]
    column = [column.heading for column in spread.columns].index("Spread")
    assert spread.rows[0][column] == pytest.approx(np.std(leads, ddof=1), abs=0.01)
    assert "of 4 data sets" in finding.remarks[0]


def test_one_data_set_is_refused():
    with pytest.raises(ValueError, match="two or more data sets"):
        pooled([0.1, 0.1], only={"dataset": ["set0"]})
