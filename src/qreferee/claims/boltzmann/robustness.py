"""How the results move under other choices than the protocol's. None of this is a verdict."""

import pandas as pd

from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.boltzmann.success_gain import QUANTITY
from qreferee.claims.boltzmann.tabulate import (
    ARM_COLUMNS,
    GAIN,
    INTERVAL,
    arm_cells,
    gain_numbers,
    gain_series,
)
from qreferee.claims.boltzmann.traps import CONDITIONS
from qreferee.claims.claim import listed
from qreferee.claims.exhibit_parts import Row, gap_cells, integers, scientific, texts
from qreferee.findings import Exhibits, Figure, Panel, Table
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
    by_claim = {
        name: {label: effects[name] for label, effects in shown.items()} for name in evidence.claims
    }
    levels = listed(
        [*dict.fromkeys(f"{100 * (1 - c.alpha):.3g}%" for c in evidence.claims.values())]
    )
    caption = f"{_MARK}: each claim's gain and raw {levels} interval with one choice changed."
    table = Table(
        name="exploratory_effects",
        caption=caption,
        columns=[*texts("Claim", "Variation"), GAIN, INTERVAL],
        rows=[
            [name, label, *gap_cells(effect)]
            for name, effects in by_claim.items()
            for label, effect in effects.items()
        ],
    )
    figure = Figure(
        name=table.name,
        caption=caption,
        kind="intervals",
        y_label=QUANTITY,
        panels=[
            Panel(title=f"{name} (exploratory)", series=[gain_series(e)], guides={"no gain": 0})
            for name, e in by_claim.items()
        ],
    )
    named = {f"exploratory {n} {label}": e for label in varied for n, e in varied[label].items()}
    return Exhibits(
        tables=[table, _endings(evidence)], figures=[figure], numbers=gain_numbers(named)
    )


def _endings(evidence: Evidence) -> Table:
    others = [key for key in CONDITIONS if key != "trap_ill_conditioned"]
    rows: list[Row] = []
    for cell, runs in evidence.cells.items():
        failed = runs[~runs["success"]]
        worst = failed.nlargest(1, "final_fisher_condition")
        rows.append(
            [
                *arm_cells(cell),
                int(_found_ground_state(evidence, runs).sum()),
                int((failed["trap_excited"] & failed["trap_concentrated"]).sum()),
                int(failed[others].all(axis=1).sum()),
                *(worst["final_fisher_condition"].tolist() or [None]),
                *(worst["final_fisher_rank"].tolist() or [None]),
            ]
        )
    training = evidence.design.training
    return Table(
        name="exploratory_endings",
        caption=(
            f"{_MARK}: where trajectories end. Found: runs with {1 - training.success_gap:g} or "
            "more on the ground state. Stuck: failures with "
            f"{training.trap.min_dominant_probability:g} or more on an excited state. Near trap: "
            "failures that meet every trap condition, leaving the Fisher matrix aside. Last come "
            "the failures' largest Fisher condition number and that matrix's rank."
        ),
        columns=[
            *ARM_COLUMNS,
            *integers("Found", "Stuck", "Near trap"),
            *scientific("Condition", digits=2),
            *integers("Rank"),
        ],
        rows=rows,
    )
