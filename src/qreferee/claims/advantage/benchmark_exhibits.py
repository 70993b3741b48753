"""The tables and figures of a forecasting benchmark."""

import numpy as np

from qreferee.claims.claim import slice_label
from qreferee.claims.evidence import Evidence
from qreferee.claims.exhibit_parts import (
    Row,
    error_columns,
    gap_cells,
    gap_columns,
    integers,
    median_series,
    signed,
    texts,
)
from qreferee.claims.naive import Duel
from qreferee.claims.pairing import Pairing, counterparts
from qreferee.evaluation.variant import Variant
from qreferee.findings import Column, Figure, Panel, Table
from qreferee.statistics.forecasts import diebold_mariano, model_confidence_set

_BLOCK_LENGTH = 20


def _members(pairing: Pairing) -> dict[str, Variant]:
    return {pairing.label_of(v): v for v in (pairing.variant, *pairing.rivals)}


def _scores(evidence: Evidence, pairing: Pairing) -> dict[str, np.ndarray]:
    return {
        name: evidence.cells_of(pairing.dataset, variant)["score"].to_numpy()
        for name, variant in _members(pairing).items()
    }


def medians(name: str, evidence: Evidence, pairings: list[Pairing]) -> Table:
    scores = [_scores(evidence, pairing) for pairing in pairings]
    arms = dict.fromkeys(arm for each in scores for arm in each)
    rows: list[Row] = [
        [slice_label(pairing.where)]
        + [float(np.median(each[arm])) if arm in each else None for arm in arms]
        for pairing, each in zip(pairings, scores, strict=True)
    ]
    experiment = evidence.experiment
    return Table(
        name=f"{name}_medians",
        caption=f"Median test {evidence.metric.label} over {len(experiment.seeds)} seeds. In every "
        f"test, errors under {experiment.error_floor:g} of the target's spread tie.",
        columns=[*texts("Series"), *error_columns(*arms)],
        rows=rows,
    )


def forecast_tests(
    name: str, evidence: Evidence, pairings: list[Pairing], alpha: float, level: float, draws: int
) -> Table:
    """Both tests see one seed at a time, so each is run on every seed and the results counted."""
    rows: list[Row] = []
    for pairing in pairings:
        dataset, members = pairing.dataset, _members(pairing)
        floor = evidence.error_floor(dataset)
        losses = {
            arm: np.maximum(evidence.outcomes(dataset, variant), floor**2)
            for arm, variant in members.items()
        }
        own = next(iter(losses.values()))
        block = min(_BLOCK_LENGTH, max(1, own.shape[1] // 4))
        kept = [
            model_confidence_set(
                dict(zip(losses, seed, strict=True)),
                level=level,
                block_length=block,
                resamples=draws,
            ).included
            for seed in zip(*losses.values(), strict=True)
        ]
        for arm, variant in members.items():
            widths = evidence.cells_of(dataset, variant)["width"]
            rows.append(
                [
                    slice_label(pairing.where),
                    arm,
                    int(widths.max()) if widths.notna().any() else None,
                    *([None] * 4 if losses[arm] is own else _tested(own, losses[arm], alpha)),
                    sum(arm in included for included in kept),
                ]
            )
    return Table(
        name=f"{name}_forecast_tests",
        caption=f"Customary tests, run on each of {len(evidence.experiment.seeds)} seeds. DM is "
        "the median Diebold–Mariano statistic (HAC), positive where the first arm beats this one, "
        f"and p its median p. Wins and losses count the first arm's seeds with p ≤ {alpha:g}, "
        f"unadjusted. The last column counts the seeds whose {1 - level:.0%} model confidence set "
        "keeps the arm. No verdict rests on this table.",
        columns=[
            *texts("Series", "Arm"),
            *integers("Features"),
            *signed("DM", digits=2),
            Column(heading="p", style="p"),
            *integers("Wins", "Losses", "In set"),
        ],
        rows=rows,
    )


def _tested(own: np.ndarray, rival: np.ndarray, alpha: float) -> Row:
    tests = [diebold_mariano(*seed) for seed in zip(own, rival, strict=True)]
    statistics, p_values = np.array([(test.statistic, test.p_value) for test in tests]).T
    clear = statistics[p_values <= alpha]
    return [
        float(np.median(statistics)),
        float(np.median(p_values)),
        int(np.sum(clear > 0)),
        int(np.sum(clear < 0)),
    ]


def errors(name: str, evidence: Evidence, pairings: list[Pairing]) -> Figure:
    def panel(pairing: Pairing) -> Panel:
        scores = _scores(evidence, pairing)
        series = median_series("", list(scores), list(scores.values()))
        return Panel(title=slice_label(pairing.where), series=[series])

    return Figure(
        name=f"{name}_errors",
        caption="Each arm's test error: the median over seeds, with its quartiles.",
        kind="intervals",
        y_label=evidence.metric.label,
        log_y=True,
        panels=[panel(pairing) for pairing in pairings],
    )


def duels(
    evidence: Evidence, pairings: list[Pairing], naive: dict[str, str]
) -> dict[str, list[Duel]]:
    """By the label of each slice in which a naive twin ran."""
    found: dict[str, list[Duel]] = {}
    for pairing in pairings:
        for rival in (rival for rival in pairing.rivals if rival.arm in naive):
            for twin in counterparts(evidence.experiment, pairing.dataset, rival, naive[rival.arm]):
                further = twin.where.keys() - rival.where.keys()
                label = twin.name if further else pairing.label_of(rival)
                duel = Duel.of(evidence, pairing, label, rival, twin)
                found.setdefault(slice_label(pairing.where), []).append(duel)
    return found


def parity_table(name: str, evidence: Evidence, found: dict[str, list[Duel]]) -> Table:
    rows: list[Row] = [
        [label, d.rival, *gap_cells(d.naive), *gap_cells(d.parity), *gap_cells(d.shrinkage)]
        for label, group in found.items()
        for d in group
    ]
    return Table(
        name=f"{name}_naive_and_parity",
        caption=f"The {evidence.metric.gap_label} to each rival's naive twin, and to the rival "
        "under parity. Shrinkage is the part of the naive gap that parity takes away.",
        columns=[
            *texts("Series", "Rival"),
            *(column for each in ("Naive", "Parity", "Shrinkage") for column in gap_columns(each)),
        ],
        rows=rows,
    )
