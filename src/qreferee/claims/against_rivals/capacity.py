"""The claim that an arm recalls more of a random input than its rivals, linearly and in all."""

from collections.abc import Iterator
from dataclasses import replace
from math import comb, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import Contrast, Probe, by_dataset, listed, probes_by_dataset
from qreferee.claims.exhibits import figure, gathered, table
from qreferee.claims.gaps import Gain
from qreferee.claims.pairing import PairedClaim
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding
from qreferee.statistics.comparison import contrast

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_WASHOUT = 200
_MOST_VALUES = 10_000_000
_MEASURES = {"memory": "linear memory", "processing": "information processing"}


class Capacity(Gain, PairedClaim):
    min_effect: float = Field(1.0, ge=0, description="The least gap that matters, in targets.")
    steps: int = Field(2000, ge=500, le=50_000, description="The length of the random input.")
    memory_lags: int = Field(30, ge=1, le=_WASHOUT, description="Lags that linear memory sums.")
    lags: int = Field(10, ge=1, le=_WASHOUT, description="Lags within the polynomial targets.")
    degree: int = Field(3, ge=1, le=10, description="Their highest total degree.")

    runs_on = "time series"
    compares_scores = False

    def quantity(self, evidence: "Evidence") -> str:
        return "gap in capacity"

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"{self.arm} has at least {self.min_effect:g} more capacity than "
            f"{listed(self.against)}, in linear memory and in information processing"
        )

    def _members(self, experiment: Experiment) -> list[tuple[str, Variant]]:
        return [(p.dataset, v) for p in self.pairings(experiment) for v in p.members]

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        targets = comb(self.lags + self.degree, self.degree) - 1
        if targets * self.steps > _MOST_VALUES:
            raise ValueError(
                f"lags: {targets:,} targets of {self.steps:,} steps are past the limit of "
                f"{_MOST_VALUES:,} values; lower lags, degree or steps"
            )
        for key, name in [("arm", self.arm), *(("against", rival) for rival in self.against)]:
            variant = experiment.all_variants[name][0]
            if variant.family != "features" or variant.declaration.reads != "inputs":
                raise ValueError(f"{key}: '{name}' is not a feature map of the inputs")

    def probes(self, experiment: Experiment) -> list[Probe]:
        settings = self.model_dump(include={"steps", "memory_lags", "lags", "degree"})
        return probes_by_dataset(self._members(experiment), experiment.seeds, 0.3, **settings)

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        yield _measured(tuned, **settings)

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        contrasts = []
        for pairing in self.pairings(evidence.experiment):
            own, *others = (evidence.probed(name, pairing.dataset, v) for v in pairing.members)
            failed = evidence.failed_audits(pairing.dataset, pairing.members)
            for column, measure in _MEASURES.items():
                gaps = {
                    rival.name: contrast(
                        own[[column]].to_numpy() - theirs[[column]].to_numpy(),
                        bounded=False,
                        independent=True,
                    )
                    for rival, theirs in zip(pairing.rivals, others, strict=True)
                }
                contrasts.append(Contrast.to_hardest(pairing.where | {"in": measure}, gaps, failed))
        return contrasts

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, rows, recall = finding.claim, [], []
        for dataset, variants in by_dataset(self._members(evidence.experiment)).items():
            for variant in variants:
                measured = evidence.probed(name, dataset, variant)
                width, memory, total, null = measured[["width", *_MEASURES, "null"]].mean()
                by_degree, by_lag = (
                    np.mean(measured[key].to_list(), axis=0) for key in ("by_degree", "by_lag")
                )
                place = {"Tuned on": dataset, "Arm": variant.name}
                rows.append(
                    place
                    | {"Features": round(width), "Memory": memory}
                    | {f"Degree {degree}": part for degree, part in enumerate(by_degree, 1)}
                    | {"IPC": total, "Per feature": total / width, "Null": null}
                )
                recall += [place | {"Lag": lag, "R²": fit} for lag, fit in enumerate(by_lag, 1)]
        finding.exhibits = gathered(
            table(
                f"{name}_capacities",
                "Capacities of the tuned arms, memory stage included: sums of R² on held-out rows "
                f"of a uniform random input, as means over seeds. Memory covers {self.memory_lags} "
                f"lags, and processing (IPC) the Legendre products in {self.lags}. A target counts "
                "only above the null, the best R² of any shuffled target.",
                rows,
                {"Per feature": ".3f", "Null": ".3f"},
                floats=".1f",
            ),
            figure(
                f"{name}_recall",
                "How well each arm recalls the input of so many steps before.",
                recall,
                "lines",
                "Lag",
                "R²",
                series="Arm",
                panel="Tuned on",
                y_label="held-out R²",
            ),
        )


def _measured(
    tuned: "Tuned", steps: int, memory_lags: int, lags: int, degree: int
) -> dict[str, Any]:
    """Drive the first input with uniform noise of unit variance, and hold any others at zero."""
    from qreferee.evaluation.capacity import capacities, lagged, legendre_products

    cell, setting = tuned.cell, tuned.setting
    rng = np.random.default_rng([cell.model_seed, steps])
    signal, z = rng.uniform(-1, 1, steps), np.zeros((steps, cell.rows.z.shape[1]))
    z[:, 0] = sqrt(3) * signal
    driven = replace(cell, rows=replace(cell.rows, z=z))
    with cell.naming_failures("a run on random input", setting):
        mapped = np.asarray(cell.transformer(setting).transform(driven.inputs(setting)))
        features = driven.extended(mapped, setting)
    groups = [lagged(signal, memory_lags)]
    groups += [legendre_products(signal, lags, each) for each in range(1, degree + 1)]
    found, null = capacities(features[_WASHOUT:], np.hstack(groups)[_WASHOUT:], rng)
    by_lag, *by_degree = np.split(found, np.cumsum([group.shape[1] for group in groups])[:-1])
    return {
        "width": features.shape[1],
        "memory": by_lag.sum(),
        "processing": sum(map(np.sum, by_degree)),
        "null": null,
        "by_lag": by_lag,
        "by_degree": [part.sum() for part in by_degree],
    }
