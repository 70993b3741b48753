"""Boundary traps: how many failures meet each condition, and what their replays did."""

from qreferee.claims.boltzmann.comparison import WORDS, Cell
from qreferee.claims.boltzmann.evidence import Evidence, rows_of
from qreferee.claims.boltzmann.tabulate import ARM_COLUMNS, Row, counts, defined
from qreferee.findings import Column, Exhibits, Table

CONDITIONS = {
    "trap_high_energy": "Energy",
    "trap_excited": "Excited",
    "trap_concentrated": "Peak",
    "trap_ground_rare": "Ground",
    "trap_ill_conditioned": "Fisher",
    "trap_flat": "Flat",
}


def _replayed_cell(evidence: Evidence) -> Cell:
    replay = evidence.design.training.replay
    return Cell("adam", replay.initialization, replay.graph)


def eligible_traps(evidence: Evidence) -> int:
    return int(rows_of(evidence.trajectories, _replayed_cell(evidence))["boundary_trap"].sum())


def trap_exhibits(evidence: Evidence) -> Exhibits:
    rows: list[Row] = []
    for cell, runs in evidence.cells.items():
        failed = runs[~runs["success"]]
        met: Row = [*[None] * len(CONDITIONS), "not applicable"]
        if runs["trap_applicable"].all():
            met = [*(int(failed[key].sum()) for key in CONDITIONS)]
            met.append(int(runs["boundary_trap"].sum()))
        rows.append([*cell.words, len(failed), *met])
    trap, eligible = evidence.design.training.trap, eligible_traps(evidence)
    table = Table(
        name="traps",
        caption=(
            "Failures whose last state meets each condition of a boundary trap, which is defined "
            f"for Adam alone and needs all six. Energy: over {trap.min_gap:g} above the ground "
            "state. Excited: the most probable state is. Peak: it has probability "
            f"{trap.min_dominant_probability:g} or more. Ground: the ground state has "
            f"{trap.max_pstar:g} or less. Fisher: a condition number of "
            f"{trap.min_fisher_condition:,.0f} or more. Flat: a gradient at most "
            f"{trap.max_gradient_ratio:g} of the first. Traps eligible for replay "
            f"({', '.join(_replayed_cell(evidence).words)}): {eligible}."
        ),
        columns=[*ARM_COLUMNS, *counts("Failures", *CONDITIONS.values(), "Traps")],
        rows=rows,
    )
    replays = [_replay_table(evidence)] if eligible else []
    return Exhibits(tables=[table, *replays], numbers={"eligible traps": eligible})


def _replay_table(evidence: Evidence) -> Table:
    return Table(
        name="replays",
        caption=(
            "Replays from each eligible trap's last parameters, for up to "
            f"{evidence.design.training.replay.max_states:,} states."
        ),
        columns=[
            Column(heading="Replay"),
            *counts("Traps", "Escapes"),
            Column(heading="Mean step of escape", style="number", digits=1),
        ],
        rows=[
            [
                WORDS[str(method)],
                len(runs),
                int(runs["success"].sum()),
                defined(runs["first_success_step"].mean()),
            ]
            for method, runs in evidence.replays.groupby("method", sort=False)
        ],
    )
