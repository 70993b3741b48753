"""The claim that a photonic arm still helps when a remote platform supplies its features."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from qreferee.claims.against_rivals.device_runs import DeviceRun, device_exhibits, device_remarks
from qreferee.claims.claim import Contrast, Probe, listed
from qreferee.claims.pairing import ONE_OR_MORE, Pairing, check_fair, counterparts
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.arm import distinct
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding, Slice

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

CONTROL = "classical control"
_SIZE = ("n_modes", "n_photons", "copies")
_NOISE = ("indistinguishability", "g2", "transmittance", "brightness", "device")
_Platform = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}$")]


class OnDevice(Superiority):
    against: Annotated[list[str], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        [], description="Arms that the device must beat. By default, every classical one."
    )
    platforms: Annotated[list[_Platform], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        min_length=1, max_length=16, description="As the cloud names them, such as sim:ascella."
    )
    driving: Annotated[
        list[Literal["open_loop", "replay"]], ONE_OR_MORE, AfterValidator(distinct)
    ] = Field(
        ["open_loop"],
        min_length=1,
        description="open_loop drops the feedback; replay sends the simulated loop's phases.",
    )
    coincidences: int = Field(8000, ge=1, le=10**8, description="Events asked for at each step.")
    shots_per_step: int = Field(
        10**7, ge=1, le=10**15, description="A step also ends after this many detections."
    )
    job_seconds: float = Field(300, gt=0, le=10**6, description="The platform's cap on one job.")
    step_seconds: float = Field(18, ge=0.01, description="The longest that one step takes.")
    warm_up: int = Field(50, ge=0, description="Steps measured before the first training row.")
    rehearsal: bool = Field(False, description="Sample the simulator here; submit nothing.")

    def statement(self, evidence: "Evidence") -> str:
        how = "in a rehearsal for" if self.rehearsal else "run on"
        rivals = [f"the {CONTROL}", *self.rival_arms(evidence.experiment)]
        return (
            f"{self.arm}, {how} {listed(self.platforms)}, beats "
            f"{listed(rivals)} {self.by_enough(evidence)}"
        )

    def rival_arms(self, experiment: Experiment) -> list[str]:
        return [*dict.fromkeys(v.arm for p in self.pairings(experiment) for v in p.rivals)]

    def pairings(self, experiment: Experiment) -> list[Pairing]:
        """Unless rivals are named, a slice has every classical arm that it can fairly face."""
        pairings = super().pairings(experiment)
        if self.against:
            return pairings
        for name, arm in experiment.arms.items():
            if arm.role not in ("classical", "challenger") or arm.naive or name == self.arm:
                continue
            for pairing in pairings:
                for rival in counterparts(experiment, pairing.dataset, pairing.variant, name):
                    with suppress(ValueError):
                        check_fair(pairing.variant, rival)
                        pairing.rivals.append(rival)
        return pairings

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        if experiment.folds and (experiment.scoring.ranks or experiment.metric == "f1"):
            raise ValueError(
                f"kind: a device is scored fold by fold, and {experiment.scoring.label} needs all "
                "rows at once. Remove `folds`, or use another metric."
            )
        if self.shots_per_step < self.coincidences:
            raise ValueError(
                "shots_per_step: each coincidence is a shot, so allow at least as many"
            )
        if self.step_seconds > self.job_seconds:
            raise ValueError("step_seconds: one step must fit within job_seconds")
        for _, variant in self.subjects(experiment):
            self._check_arm(variant)

    def _check_arm(self, variant: Variant) -> None:
        if variant.model != "photonic" or variant.policy != "fixed":
            raise ValueError(f"arm: '{self.arm}' must have `model: photonic` and no policy")
        if not variant.fixed.get("n_modes") or any(key in variant.search for key in _SIZE):
            raise ValueError(
                f"arm: '{self.arm}' must set n_modes, and search none of {listed(_SIZE)}, so that "
                "its cost is known in advance"
            )
        fields = variant.declaration.model_fields
        for key in _NOISE:
            default = fields[key].default
            if key in variant.search or variant.fixed.get(key, default) != default:
                raise ValueError(
                    f"arm: '{self.arm}' sets {key}, but the platform brings its own noise. "
                    "Name an arm without it."
                )

    def _tunes_without_shot_noise(self, variant: Variant) -> bool:
        """Such a search favours gains so small that the device's counts drown the signal."""
        return "gain" in variant.search and not (
            0 < (variant.fixed.get("coincidences") or 0) <= self.coincidences
        )

    def _objection(self, experiment: Experiment) -> str:
        """Why no shots should be bought. A range of gains that the user chose is left to them."""
        blind = any(self._tunes_without_shot_noise(v) for _, v in self.subjects(experiment))
        if not blind or "gain" in experiment.arms[self.arm].search:
            return ""
        return (
            f"The arm '{self.arm}' tunes its gain with less shot noise than the device will have, "
            "which favours gains so small that the noise drowns the signal. Give the arm "
            f"`coincidences: {self.coincidences}`, or fix its `gain`."
        )

    def probes(self, experiment: Experiment) -> list[Probe]:
        members: dict[str, dict[str, int]] = {}
        for pairing in self.pairings(experiment):
            model = pairing.variant.typical_model.model_dump()
            circuits = (model["copies"] or 1) * np.size(model["n_photons"])
            members.setdefault(pairing.dataset, {})[pairing.variant.name] = int(circuits)
        settings = {
            "platforms": self.platforms,
            "driving": self.driving,
            "samples": self.coincidences,
            "shots": self.shots_per_step,
            "steps_per_job": int(self.job_seconds / self.step_seconds),
            "warm_up": self.warm_up,
            "rehearsal": self.rehearsal,
            "objection": self._objection(experiment),
        }
        seeds = sorted(experiment.seeds)
        runs = len(seeds) * len(self.platforms) * len(self.driving)
        return [
            Probe(
                dataset,
                seeds,
                list(circuits),
                seconds=0.5 * runs * sum(circuits.values()),
                settings=settings | {"members": circuits},
                stage="acquire",
            )
            for dataset, circuits in members.items()
        ]

    def runs(self, name: str, evidence: "Evidence") -> list[DeviceRun]:
        keys = ["dataset", "variant", "driving", "platform"]
        groups = evidence.probes[name].sort_values("seed").groupby(keys)
        return [
            DeviceRun(
                pairing,
                driving,
                f"{platform} (rehearsal)" if self.rehearsal else platform,
                groups.get_group((pairing.dataset, pairing.variant.name, driving, platform)),
            )
            for pairing in self.pairings(evidence.experiment)
            for driving in self.driving
            for platform in self.platforms
        ]

    def contrasts(self, name: str, evidence: "Evidence") -> list[Contrast]:
        contrasts = []
        for run in self.runs(name, evidence):
            dataset, rivals = run.pairing.dataset, run.pairing.rivals
            outcomes = {CONTROL: run.stacked("control")}
            outcomes |= {rival.name: evidence.outcomes(dataset, rival) for rival in rivals}
            found = Contrast.to_hardest(
                run.pairing.where | {"driving": run.driving, "platform": run.platform},
                {rival: run.gap(evidence, each) for rival, each in outcomes.items()},
                evidence.failed_audits(dataset, run.pairing.members),
            )
            arm = next((rival.arm for rival in rivals if rival.name == found.against), CONTROL)
            handicaps = evidence.handicaps(dataset, run.pairing.variant)
            if self._tunes_without_shot_noise(run.pairing.variant):
                handicaps.append("its gain was tuned with less shot noise than it then met")
            contrasts.append(replace(found, against=arm, handicaps=handicaps))
        return contrasts

    def rule(self, evidence: "Evidence", contrast: Contrast) -> Slice:
        piece = super().rule(evidence, contrast)
        if piece.verdict == "supported" and contrast.gaps.keys() == {CONTROL}:
            piece.verdict = "inconclusive"
            piece.reason += ", but it faced only a linear readout, and no tuned classical arm"
        return piece

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        finding, labels = super().conclude(name, evidence, contrasts), evidence.labels
        finding.rival_names = {arm: labels[arm] for arm in self.rival_arms(evidence.experiment)}
        return finding

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        runs = self.runs(finding.claim, evidence)
        finding.exhibits = device_exhibits(finding.claim, evidence, runs, self.rehearsal)
        finding.remarks, finding.exploratory = device_remarks(runs, self.rehearsal), self.rehearsal
