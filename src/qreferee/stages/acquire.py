"""Run tuned photonic cells on platforms, and score device, simulation and control alike."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from qreferee.evaluation.batch import Tuned
from qreferee.evaluation.series_cell import SeriesCell
from qreferee.hardware import agreement
from qreferee.hardware.acquisition import Measurement, acquired, measurement
from qreferee.hardware.journal import Journal
from qreferee.hardware.order import Order
from qreferee.hardware.request import Request, Trajectory
from qreferee.hardware.stitching import leaky_states
from qreferee.models.series_maps import windows
from qreferee.simulators.photonic.member import simulate_phases
from qreferee.stages.scoring import job_batch
from qreferee.store.context import Context

_BY_TEST_ROW = ("simulation", "control", "device", "ideal")
_TOTALS = ("steps", "events", "kept", "constant_distance", "distances")


class _Drive:
    """A tuned cell with its phases fixed in advance, since a closed loop needs a job per step."""

    def __init__(self, tuned: Tuned, driving: str, order: Order) -> None:
        self.cell, self.setting, self.driving = tuned.cell, tuned.setting, driving
        inputs, reservoir = self.cell.inputs(self.setting), self.cell.transformer(self.setting)
        # The arm's own shot noise serves its tuning alone.
        feedback = 0.0 if driving == "open_loop" else reservoir.feedback
        reservoir.set_params(feedback=feedback, coincidences=None).fit(inputs)
        self.leak = reservoir.leak
        self.first = order.first_step(int(np.argmax(self.cell.rows.part == "train")))
        self.trajectories = [
            Trajectory.as_sent(member.interferometers, member.n_photons, trace.phases[self.first :])
            for member, trace in zip(reservoir.members_, reservoir.trace(inputs), strict=True)
        ]
        self.requests = {
            platform: [Request(platform, t, order.samples, order.shots) for t in self.trajectories]
            for platform in order.platforms
        }

    def features(self, members: list[np.ndarray]) -> np.ndarray:
        """From each member's counts or probabilities, all with the same start and leak."""
        padded = (np.pad(weights, [(self.first, 0), (0, 0)]) for weights in members)
        states = np.hstack([leaky_states(weights, self.leak) for weights in padded])
        return self.cell.extended(states, self.setting)

    def control(self) -> np.ndarray:
        """Every input that reaches the circuit or the readout, with no optics."""
        if not isinstance(self.cell, SeriesCell):
            return self.cell.rows.z
        memory = self.cell.memory(self.setting)
        return windows(self.cell.rows.z, max(memory.block, memory.window))

    def outcomes(self, features: np.ndarray) -> np.ndarray:
        """On test rows, of a readout whose penalty these features chose on validation rows."""
        penalty = self.cell.validate_features(features).penalty
        assert penalty is not None
        return self.cell.test_outcomes(features, penalty)

    def median(self, draws: list[np.ndarray]) -> np.ndarray:
        """The outcomes with the median score. A mean would follow the rare readout that fails."""
        rows = self.cell.rows
        scores = self.cell.metric.score(np.array(draws), rows.target[rows.test])
        return draws[np.argsort(scores, kind="stable")[len(draws) // 2]]


def _summed(distances: Iterator[agreement.Distance]) -> list[float]:
    return np.sum([[*asdict(distance).values()] for distance in distances], axis=0).tolist()


def _rows(drive: _Drive, measured: dict[str, list[Measurement]]) -> Iterator[dict[str, Any]]:
    """One for each platform. A distance is a list of the fields of `agreement.Distance`."""
    exact = [
        simulate_phases(t.interferometers, t.phases, t.n_photons).probabilities
        for t in drive.trajectories
    ]
    shared = {
        "dataset": drive.cell.dataset,
        "variant": drive.cell.variant.name,
        "seed": drive.cell.seed,
        "driving": drive.driving,
        "simulation": drive.outcomes(drive.features(exact)),
        "control": drive.outcomes(drive.control()),
    }
    kept = {platform: [member.kept for member in found] for platform, found in measured.items()}
    for index, (platform, counts) in enumerate(kept.items()):
        rng = np.random.default_rng([drive.cell.model_seed, drive.cell.fold])
        pairs = [*zip(counts, exact, strict=True)]
        ideal_outcomes = []
        for _ in range(agreement.REPEATS):
            ideal = [agreement.ideal_counts(*pair, rng) for pair in pairs]
            ideal_outcomes.append(drive.outcomes(drive.features(ideal)))
        apart = (
            _summed(
                agreement.distance_between(a, b, rng) for a, b in zip(other, counts, strict=True)
            )
            for other in list(kept.values())[:index]
        )
        yield shared | {
            "platform": platform,
            "addresses": set().union(*(member.addresses for member in measured[platform])),
            "device": drive.outcomes(drive.features(counts)),
            "ideal": drive.median(ideal_outcomes),
            "steps": sum(map(len, counts)),
            "events": sum(member.events for member in measured[platform]),
            "kept": sum(int(member.sum()) for member in counts),
            "correlations": np.hstack([*map(agreement.correlations, counts, exact)]),
            "ideal_correlations": np.hstack([*map(agreement.correlations, ideal, exact)]),
            "constant_distance": sum(map(agreement.constant_distance, counts, exact)),
            # From the exact distribution, and then from each platform listed before this one.
            "distances": np.hstack(
                [_summed(agreement.distance_from_exact(*pair, rng) for pair in pairs), *apart]
            ),
        }


def _over_folds(drives: list[_Drive], folds: tuple[dict[str, Any], ...]) -> dict[str, Any]:
    """A platform's row for one seed, from its row for each fold."""

    def column(key: str) -> list[Any]:
        return [fold[key] for fold in folds]

    order = np.argsort(np.concatenate([drive.cell.rows.places for drive in drives]))
    return (
        folds[0]
        | {key: np.concatenate(column(key))[order] for key in _BY_TEST_ROW}
        | {key: np.sum(column(key), axis=0) for key in _TOTALS}
        | {key: np.hstack(column(key)) for key in ("correlations", "ideal_correlations")}
        | {"addresses": " ".join(sorted(set().union(*column("addresses"))))}
    )


def _measured(journal: Journal, drive: _Drive) -> dict[str, list[Measurement]]:
    return {
        platform: [measurement(journal, request) for request in members]
        for platform, members in drive.requests.items()
    }


def acquire(context: Context) -> None:
    order = Order(**context.parameters["settings"])
    by_fold: dict[tuple[str, str], list[_Drive]] = {}
    for tuned in job_batch(context).tuned(context.read("ledger"), context.parameters["cells"]):
        for driving in order.driving:
            by_fold.setdefault((tuned.cell.name, driving), []).append(_Drive(tuned, driving, order))
    every_drive = chain.from_iterable(by_fold.values())
    requests = [r for drive in every_drive for members in drive.requests.values() for r in members]
    rows: list[dict[str, Any]] = []
    with acquired(context.study, order, requests) as journal:
        for drives in by_fold.values():
            found = (_rows(drive, _measured(journal, drive)) for drive in drives)
            rows += [_over_folds(drives, folds) for folds in zip(*found, strict=True)]
    context.write("acquire", pa.Table.from_pylist(rows))
