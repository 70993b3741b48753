"""How the results move under other choices than the protocol's. None of this is a verdict."""

import pandas as pd

from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.boltzmann.success_gain import QUANTITY
from qreferee.claims.boltzmann.tabulate import arm_columns, gain_numbers
from qreferee.claims.boltzmann.traps import CONDITIONS
from qreferee.claims.claim import listed
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.findings import Exhibits, Table
from qreferee.statistics.clusters import ClusterEffect

_MARK = "Exploratory, and no verdict"

Variations = dict[str, dict[str, ClusterEffect]]


def _found_ground_state(evidence: Evidence, runs: pd.DataFrame) -> pd.Series:
    """Success implies this, but a trajectory that is still converging can have it and fail."""
    return runs["final_pstar"] >= 1 - evidence.design.training.success_gap


def vary(evidence: Evidence) -> Variations:
    """Each claim's effect, by what was varied."""
    runs, floor = evidence.trajectories, 1 - evidence.design.training.success_gap
    found = runs.assign(success=_found_ground_state(evidence, runs))
    varied = {f"success as {floor:g} on the ground state": evidence.claim_effects(found)}
    if evidence.longer is not None:
        varied[f"a budget of {evidence.design.longer_budget} states"] = evidence.claim_effects(
            evidence.longer
        )
    varied["seeds resampled too"] = evidence.claim_effects(runs, resample_seeds=True)
    return varied


def fragilities(evidence: Evidence, varied: Variations) -> list[str]:
    """A sentence for each supported claim whose interval reaches zero under some variation."""
    sentences = []
    for name, claim in evidence.claims.items():
        lost = [label for label, effects in varied.items() if effects[name].ci_low <= 0]
        if lost and claim.ruling(name, evidence).verdict == "supported":
            changes = ", or with ".join(lost)
            sentences.append(f"{_MARK}: the interval of {name} reaches zero with {changes}.")
    return sentences


def robustness_exhibits(evidence: Evidence, varied: Variations) -> Exhibits:
    shown = {"as in the protocol": evidence.effects} | varied
    rows = [
        {"Claim": name, "Variation": label, "Gain": effects[name]}
        for name in evidence.claims
        for label, effects in shown.items()
    ]
    levels = listed(
        [*dict.fromkeys(f"{100 * (1 - c.alpha):.3g}%" for c in evidence.claims.values())]
    )
    caption = f"{_MARK}: each claim's gain and raw {levels} interval with one choice changed."
    named = {f"exploratory {n} {label}": e for label in varied for n, e in varied[label].items()}
    return gathered(
        table("exploratory_effects", caption, rows, interval="Interval"),
        _endings(evidence),
        figure(
            "exploratory_effects",
            caption,
            [row | {"Claim": f"{row['Claim']} (exploratory)"} for row in rows],
            "intervals",
            "Variation",
            "Gain",
            panel="Claim",
            guides={"no gain": 0},
            y_label=QUANTITY,
        ),
        numbers=gain_numbers(named),
    )


def _endings(evidence: Evidence) -> Table:
    others = [key for key in CONDITIONS if key != "trap_ill_conditioned"]
    rows: list[Row] = []
    for cell, runs in evidence.cells.items():
        failed = runs[~runs["success"]]
        worst = failed.nlargest(1, "final_fisher_condition")
        rows.append(
            {
                **arm_columns(cell),
                "Found": _found_ground_state(evidence, runs).sum(),
                "Stuck": (failed["trap_excited"] & failed["trap_concentrated"]).sum(),
                "Near trap": failed[others].all(axis=1).sum(),
                "Condition": max(worst["final_fisher_condition"], default=None),
                "Rank": max(worst["final_fisher_rank"], default=None),
            }
        )
    training = evidence.design.training
    caption = (
        f"{_MARK}: where trajectories end. Found: runs with {1 - training.success_gap:g} or more "
        f"on the ground state. Stuck: failures with {training.trap.min_dominant_probability:g} or "
        "more on an excited state. Near trap: failures that meet every trap condition, leaving "
        "the Fisher matrix aside. Last come the failures' largest Fisher condition number and "
        "that matrix's rank."
    )
    return table("exploratory_endings", caption, rows, {"Condition": ".2e", "Rank": "integer"})
