"""Runs on a platform: device, simulation and control side by side, and how well they agree."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from qreferee.claims.claim import listed, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import Pairing
from qreferee.findings import Exhibits
from qreferee.statistics.gap import Gap

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence

_REHEARSAL = "Rehearsal: the counts were sampled from the simulator, and no platform was used."
_READOUTS = {
    "device": "Device",
    "ideal": "Ideal sampler",
    "simulation": "Simulation",
    "control": "Control",
}


@dataclass(frozen=True)
class DeviceRun:
    """One variant, driven one way on one platform. `rows` has a row per seed, in their order."""

    pairing: Pairing
    driving: str
    platform: str
    rows: "pd.DataFrame"

    @property
    def place(self) -> Row:
        setting = f"{slice_label(self.pairing.where)}, {self.driving.replace('_', ' ')}"
        return {"Setting": setting, "Platform": self.platform}

    @property
    def distances(self) -> list[list[float]]:
        """(steps, found, null, null variance): from exact, then from each earlier platform."""
        return self.stacked("distances").sum(axis=0).reshape(-1, 4).tolist()

    @property
    def missing(self) -> int:
        return int(self.rows["steps"].sum() - self.distances[0][0])

    def stacked(self, column: str) -> np.ndarray:
        return np.stack(self.rows[column].to_list())

    def gap(self, evidence: "Evidence", rival: np.ndarray) -> Gap:
        """In favour of the device, over a rival's outcomes."""
        pair = [self.stacked("device"), rival]
        return evidence.contrast(self.pairing.dataset, [1, -1], pair, of=self.pairing.members)


def _scores(evidence: "Evidence", run: DeviceRun) -> Row:
    metric, dataset = evidence.metric, run.pairing.dataset
    scored = evidence.scored[dataset]
    targets = [scored["target"][scored["seed"] == seed].to_numpy() for seed in run.rows["seed"]]
    scores = {
        heading: float(np.mean([*map(metric.score, run.stacked(readout), targets)]))
        for readout, heading in _READOUTS.items()
    }
    device, control = scores["Device"], scores["Control"]
    pair = [run.stacked("ideal"), run.stacked("device")]
    return {
        **scores,
        "Lift": (device / control) ** metric.sign if device and control else None,
        "Unexplained": evidence.contrast(dataset, [1, -1], pair, of=[run.pairing.variant]),
    }


def _against_null(heading: str, steps: float, found: float, null: float, variance: float) -> Row:
    """The mean distance, that from sampling alone, and the excess in standard deviations."""
    return {
        "TVD": found / steps if steps else None,
        heading: null / steps if steps else None,
        "z": (found - null) / variance**0.5 if variance else None,
    }


def _agreement(run: DeviceRun) -> Row:
    steps = run.distances[0][0]
    return {
        "r": np.median(run.stacked("correlations")) if steps else None,
        "r, ideal": np.median(run.stacked("ideal_correlations")) if steps else None,
        **_against_null("TVD, ideal", *run.distances[0]),
        "TVD, constant": run.rows["constant_distance"].sum() / steps if steps else None,
    }


def _counts(run: DeviceRun) -> Row:
    steps, events, kept = (int(run.rows[key].sum()) for key in ("steps", "events", "kept"))
    return {
        "Steps": steps,
        "Missing": run.missing,
        "Kept per step": round(kept / steps),
        "Share kept": kept / events if events else None,
    }


def _between_platforms(runs: list[DeviceRun]) -> list[Row]:
    rows = []
    for run in runs:
        alike = [other for other in runs if other.place["Setting"] == run.place["Setting"]]
        rows += [
            earlier.place | {"Against": run.platform} | _against_null("TVD, if alike", *distance)
            for earlier, distance in zip(alike, run.distances[1:], strict=False)
        ]
    return rows


def device_exhibits(
    name: str, evidence: "Evidence", runs: list[DeviceRun], rehearsal: bool
) -> Exhibits:
    metric, note = evidence.metric, f"{_REHEARSAL} " * rehearsal
    scores = [run.place | _scores(evidence, run) for run in runs]
    return gathered(
        table(
            f"{name}_scores",
            f"{note}Mean test {metric.label} of four readouts, fitted on the same rows. The ideal "
            "sampler is the median of repeated draws of as many counts as the device kept. The "
            "control is a linear readout of the inputs. A lift above 1 means that the device beats "
            "the control. Unexplained is the device error beyond shot noise, as a "
            f"{metric.gap_label} to the ideal sampler.",
            scores,
            {"Lift": ".2f"},
        ),
        table(
            f"{name}_agreement",
            f"{note}Raw counts against exact probabilities, before any leak. r is the median over "
            "patterns of the correlation over time, and TVD the mean total variation distance. An "
            "ideal sampler with the counts kept shows the best to expect. A constant device "
            "ignores its input, and has an r of 0. z is the TVD's excess over the ideal sampler's, "
            "in standard deviations.",
            [run.place | _agreement(run) for run in runs],
            {"r": ".3f", "r, ideal": ".3f", "z": "+.1f"},
            floats=".4f",
        ),
        table(
            f"{name}_platforms",
            f"{note}The mean total variation distance between two platforms that were sent the "
            "same phases, and what it would be if they were alike and kept the same numbers of "
            "counts. z is the excess in standard deviations: above about 3, the platforms differ.",
            _between_platforms(runs),
            {"z": "+.1f"},
            floats=".4f",
        ),
        table(
            f"{name}_counts",
            f"{note}Steps measured, over all seeds and circuits. Post-selection keeps the events "
            "in which each photon clicks in a mode of its own. A step that kept none is missing.",
            [run.place | _counts(run) for run in runs],
        ),
        figure(
            f"{name}_readouts",
            f"{note}Mean test {metric.label} of the device, an ideal sampler with as many counts, "
            "the exact simulation and the classical control.",
            scores,
            "bars",
            "Platform",
            [*_READOUTS.values()],
            panel="Setting",
            y_label=metric.label,
        ),
    )


def device_remarks(runs: list[DeviceRun], rehearsal: bool) -> list[str]:
    addresses = sorted(
        {a for run in runs for found in run.rows["addresses"] for a in found.split()}
    )
    remarks = [_REHEARSAL if rehearsal else f"The counts came from {listed(addresses)}."]
    if any(run.driving == "replay" for run in runs):
        remarks.append("In replay the feedback is simulated, so the device is not in the loop.")
    if missing := sum(run.missing for run in runs):
        remarks.append(
            f"{missing:,} of {sum(run.rows['steps'].sum() for run in runs):,} steps kept no counts "
            "and are missing. There the state stays as it was, and the row is still scored."
        )
    return remarks
