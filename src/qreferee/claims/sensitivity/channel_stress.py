"""The claim that a tuned Ising arm keeps its score under noise, once its readout is retrained."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import numpy as np
from pydantic import AfterValidator, Field

from qreferee.claims.claim import Contrast, Probe, by_dataset, listed, slice_label
from qreferee.claims.pairing import ONE_OR_MORE, PairedClaim, Pairing
from qreferee.claims.replay import replay, rough_rows
from qreferee.claims.sensitivity.channel_exhibits import Stressed, channel_table, shift_figure
from qreferee.evaluation.arm import distinct
from qreferee.evaluation.experiment import Experiment, Seeds
from qreferee.evaluation.variant import Variant
from qreferee.findings import Exhibits, Finding
from qreferee.models.ising import Ising
from qreferee.simulators.ising.counts import MAX_NOISY_QUBITS, layer_count

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

Channel = Literal["depolarising", "dephasing", "amplitude_damping"]
Strengths = Annotated[list[Annotated[float, Field(ge=0, le=1)]], AfterValidator(distinct)]


def _on_qubits(pairing: Pairing) -> list[Variant]:
    return [v for v in (pairing.variant, *pairing.rivals) if v.model == "ising"]


def _row_seconds(variant: Variant) -> float:
    model = cast(Ising, variant.typical_model)
    steps = model.steps * layer_count(variant.rank or 16, model.n_qubits)
    return 3e-6 + (1.5e-9 * steps * 4**model.n_qubits if model.coupling else 0)


class ChannelStress(PairedClaim):
    """`against` names the arms that are ranked with it. Those on qubits suffer the same noise."""

    channels: Annotated[list[Channel], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        ["depolarising", "dephasing", "amplitude_damping"], min_length=1
    )
    strengths: Strengths = Field(
        [0, 0.005, 0.01, 0.02], max_length=100, description="Per qubit and step."
    )
    seeds: Seeds | None = Field(None, min_length=2, description="Use these of the study's alone.")
    margin: float | None = Field(
        None, gt=0, description="Shifts within this do not matter: 0.015, or 0.05 in log error."
    )

    needs = "tables"
    combination = "unsigned"
    judges_equivalence = True

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if experiment.arms[self.arm].model != "ising":
            raise ValueError(f"arm: noise acts on `model: ising`, which '{self.arm}' is not")
        if not any(self.strengths):
            raise ValueError("strengths: needs a value above 0")
        if missing := sorted(set(self.seeds or []) - set(experiment.seeds)):
            raise ValueError(f"seeds: the study's seeds do not include {listed(missing)}")
        for variant in (v for pairing in self.pairings(experiment) for v in _on_qubits(pairing)):
            key = "arm" if variant.arm == self.arm else "against"
            models = [cast(Ising, variant.configured(s)) for s in variant.extreme_settings()]
            if any(model.noise for model in models):
                raise ValueError(f"{key}: '{variant.arm}' is noisy already. Remove its 'noise'.")
            if any(model.n_qubits > MAX_NOISY_QUBITS for model in models):
                raise ValueError(
                    f"{key}: noise is simulated on at most {MAX_NOISY_QUBITS} qubits, and "
                    f"'{variant.arm}' has more"
                )

    def probes(self, experiment: Experiment) -> list[Probe]:
        settings = {"channels": self.channels, "strengths": self.strengths}
        noisy = ((p.dataset, v) for p in self.pairings(experiment) for v in _on_qubits(p))
        probes = []
        for dataset, variants in by_dataset(noisy).items():
            rows = (
                rough_rows(experiment, dataset)
                * len(self.channels)
                * sum(map(bool, self.strengths))
            )
            seconds = rows * sum(map(_row_seconds, variants))
            seeds = sorted(self.seeds or experiment.seeds)
            names = [variant.name for variant in variants]
            probes += [Probe(dataset, [seed], names, seconds, settings) for seed in seeds]
        return probes

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        for channel, strength in product(settings["channels"], settings["strengths"]):
            features = replay(tuned, channel=channel, noise=strength)
            outcomes = tuned.cell.test_outcomes(features, tuned.penalty)
            yield {"channel": channel, "strength": float(strength), "outcomes": outcomes}

    def _stressed(self, name: str, evidence: "Evidence") -> list[Stressed]:
        from scipy.stats import rankdata

        experiment, metric = evidence.experiment, evidence.metric
        used = np.isin(sorted(experiment.seeds), self.seeds or experiment.seeds)
        keys = ["dataset", "variant", "channel", "strength"]
        measured = evidence.probes[name].sort_values("seed").groupby(keys)["outcomes"]
        stressed = []
        for pairing in self.pairings(experiment):
            dataset, own = pairing.dataset, pairing.variant.name
            target = evidence.test_rows(dataset)["target"].to_numpy()
            arms = (pairing.variant, *pairing.rivals)
            clean = {variant.name: evidence.outcomes(dataset, variant)[used] for variant in arms}
            for channel, strength in product(self.channels, sorted(self.strengths)):
                noisy = clean | {
                    v.name: np.stack(
                        measured.get_group((dataset, v.name, channel, strength)).to_list()
                    )
                    for v in _on_qubits(pairing)
                }
                scores = metric.score(
                    np.array([[*clean.values()], [*noisy.values()]]), target
                ).mean(-1)
                places = rankdata(-metric.sign * scores, axis=1)
                ordered = places.std(axis=1).all()
                stressed.append(
                    Stressed(
                        pairing,
                        channel,
                        strength,
                        gap=evidence.contrast(dataset, [1, -1], [noisy[own], clean[own]]),
                        shift=evidence.contrast(dataset, [-1, 1], [noisy[own], clean[own]]),
                        correlation=float(np.corrcoef(places)[0, 1]) if ordered else None,
                        place=1 + int(np.sum(places[1] < places[1, 0])),
                    )
                )
        return stressed

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        return [
            Contrast(
                s.pairing.where | {"channel": s.channel, "strength": s.strength},
                s.gap,
                failed_audits=evidence.failed_audits(s.pairing.dataset, [s.pairing.variant]),
            )
            for s in self._stressed(name, evidence)
            if s.strength
        ]

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        metric, stressed = evidence.metric, self._stressed(name, evidence)
        margin = evidence.min_effect(self.margin)
        slices = []
        for c in contrasts:
            *others, (_, channel), (_, strength) = c.where.items()
            label = f"{slice_label(dict(others))}, {str(channel).replace('_', ' ')} {strength:g}"
            slices.append(self.equivalence_slice(c, margin).model_copy(update={"label": label}))
        worst = max(-contrast.gap.estimate for contrast in contrasts)
        lowest = min((s.correlation for s in stressed if s.correlation is not None), default=None)
        shift = f"fall in {metric.label}" if metric.classifies else f"rise in log {metric.label}"
        exhibits = Exhibits(
            tables=[channel_table(name, self.arm, self.against, stressed, shift)],
            figures=[shift_figure(name, self.arm, stressed, shift)],
            numbers={"largest error shift": worst, "least rank correlation": lowest},
        )
        finding = self.finding(
            name,
            f"noise up to {max(self.strengths):g} moves {self.arm}, with its readout retrained, by "
            f"a {metric.gap_label} under {margin:g}",
            f"{metric.gap_label}, noisy against noiseless",
            slices,
            exhibits,
        )
        if lowest is not None:
            finding.remarks.append(
                f"The arms' order under noise has a rank correlation of at least {lowest:.2f} with "
                "their order without it."
            )
        if not any(s.pairing.variant.fixed.get("shots", True) for s in stressed):
            finding.remarks.append(
                "Expectations are exact, so the readout can rescale what noise shrinks. With "
                "finite shots, that would amplify sampling error."
            )
        return finding
