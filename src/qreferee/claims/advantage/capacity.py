"""The claim that an arm recalls more of a random input than its rivals, linearly and in all."""

from collections.abc import Iterator
from dataclasses import replace
from math import comb, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from qreferee.claims.claim import (
    Contrast,
    Probe,
    by_dataset,
    listed,
    probes_by_dataset,
)
from qreferee.claims.exhibit_parts import Row, decimals, integers, texts
from qreferee.claims.pairing import PairedClaim
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Table
from qreferee.statistics.comparison import contrast
from qreferee.statistics.gap import against_all

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

_WASHOUT = 200
_MOST_VALUES = 10_000_000
_MEASURES = {"memory": "linear memory", "processing": "information processing"}


class Capacity(PairedClaim):
    min_effect: float = Field(1.0, ge=0, description="The least gap that matters, in targets.")
    steps: int = Field(2000, ge=500, le=50_000, description="The length of the random input.")
    memory_lags: int = Field(30, ge=1, le=_WASHOUT, description="Lags that linear memory sums.")
    lags: int = Field(10, ge=1, le=_WASHOUT, description="Lags within the polynomial targets.")
    degree: int = Field(3, ge=1, le=10, description="Their highest total degree.")

    needs = "time series"

    def _members(self, experiment: Experiment) -> list[tuple[str, Variant]]:
        return [(p.dataset, v) for p in self.pairings(experiment) for v in (p.variant, *p.rivals)]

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
            if not variant.has_shared_readout or variant.declaration.reads != "inputs":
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
            members = [pairing.variant, *pairing.rivals]
            own, *others = (evidence.probed(name, pairing.dataset, v) for v in members)
            failed = evidence.failed_audits(pairing.dataset, members)
            for column, measure in _MEASURES.items():
                gaps = {
                    rival.name: contrast(
                        own[[column]].to_numpy() - theirs[[column]].to_numpy(),
                        bounded=False,
                        independent=True,
                    )
                    for rival, theirs in zip(pairing.rivals, others, strict=True)
                }
                hardest, gap = against_all(gaps)
                contrasts.append(Contrast(pairing.where | {"in": measure}, gap, hardest, failed))
        return contrasts

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        statement = (
            f"{self.arm} has at least {self.min_effect:g} more capacity than "
            f"{listed(self.against)}, in linear memory and in information processing"
        )
        slices = [self.signed_slice(each, self.min_effect) for each in contrasts]
        return self.finding(name, statement, "gap in capacity", slices, self._shown(name, evidence))

    def _shown(self, name: str, evidence: "Evidence") -> Exhibits:
        degrees = [f"Degree {degree}" for degree in range(1, self.degree + 1)]
        rows: list[Row] = []
        panels = []
        for dataset, variants in by_dataset(self._members(evidence.experiment)).items():
            panels.append(Panel(title=dataset, series=[]))
            for variant in variants:
                measured = evidence.probed(name, dataset, variant)
                width, memory, total, null = (
                    float(measured[column].mean()) for column in ("width", *_MEASURES, "null")
                )
                by_degree = np.mean(measured["by_degree"].to_list(), axis=0).tolist()
                sums = [memory, *by_degree, total]
                rows.append([dataset, variant.name, round(width), *sums, total / width, null])
                recall = np.mean(measured["by_lag"].to_list(), axis=0).tolist()
                lags: list[float | str] = [*range(1, self.memory_lags + 1)]
                panels[-1].series.append(Series(label=variant.name, x=lags, y=recall))
        table = Table(
            name=f"{name}_capacities",
            caption="Capacities of the tuned arms, memory stage included: sums of R² on held-out "
            f"rows of a uniform random input, as means over seeds. Memory covers "
            f"{self.memory_lags} lags, and processing (IPC) the Legendre products in {self.lags}. "
            "A target counts only above the null, the best R² of any shuffled target.",
            columns=[
                *texts("Tuned on", "Arm"),
                *integers("Features"),
                *decimals("Memory", *degrees, "IPC", digits=1),
                *decimals("Per feature", "Null"),
            ],
            rows=rows,
        )
        figure = Figure(
            name=f"{name}_recall",
            caption="How well each arm recalls the input of so many steps before.",
            kind="lines",
            x_label="lag",
            y_label="held-out R²",
            panels=panels,
        )
        return Exhibits(tables=[table], figures=[figure])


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
    with cell.blamed("a run on random input", setting):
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
