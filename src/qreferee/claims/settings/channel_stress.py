"""The claim that a tuned arm keeps its score under noise, once its readout is retrained."""

from collections.abc import Iterator
from itertools import product
from typing import TYPE_CHECKING, Annotated, Any, cast

import numpy as np
from pydantic import AfterValidator, Field

from qreferee.claims.claim import Contrast, Probe, by_dataset, listed, slice_label
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.gaps import WithinMargin
from qreferee.claims.pairing import ONE_OR_MORE, PairedClaim, Pairing
from qreferee.claims.replay import predicted_by, rough_rows, tuned_model
from qreferee.claims.settings.curve import Curve
from qreferee.claims.slicing import brief_labels
from qreferee.claims.validation import on_log_scale
from qreferee.evaluation.arm import distinct
from qreferee.evaluation.experiment import Experiment, Seeds
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding, Slice
from qreferee.models.abilities import Channel, Noisy, Sampled
from qreferee.models.contract import Model
from qreferee.models.users.circuits import SHOTS_UNDER_NOISE

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence
    from qreferee.evaluation.batch import Tuned

Strengths = Annotated[list[Annotated[float, Field(ge=0, le=1)]], AfterValidator(distinct)]


def _on_qubits(pairing: Pairing) -> list[Variant]:
    return [
        v for v in pairing.members if isinstance(m := v.typical_model, Noisy) and m.suffers_noise
    ]


def _noisy_seconds(variant: Variant, rows: int) -> float:
    shape = variant.shape(variant.typical_setting(), rows, 16)
    return cast(Noisy, variant.typical_model).noisy_seconds(shape)


def _as_measured(noisy: Model, exact: bool) -> Model:
    """A noisy model with its own shots, or else the usual number, unless it is to be exact."""
    if not isinstance(noisy, Sampled) or dict(noisy)["shots"]:
        return noisy
    if exact:
        return noisy.without_shots()
    # A model that has the key `exact` takes shots under noise by itself, its device's if it can.
    return (
        noisy if "exact" in dict(noisy) else noisy.model_copy(update={"shots": SHOTS_UNDER_NOISE})
    )


class ChannelStress(WithinMargin, PairedClaim):
    """A tolerance of noise. The arms of `against` are ranked with it, and suffer it if they can."""

    channels: Annotated[list[Channel], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        ["depolarising", "dephasing", "amplitude_damping"], min_length=1
    )
    strengths: Strengths = Field(
        [0, 0.005, 0.01, 0.02], max_length=100, description="Per qubit and step."
    )
    seeds: Seeds | None = Field(None, min_length=2, description="Use these of the study's alone.")
    margin: float | None = Field(  # type: ignore[assignment]
        None, gt=0, description="Shifts within this do not matter: 0.015, or 0.05 in log error."
    )
    exact: bool = Field(False, description="Add no shots, though noise can then be rescaled away.")

    runs_on = "tables"

    def quantity(self, evidence: "Evidence") -> str:
        return f"{evidence.metric.gap_label}, noisy against noiseless"

    def statement(self, evidence: "Evidence") -> str:
        return (
            f"noise up to {max(self.strengths):g} moves {self.arm}, with its readout retrained, by "
            f"a {evidence.metric.gap_label} under {evidence.min_effect(self.margin):g}"
        )

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if any(p.variant not in _on_qubits(p) for p in self.pairings(experiment)):
            raise ValueError(
                f"arm: noise acts on `model: ising` and on gate circuits, and '{self.arm}' is "
                "neither"
            )
        if not any(self.strengths):
            raise ValueError("strengths: needs a value above 0")
        if missing := sorted(set(self.seeds or []) - set(experiment.seeds)):
            raise ValueError(f"seeds: the study's seeds do not include {listed(missing)}")
        for variant in (v for pairing in self.pairings(experiment) for v in _on_qubits(pairing)):
            key = "arm" if variant.arm == self.arm else "against"
            for setting in variant.extreme_settings():
                if fault := cast(Noisy, variant.configured(setting)).noise_fault():
                    raise ValueError(f"{key}: '{variant.arm}' {fault}")

    def probes(self, experiment: Experiment) -> list[Probe]:
        settings = {"channels": self.channels, "strengths": self.strengths, "exact": self.exact}
        noisy = ((p.dataset, v) for p in self.pairings(experiment) for v in _on_qubits(p))
        probes = []
        for dataset, variants in by_dataset(noisy).items():
            runs = len(self.channels) * sum(map(bool, self.strengths))
            rows = runs * rough_rows(experiment, dataset)
            seconds = sum(_noisy_seconds(variant, rows) for variant in variants)
            seeds = sorted(self.seeds or experiment.seeds)
            names = [variant.name for variant in variants]
            probes += [Probe(dataset, [seed], names, seconds, settings) for seed in seeds]
        return probes

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        for channel, strength in product(settings["channels"], settings["strengths"]):
            noisy = cast(Noisy, tuned_model(tuned)).under_noise(channel, strength)
            answers = predicted_by(
                tuned, _as_measured(noisy, settings["exact"]) if strength else noisy
            )
            yield {"channel": channel, "strength": float(strength), "predicted": answers}

    def _curves(
        self, name: str, evidence: "Evidence", pairing: Pairing, channel: str
    ) -> list[Curve]:
        """For the arm and then each rival: its outcomes as tuned, and then at each strength."""
        seeds, strengths = sorted(evidence.experiment.seeds), sorted(self.strengths)
        used, where = np.isin(seeds, self.seeds or seeds), pairing.where | {"channel": channel}
        curves = []
        for variant in pairing.members:
            outcomes = [evidence.outcomes(pairing.dataset, variant)[used]] * (1 + len(strengths))
            if variant in _on_qubits(pairing):
                cells = evidence.probed(name, pairing.dataset, variant)
                noisy = cells[cells["channel"] == channel].groupby("strength")["outcomes"]
                outcomes[1:] = [np.stack(each.to_list()) for _, each in noisy]
            curves.append(Curve(evidence, where, "strength", [0, *strengths], [variant], outcomes))
        return curves

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        pairs = product(self.pairings(evidence.experiment), self.channels)
        curves = (self._curves(name, evidence, *pair)[0] for pair in pairs)
        return [c.contrast(at, 0) for c in curves for at, value in enumerate(c.values) if value]

    def rule(self, evidence: "Evidence", contrast: Contrast) -> Slice:
        piece = super().rule(evidence, contrast)
        *others, (_, channel), (_, strength) = contrast.where.items()
        piece.label = f"{slice_label(dict(others))}, {str(channel).replace('_', ' ')} {strength:g}"
        return piece

    def _rows(self, name: str, evidence: "Evidence") -> Iterator[Row]:
        from scipy.stats import rankdata

        pairings, metric = self.pairings(evidence.experiment), evidence.metric
        labelled = zip(brief_labels([p.where for p in pairings]), pairings, strict=True)
        for (label, pairing), channel in product(labelled, self.channels):
            own, *_ = curves = self._curves(name, evidence, pairing, channel)
            target = evidence.test_rows(pairing.dataset)["target"].to_numpy()
            scores = metric.score(np.array([curve.outcomes for curve in curves]), target).mean(-1)
            clean, *noisy = rankdata(-metric.sign * scores.T, axis=1)
            for at, places in enumerate(noisy, 1):
                ordered = clean.std() and places.std()
                yield {
                    "Slice": label,
                    "Channel": channel.replace("_", " "),
                    "Strength": float(own.values[at]),
                    "Error shift": own.gain(0, at),
                    "Place": 1 + np.sum(places < places[0]),
                    "Rank correlation": float(np.corrcoef(clean, places)[0, 1])
                    if ordered
                    else None,
                }

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        name, metric = finding.claim, evidence.metric
        rows = [*self._rows(name, evidence)]
        lowest = min({row["Rank correlation"] for row in rows} - {None}, default=None)
        moved = "fall in " if metric.sign > 0 else "rise in " + "log " * on_log_scale(metric)
        finding.exhibits = gathered(
            table(
                f"{name}_channels",
                f"The arm {self.arm} under noise, with its tuned settings kept and its readout "
                f"retrained. The error shift is the {moved}{metric.label}. It is ranked with "
                f"{listed(self.against)}, and Spearman's correlation compares that order with the "
                "noiseless one. Noise acts only on arms that hold qubits.",
                rows,
                {"Rank correlation": ".2f"},
            ),
            figure(
                f"{name}_shift",
                f"The error shift of {self.arm} under each channel, with 95% intervals.",
                [row | {"Strength": f"{row['Strength']:g}"} for row in rows],
                "points",
                "Strength",
                "Error shift",
                series="Channel",
                panel="Slice",
                guides={"no shift": 0},
                x_label="strength per qubit and step",
                y_label=moved + metric.label,
            ),
            numbers={
                "largest error shift": max(-contrast.gap.estimate for contrast in contrasts),
                "least rank correlation": lowest,
            },
        )
        if lowest is not None:
            finding.remarks.append(
                f"The arms' order under noise has a rank correlation of at least {lowest:.2f} with "
                "their order without it."
            )
        pairings = self.pairings(evidence.experiment)
        arms = [dict(pairing.variant.typical_model) for pairing in pairings]
        if any(arm.get("shots") for arm in arms):
            return
        if self.exact or any(arm.get("exact") for arm in arms):
            finding.remarks.append(
                "Expectations are exact, so the readout can rescale what noise shrinks. With "
                "finite shots, that would amplify sampling error."
            )
        else:
            finding.remarks.append(
                f"Under noise, an arm with no shots of its own takes {SHOTS_UNDER_NOISE:,}, as a "
                "device must take some. The shift includes what they cost."
            )
