from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.shots import rows_of
from support.worlds import findings, world

from qreferee.evaluation.variant import cell_name


@pytest.fixture
def evidence():
    untimed = world(lambda *_: 0.7, rows=40, claims={"schema": {"kind": "schema_audit"}})
    timings = [
        {"what": cell_name(*cell), "stage": stage, "cpu_seconds": 0.1, "peak_mb": 200.0}
        for cell in untimed.results[["dataset", "seed", "variant"]].itertuples(index=False)
        for stage in ("tune", "readout")
    ]
    return replace(untimed, timings=pd.DataFrame(timings))


def test_full_records_pass_whatever_the_times_were(evidence):
    finding = findings(evidence)["schema"]
    assert finding.verdict == "supported"
    evidence.timings[["cpu_seconds", "peak_mb"]] *= 7
    assert findings(evidence)["schema"] == finding


@pytest.mark.parametrize(
    ("frame", "column", "field"),
    [
        ("ledger", "definition", "method"),
        ("ledger", "train_rows", "split"),
        ("ledger", "inputs_digest", "encoding"),
        ("results", "outcomes", "uncertainty"),
        ("timings", "cpu_seconds", "time"),
        ("timings", "peak_mb", "memory"),
    ],
)
def test_a_missing_field_fails(evidence, frame, column, field):
    stored = getattr(evidence, frame)
    stored[column] = stored[column].where(stored.index != 0)
    finding = findings(evidence)["schema"]
    assert finding.verdict == "unsupported"
    assert finding.sentence.endswith(f"on digits, 1 of 10 cells lack the {field} field.")
    assert rows_of(finding, "fields")[0][field.capitalize()] == 9


def test_outcomes_for_too_few_rows_fail(evidence):
    evidence.results.at[3, "outcomes"] = np.ones(39)
    assert "lack the uncertainty field" in findings(evidence)["schema"].sentence


def test_a_cell_that_never_ran_fails(evidence):
    evidence = replace(evidence, results=evidence.results.drop(index=0))
    assert "1 of 10 cells lack the method field" in findings(evidence)["schema"].sentence


def test_a_study_without_timings_fails(evidence):
    finding = findings(replace(evidence, timings=None))["schema"]
    assert "10 of 10 cells lack the time field" in finding.sentence


def test_an_unequal_budget_fails(evidence):
    evidence = replace(evidence, ledger=evidence.ledger.drop(index=1))
    finding = findings(evidence)["schema"]
    assert finding.verdict == "unsupported" and "'same trials' audit fails" in finding.sentence
