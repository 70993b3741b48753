"""Boundary traps: how many failures meet each condition, and what their replays did."""

from qreferee.claims.boltzmann.comparison import WORDS, Cell
from qreferee.claims.boltzmann.evidence import Evidence, rows_of
from qreferee.claims.boltzmann.tabulate import arm_columns
from qreferee.claims.exhibits import gathered, table
from qreferee.findings import Exhibits

CONDITIONS = {
    "trap_high_energy": "Gap",
    "trap_excited": "Wrong",
    "trap_concentrated": "Peak",
    "trap_ground_rare": "Rare",
    "trap_ill_conditioned": "Fisher",
    "trap_flat": "Flat",
}


def _replayed_cell(evidence: Evidence) -> Cell:
    replay = evidence.design.training.replay
    return Cell("adam", replay.initialization, replay.graph)


def eligible_traps(evidence: Evidence) -> int:
    return int(rows_of(evidence.trajectories, _replayed_cell(evidence))["boundary_trap"].sum())


def trap_exhibits(evidence: Evidence) -> Exhibits:
    eligible, training = eligible_traps(evidence), evidence.design.training
    trap, counts, conditions = training.trap, [], []
    for cell, runs in evidence.cells.items():
        failed, applies = runs[~runs["success"]], runs["trap_applicable"].all()
        traps = runs["boundary_trap"].sum() if applies else "not applicable"
        counts.append(arm_columns(cell) | {"Failures": len(failed), "Traps": traps})
        if applies:
            met = {heading: failed[key].sum() for key, heading in CONDITIONS.items()}
            conditions.append(arm_columns(cell) | met)
    replays = [
        {"Replay": WORDS[str(method)], "Traps": len(runs), "Escapes": runs["success"].sum()}
        | {"Mean step of escape": runs["first_success_step"].mean()}
        for method, runs in evidence.replays.groupby("method", sort=False)
    ]
    return gathered(
        table(
            "traps",
            "Failures that end in a boundary trap, which is defined for Adam alone. Traps "
            f"eligible for replay ({', '.join(_replayed_cell(evidence).words)}): {eligible}.",
            counts,
        ),
        table(
            "trap_conditions",
            "Failures whose last state meets each condition; a trap meets all six. Gap: the "
            f"energy is over {trap.min_gap:g} above the ground state's. Wrong: the most probable "
            f"state is excited. Peak: it has probability {trap.min_dominant_probability:g} or "
            f"more. Rare: the ground state has {trap.max_pstar:g} or less. Fisher: the condition "
            f"number is {trap.min_fisher_condition:,.0f} or more. Flat: the gradient is at most "
            f"{trap.max_gradient_ratio:g} of the first.",
            conditions,
        ),
        table(
            "replays",
            "Replays from each eligible trap's last parameters, for up to "
            f"{training.replay.max_states:,} states.",
            replays,
            floats=".1f",
        ),
        numbers={"eligible traps": eligible},
    )
