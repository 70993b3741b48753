"""Device, simulation and classical control side by side, and how well the platforms agree."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.claims.claim import listed, slice_label
from qreferee.claims.exhibit_parts import decimals, gap_columns, integers, signed, texts
from qreferee.findings import Exhibits, Figure, Panel, Series, Table

if TYPE_CHECKING:
    from qreferee.claims.devices.device import DeviceRun
    from qreferee.claims.evidence import Evidence

_REHEARSAL = "Rehearsal: the counts were sampled from the simulator, and no platform was used."
_READOUTS = {
    "device": "Device",
    "ideal": "Ideal sampler",
    "simulation": "Simulation",
    "control": "Control",
}
_RUN = texts("Setting", "Platform")


def _label(run: "DeviceRun") -> str:
    return f"{slice_label(run.pairing.where)}, {run.driving.replace('_', ' ')}"


def _distances(run: "DeviceRun") -> np.ndarray:
    """Rows of (steps, found, null, null variance): from exact, then from each earlier platform."""
    return run.stacked("distances").sum(axis=0).reshape(-1, 4)


def _against_null(steps: float, found: float, null: float, variance: float) -> list[float | None]:
    """The mean distance, that from sampling alone, and the excess in standard deviations."""
    if not steps:
        return [None] * 3
    return [found / steps, null / steps, (found - null) / variance**0.5 if variance else None]


def _missing(run: "DeviceRun") -> int:
    return int(run.rows["steps"].sum() - _distances(run)[0, 0])


def _scores(evidence: "Evidence", run: "DeviceRun") -> dict[str, float]:
    rows = evidence.scored[run.pairing.dataset]
    targets = [rows["target"][rows["seed"] == seed].to_numpy() for seed in run.rows["seed"]]
    return {
        readout: float(np.mean([*map(evidence.metric.score, run.stacked(readout), targets)]))
        for readout in _READOUTS
    }


def _score_table(name: str, evidence: "Evidence", runs: "list[DeviceRun]") -> Table:
    metric, rows = evidence.metric, list[list[Any]]()
    for run in runs:
        scores, gap = _scores(evidence, run), run.gap(evidence, run.stacked("ideal"))
        device, control = scores["device"], scores["control"]
        lift = (device / control) ** metric.sign if device and control else None
        unexplained = [-gap.estimate, [-gap.ci_high, -gap.ci_low]]
        rows.append([_label(run), run.platform, *scores.values(), lift, *unexplained])
    return Table(
        name=f"{name}_scores",
        caption=f"Mean test {metric.label} of four readouts, fitted on the same rows. The ideal "
        "sampler is the median of repeated draws of as many counts as the device kept. The control "
        "is a linear readout of the inputs. A lift above 1 means that the device beats the "
        "control. Unexplained is the device error beyond shot noise, as a "
        f"{metric.gap_label} to the ideal sampler.",
        columns=[
            *_RUN,
            *decimals(*_READOUTS.values()),
            *decimals("Lift", digits=2),
            *gap_columns("Unexplained"),
        ],
        rows=rows,
    )


def _count_table(name: str, runs: "list[DeviceRun]") -> Table:
    rows: list[list[Any]] = []
    for run in runs:
        steps, events, kept = (int(run.rows[key].sum()) for key in ("steps", "events", "kept"))
        share = kept / events if events else None
        rows.append([_label(run), run.platform, steps, _missing(run), round(kept / steps), share])
    return Table(
        name=f"{name}_counts",
        caption="Steps measured, over all seeds and circuits. Post-selection keeps the events in "
        "which each photon clicks in a mode of its own. A step that kept none is missing.",
        columns=[*_RUN, *integers("Steps", "Missing", "Kept per step"), *decimals("Share kept")],
        rows=rows,
    )


def _agreement_table(name: str, runs: "list[DeviceRun]") -> Table:
    rows: list[list[Any]] = []
    for run in runs:
        from_exact = _distances(run)[0].tolist()
        steps, (found, null, excess) = from_exact[0], _against_null(*from_exact)
        correlations = [
            float(np.median(run.stacked(column))) if steps else None
            for column in ("correlations", "ideal_correlations")
        ]
        constant = float(run.rows["constant_distance"].sum() / steps) if steps else None
        rows.append([_label(run), run.platform, *correlations, found, null, constant, excess])
    return Table(
        name=f"{name}_agreement",
        caption="Raw counts against exact probabilities, before any leak. r is the median over "
        "patterns of the correlation over time, and TVD the mean total variation distance. An "
        "ideal sampler with the counts kept shows the best to expect. A constant device ignores "
        "its input, and has an r of 0. z is the TVD's excess over the ideal sampler's, in "
        "standard deviations.",
        columns=[
            *_RUN,
            *decimals("r", "r, ideal"),
            *decimals("TVD", "TVD, ideal", "TVD, constant", digits=4),
            *signed("z", digits=1),
        ],
        rows=rows,
    )


def _platform_table(name: str, settings: "dict[str, list[DeviceRun]]") -> Table:
    rows: list[list[Any]] = [
        [label, earlier.platform, run.platform, *_against_null(*distance)]
        for label, runs in settings.items()
        for run in runs
        for earlier, distance in zip(runs, _distances(run)[1:].tolist(), strict=False)
    ]
    return Table(
        name=f"{name}_platforms",
        caption="The mean total variation distance between two platforms that were sent the same "
        "phases, and what it would be if they were alike and kept the same numbers of counts. z "
        "is the excess in standard deviations: above about 3, the platforms differ.",
        columns=[
            *_RUN,
            *texts("Against"),
            *decimals("TVD", "TVD, if alike", digits=4),
            *signed("z", digits=1),
        ],
        rows=rows,
    )


def _score_figure(
    name: str, evidence: "Evidence", settings: "dict[str, list[DeviceRun]]"
) -> Figure:
    def panel(label: str, runs: "list[DeviceRun]") -> Panel:
        scores = [_scores(evidence, run) for run in runs]
        platforms: list[float | str] = [run.platform for run in runs]
        series = [
            Series(label=heading, x=platforms, y=[found[readout] for found in scores])
            for readout, heading in _READOUTS.items()
        ]
        return Panel(title=label, series=series)

    return Figure(
        name=f"{name}_readouts",
        caption=f"Mean test {evidence.metric.label} of the device, an ideal sampler with as many "
        "counts, the exact simulation and the classical control.",
        kind="bars",
        y_label=evidence.metric.label,
        panels=[panel(label, runs) for label, runs in settings.items()],
    )


def device_exhibits(
    name: str, evidence: "Evidence", runs: "list[DeviceRun]", rehearsal: bool
) -> Exhibits:
    settings = {label: list(group) for label, group in groupby(runs, _label)}
    tables = [
        _score_table(name, evidence, runs),
        _agreement_table(name, runs),
        _platform_table(name, settings),
        _count_table(name, runs),
    ]
    figure = _score_figure(name, evidence, settings)
    exhibits: list[Table | Figure] = [*tables, figure]
    for exhibit in exhibits if rehearsal else ():
        exhibit.caption = f"{_REHEARSAL} {exhibit.caption}"
    return Exhibits(tables=[table for table in tables if table.rows], figures=[figure])


def device_remarks(runs: "list[DeviceRun]", rehearsal: bool) -> list[str]:
    addresses = sorted(
        {a for run in runs for found in run.rows["addresses"] for a in found.split()}
    )
    remarks = [_REHEARSAL if rehearsal else f"The counts came from {listed(addresses)}."]
    if any(run.driving == "replay" for run in runs):
        remarks.append("In replay the feedback is simulated, so the device is not in the loop.")
    if missing := sum(map(_missing, runs)):
        remarks.append(
            f"{missing:,} of {sum(run.rows['steps'].sum() for run in runs):,} steps kept no counts "
            "and are missing. There the state stays as it was, and the row is still scored."
        )
    return remarks
