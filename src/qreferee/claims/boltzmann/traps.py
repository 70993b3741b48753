"""Boundary traps: how many failures meet each condition, and what their replays did."""

from qreferee.claims.boltzmann.comparison import WORDS, Cell
from qreferee.claims.boltzmann.evidence import Evidence, rows_of
from qreferee.claims.boltzmann.tabulate import ARM_COLUMNS, arm_cells, defined
from qreferee.claims.exhibit_parts import Row, decimals, integers, texts
from qreferee.findings import Exhibits, Table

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
    eligible = eligible_traps(evidence)
    table = Table(
        name="traps",
        caption=(
            "Failures that end in a boundary trap, which is defined for Adam alone. Traps "
            f"eligible for replay ({', '.join(_replayed_cell(evidence).words)}): {eligible}."
        ),
        columns=[*ARM_COLUMNS, *integers("Failures", "Traps")],
        rows=[
            [
                *arm_cells(cell),
                int((~runs["success"]).sum()),
                int(runs["boundary_trap"].sum())
                if runs["trap_applicable"].all()
                else "not applicable",
            ]
            for cell, runs in evidence.cells.items()
        ],
    )
    tables = [table, _condition_table(evidence), _replay_table(evidence)]
    return Exhibits(tables=[t for t in tables if t.rows], numbers={"eligible traps": eligible})


def _condition_table(evidence: Evidence) -> Table:
    trap = evidence.design.training.trap
    rows: list[Row] = [
        [*arm_cells(cell), *runs.loc[~runs["success"], list(CONDITIONS)].sum().tolist()]
        for cell, runs in evidence.cells.items()
        if runs["trap_applicable"].all()
    ]
    return Table(
        name="trap_conditions",
        caption=(
            "Failures whose last state meets each condition; a trap meets all six. Gap: the "
            f"energy is over {trap.min_gap:g} above the ground state's. Wrong: the most probable "
            f"state is excited. Peak: it has probability {trap.min_dominant_probability:g} or "
            f"more. Rare: the ground state has {trap.max_pstar:g} or less. Fisher: the condition "
            f"number is {trap.min_fisher_condition:,.0f} or more. Flat: the gradient is at most "
            f"{trap.max_gradient_ratio:g} of the first."
        ),
        columns=[*ARM_COLUMNS, *integers(*CONDITIONS.values())],
        rows=rows,
    )


def _replay_table(evidence: Evidence) -> Table:
    return Table(
        name="replays",
        caption=(
            "Replays from each eligible trap's last parameters, for up to "
            f"{evidence.design.training.replay.max_states:,} states."
        ),
        columns=[
            *texts("Replay"),
            *integers("Traps", "Escapes"),
            *decimals("Mean step of escape", digits=1),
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
