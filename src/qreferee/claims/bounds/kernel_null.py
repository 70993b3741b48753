"""The claim that a classical emulator's predictions provably stay close to an arm's."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from qreferee.claims.bounds.ridge_bound import check_ridge_features
from qreferee.claims.claim import Contrast, Probe, by_dataset, ruled_slice
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.folds import Merge
from qreferee.claims.pairing import ArmClaim
from qreferee.claims.replay import rough_rows
from qreferee.claims.slicing import briefly_labelled, distinguishing
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Finding, Slice
from qreferee.models.abilities import Emulated
from qreferee.models.contract import Model
from qreferee.statistics.verdicts import bound_ruling

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_EMULATORS = {
    "exact": "the exact product-state emulator",
    "fitted": "a fitted Nyström emulator",
    "spins": "classical spins",
    "mean_field": "its mean field",
    "gates_removed": "its twin without gates on several qubits",
}
# An exact emulator's bound is 0. As computed, it is rounding error times λ^−1.5, which can exceed
# the whole range. So the gap must also stay within this share of the range.
_EXACT_WITHIN = 1e-6


class KernelNull(ArmClaim):
    emulator: Literal["exact", "fitted", "spins", "mean_field", "gates_removed"] = Field(
        "exact", description="What stands in for the arm. `exact` says that it is a product state."
    )
    landmarks: int = Field(
        300, ge=1, le=5000, description="The size of a fitted emulator's Nyström basis."
    )

    runs_on = "tables"
    combination = "every"
    per_row = ("observed", "bound")
    over_folds: ClassVar[dict[str, Merge]] = {"epsilon_k": max, "range": min}

    def statement(self, evidence: "Evidence") -> str:
        emulator = _EMULATORS[self.emulator]
        return f"the kernel bound certifies {emulator} as a stand-in for {self.arm}"

    def is_self_check(self, evidence: "Evidence") -> bool:
        """An arm that is a product state by its parameters can only fail by a fault in the code."""
        models = (variant.typical_model for _, variant in self.subjects(evidence.experiment))
        products = all(isinstance(model, Emulated) and model.is_product for model in models)
        return self.emulator == "exact" and products

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        for _, variant in self.subjects(experiment):
            check_ridge_features(self.kind, variant)
            for setting in variant.extreme_settings() * (self.emulator != "fitted"):
                self._check_emulator(variant.name, variant.configured(setting))

    def _check_emulator(self, name: str, model: Model) -> None:
        if not isinstance(model, Emulated):
            raise ValueError(
                f"emulator: {self.emulator} needs an arm with `model: ising` or a gate circuit. "
                "For any other model, use fitted."
            )
        if self.emulator == "gates_removed" and self.emulator not in model.emulators():
            raise ValueError(
                f"emulator: '{name}' has no gates to remove. Use mean_field or fitted."
            )
        if self.emulator == "exact" and (
            model.is_product is False or model.model_dump().get("shots")
        ):
            raise ValueError(
                f"emulator: exact needs coupling 0 and no shots, unlike '{name}'. "
                "Use mean_field or fitted."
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
        from qreferee.claims.bounds.emulators import audit_cell, feature_pair

        yield audit_cell(tuned, *feature_pair(tuned, **settings))

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        slices, rows, cases, failures = [], [], [], set()
        for dataset, variant in self.subjects(evidence.experiment):
            cells = evidence.probed(name, dataset, variant)
            observed, bound, emulated = (
                np.stack(cells[key].to_list()) for key in (*self.per_row, "outcomes")
            )
            limit = cells[["range"]].to_numpy()
            if self.emulator == "exact":
                bound = np.minimum(bound, _EXACT_WITHIN * limit)
            cases.append(np.broadcast_arrays(observed, bound, limit))
            failures.update(failed := evidence.failed_audits(dataset, [variant]))
            ruling = bound_ruling(observed, bound, value_range=limit, failed_audits=failed)
            slices.append(ruled_slice({"dataset": dataset, **variant.where}, ruling))
            ratios = observed[bound > 0] / bound[bound > 0]
            pair = [evidence.outcomes(dataset, variant), emulated]
            rows.append(
                {
                    "ε_K": cells["epsilon_k"].max(),
                    "Predictor gap": observed.max(),
                    "Bound": bound.max(),
                    "Ratio": max(ratios, default=None),
                    "Share vacuous": np.mean(bound >= limit),
                    "Score gap": evidence.contrast(dataset, [1, -1], pair, of=[variant]),
                    "Vacuous above": limit.min(),
                }
            )
        # One failure anywhere refutes a bound, so the verdict is on all cases at once.
        observed, bound, limit = (np.hstack(part) for part in zip(*cases, strict=True))
        ruling = bound_ruling(observed, bound, value_range=limit, failed_audits=sorted(failures))
        slices, quantity = briefly_labelled(slices), evidence.metric.gap_label
        exhibits = self._exhibits(name, quantity, slices, rows)
        finding = self.finding(name, self.statement(evidence), "", slices, exhibits, ruling)
        gaps = [row["Score gap"].estimate for row in rows]
        finding.remarks = [
            f"The two predictions for a test row differ by at most {observed.max():.2g}. Over the "
            f"slices, the {quantity} of {self.arm} to the emulator lies between "
            f"{min(gaps):+z.3f} and {max(gaps):+z.3f}."
        ]
        return finding

    def _exhibits(self, name: str, quantity: str, slices: list[Slice], rows: list[Row]) -> Exhibits:
        emulator, exact = _EMULATORS[self.emulator], self.emulator == "exact"
        capped = (
            " In exact arithmetic this bound is 0. As computed it magnifies rounding error, so it "
            "is capped at a millionth of the targets' range, which only makes the test stricter."
        )
        _, *varied = distinguishing([piece.where for piece in slices])[0]
        places = [", ".join(str(s.where[axis]) for axis in varied) or self.arm for s in slices]
        rows = [
            {"Slice": piece.label, "on": piece.where["dataset"], "at": place} | row
            for piece, place, row in zip(slices, places, rows, strict=True)
        ]
        return gathered(
            table(
                f"{name}_audit",
                f"The kernel audit of {self.arm} against {emulator}. ε_K, the predictor gap and "
                f"its bound{', and the ratio of gap to bound,' * (not exact)} are each the largest "
                f"over seeds and test rows. The score gap is the arm's {quantity} to the "
                f"emulator.{capped * exact}",
                rows,
                {"Share vacuous": ".2f"},
                floats=".1e",
                # An exact emulator's ratio would be that of two rounding errors.
                omit=["on", "at", "Vacuous above", *["Ratio"] * exact],
            ),
            figure(
                f"{name}_bound",
                f"How far the predictions of {self.arm} lie from those of {emulator}, and how far "
                "the kernel bound allows: each the largest over seeds and test rows.",
                rows,
                "lines",
                "at",
                ["Bound", "Predictor gap", "Vacuous above"],
                panel="on",
                x_label=", ".join(varied),
                y_label="distance between predictions",
                log_y=True,
            ),
            numbers={
                "largest gap": float(max(row["Predictor gap"] for row in rows)),
                "vacuous share": float(np.mean([row["Share vacuous"] for row in rows])),
            },
        )
