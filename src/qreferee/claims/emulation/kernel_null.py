"""The claim that a classical emulator's predictions provably stay close to an arm's."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, by_dataset, ruled_slice, slice_label
from qreferee.claims.exhibit_parts import decimals, gap_cells, gap_columns, scientific, texts
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.replay import rough_rows
from qreferee.claims.slicing import briefly_labelled, telling
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Table, Value
from qreferee.statistics.gap import Gap
from qreferee.statistics.verdicts import bound_ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_EMULATORS = {
    "exact": "the exact product-state emulator",
    "fitted": "a fitted Nyström emulator",
    "spins": "classical spins",
}
# An exact emulator's bound is 0. As computed, it is rounding error times λ^−1.5, which can exceed
# the whole range. So the gap must also stay within this share of the range.
_EXACT_WITHIN = 1e-6


@dataclass(frozen=True)
class _Audited:
    """One slice. `observed` and `bound` are (seeds, test rows), and `value_range` is (seeds, 1)."""

    where: dict[str, Value]
    epsilon_k: float
    observed: np.ndarray
    bound: np.ndarray
    value_range: np.ndarray
    gap: Gap

    @property
    def ratio(self) -> float | None:
        """The largest share of its bound that any row's gap takes up."""
        positive = self.bound > 0
        return (
            float((self.observed[positive] / self.bound[positive]).max())
            if positive.any()
            else None
        )


class KernelNull(ArmClaim):
    emulator: Literal["exact", "fitted", "spins"] = Field(
        "exact", description="What stands in for the arm. `exact` needs coupling 0."
    )
    landmarks: int = Field(
        300, ge=1, le=5000, description="The size of a fitted emulator's Nyström basis."
    )

    needs = "tables"
    combination = "every"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        for _, variant in self.subjects(experiment):
            if not variant.has_shared_readout:
                raise ValueError(f"arm: '{self.arm}' has its own readout, and the bound is ridge's")
            if self.emulator != "fitted" and variant.model != "ising":
                raise ValueError(
                    f"emulator: {self.emulator} needs an arm with `model: ising`. "
                    "For any other model, use fitted."
                )
            product = variant.fixed.get("coupling") == 0 and not variant.fixed.get("shots", True)
            if self.emulator == "exact" and not product:
                raise ValueError(
                    f"emulator: exact needs coupling 0 and no shots, unlike '{variant.name}'. "
                    "Use spins or fitted."
                )

    def probes(self, experiment: Experiment) -> list[Probe]:
        settings = {"emulator": self.emulator, "landmarks": self.landmarks}
        seeds, probes = sorted(experiment.seeds), []
        for dataset, variants in by_dataset(self.subjects(experiment)).items():
            rows = rough_rows(experiment, dataset)
            seconds = len(seeds) * sum(self._seconds(variant, rows) for variant in variants)
            probes.append(Probe(dataset, seeds, [v.name for v in variants], seconds, settings))
        return probes

    def _seconds(self, variant: Variant, rows: int) -> float:
        simulating = variant.typical_model.seconds(
            variant.shape(variant.typical_setting(), rows, 16)
        )
        fitting = self.landmarks**2 * (self.emulator == "fitted")
        return 3 * simulating + rows * (2e-9 * variant.width**2 + 5e-10 * fitting)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        from qreferee.claims.emulation.emulators import audit_cell, feature_pair

        yield audit_cell(tuned, *feature_pair(tuned, **settings))

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        audited, slices, failures = [], [], set()
        for dataset, variant in self.subjects(evidence.experiment):
            cells = evidence.probed(name, dataset, variant)
            observed, bound, emulated = (
                np.stack(cells[column].to_list()) for column in ("observed", "bound", "outcomes")
            )
            where = {"dataset": dataset, **variant.where}
            gap = evidence.contrast(
                dataset, [1, -1], [evidence.outcomes(dataset, variant), emulated]
            )
            limit = cells[["range"]].to_numpy()
            if self.emulator == "exact":
                bound = np.minimum(bound, _EXACT_WITHIN * limit)
            audited.append(_Audited(where, cells["epsilon_k"].max(), observed, bound, limit, gap))
            failed = evidence.failed_audits(dataset, [variant])
            failures.update(failed)
            ruling = bound_ruling(observed, bound, value_range=limit, failed_audits=failed)
            slices.append(ruled_slice(where, ruling))
        vacuous = float(np.mean([np.mean(a.bound >= a.value_range) for a in audited]))
        largest = max(float(a.observed.max()) for a in audited)
        exhibits = Exhibits(
            tables=[self._table(name, audited, evidence.metric.gap_label)],
            figures=[self._figure(name, audited)],
            numbers={"largest gap": largest, "vacuous share": vacuous},
        )
        statement = (
            f"the kernel bound certifies {_EMULATORS[self.emulator]} as a stand-in for {self.arm}"
        )
        # One failure anywhere refutes a bound, so the verdict is on all cases at once.
        cases = (np.broadcast_arrays(a.observed, a.bound, a.value_range) for a in audited)
        observed, bound, limit = (np.hstack(part) for part in zip(*cases, strict=True))
        ruling = bound_ruling(observed, bound, value_range=limit, failed_audits=sorted(failures))
        finding = self.finding(name, statement, "", briefly_labelled(slices), exhibits, ruling)
        gaps = [a.gap.estimate for a in audited]
        finding.remarks = [
            f"The two predictions for a test row differ by at most {largest:.2g}. Over the "
            f"slices, the {evidence.metric.gap_label} of {self.arm} to the emulator lies between "
            f"{min(gaps):+z.3f} and {max(gaps):+z.3f}."
        ]
        return finding

    def _table(self, name: str, audited: list[_Audited], quantity: str) -> Table:
        # An exact emulator's ratio would be that of two rounding errors.
        has_ratio = self.emulator != "exact"
        capped = (
            " In exact arithmetic this bound is 0. As computed it magnifies rounding error, so it "
            "is capped at a millionth of the targets' range, which only makes the test stricter."
        )
        headings = ["ε_K", "Predictor gap", "Bound", *["Ratio"] * has_ratio]
        return Table(
            name=f"{name}_audit",
            caption=f"The kernel audit of {self.arm} against {_EMULATORS[self.emulator]}. ε_K, the "
            f"predictor gap and its bound{', and the ratio of gap to bound,' * has_ratio} are each "
            f"the largest over seeds and test rows. The score gap is the arm's {quantity} to the "
            f"emulator.{'' if has_ratio else capped}",
            columns=[
                *texts("Slice"),
                *scientific(*headings, digits=1),
                *decimals("Share vacuous", digits=2),
                *gap_columns("Score gap"),
            ],
            rows=[
                [
                    slice_label(where),
                    *map(float, (a.epsilon_k, a.observed.max(), a.bound.max())),
                    *[a.ratio] * has_ratio,
                    float(np.mean(a.bound >= a.value_range)),
                    *gap_cells(a.gap),
                ]
                for a, where in zip(audited, telling([a.where for a in audited]), strict=True)
            ],
        )

    def _figure(self, name: str, audited: list[_Audited]) -> Figure:
        _, *varied = telling([a.where for a in audited])[0]
        panels = []
        for dataset in dict.fromkeys(a.where["dataset"] for a in audited):
            own = [a for a in audited if a.where["dataset"] == dataset]
            x: list = [", ".join(str(a.where[axis]) for axis in varied) or self.arm for a in own]
            series = [
                Series(label="bound", x=x, y=[float(a.bound.max()) for a in own]),
                Series(label="predictor gap", x=x, y=[float(a.observed.max()) for a in own]),
            ]
            guides = {"vacuous above": float(own[0].value_range.min())}
            panels.append(Panel(title=str(dataset), series=series, guides=guides))
        return Figure(
            name=f"{name}_bound",
            caption=f"How far the predictions of {self.arm} lie from those of "
            f"{_EMULATORS[self.emulator]}, and how far the kernel bound allows: each the largest "
            "over seeds and test rows.",
            kind="lines",
            x_label=", ".join(varied),
            y_label="distance between predictions",
            log_y=True,
            panels=panels,
        )
