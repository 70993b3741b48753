"""The claim that one arm reaches the ground state more often than another."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from qreferee.claims.boltzmann.comparison import Comparison
from qreferee.claims.boltzmann.design import Design
from qreferee.claims.claim import Claim, Contrast, listed
from qreferee.claims.exhibits import figure, gathered
from qreferee.findings import Finding, Slice
from qreferee.statistics.verdicts import Ruling

QUANTITY = "gain in success rate"


class SuccessGain(Comparison, Claim):
    min_effect: float = Field(ge=0, le=1, description="The least gain in success rate to matter.")
    multiplicity: Literal["holm"] = "holm"

    design: ClassVar[str] = "boltzmann"

    def statement(self, evidence: Any) -> str:
        training = evidence.design.training
        return (
            f"the {self.described('beats the')} by at least {self.min_effect:g} in the rate of "
            f"reaching a normalised gap of {training.success_gap:g} within "
            f"{training.max_states:,} states"
        )

    def check(self, experiment: Design) -> None:
        self.check_cells(experiment.training)

    def can_rule(self, instances: int) -> bool:
        """Whether instances that all agree in sign would be rarer than alpha by chance."""
        return 2.0 ** (1 - instances) <= self.alpha

    def ruling(self, name: str, evidence: Any) -> Ruling:
        effect, least = evidence.effects[name], self.min_effect
        found = (
            f"the gain is {effect.estimate:+z.3f} ({100 * (1 - self.alpha):.3g}% interval "
            f"{effect.ci_low:+z.3f} to {effect.ci_high:+z.3f})"
        )
        holm = f"Holm's interval ({effect.holm_low:+z.3f} to {effect.holm_high:+z.3f})"
        p = f"the adjusted p is {effect.holm_p_value:.2g}"
        if not self.can_rule(instances := len(evidence.instances)):
            return Ruling("inconclusive", f"{found}, but {instances} instances are too few to rule")
        if effect.ci_high < least:
            return Ruling("unsupported", f"{found}, which rules out a gain of {least:g} or more")
        failed = [audit.name for audit in evidence.audits if not audit.passed]
        # Holm's intervals do not stop at the first failure as the adjusted p does, so both count.
        obstacles = {
            f"{holm} allows no gain": effect.holm_low <= 0,
            f"it is under the minimum of {least:g}": effect.estimate < least,
            f"{p}, above {self.alpha:g}": effect.holm_p_value > self.alpha,
            f"an audit failed ({', '.join(failed)})": bool(failed),
        }
        if standing := [obstacle for obstacle, stands in obstacles.items() if stands]:
            return Ruling("inconclusive", f"{found}, but {listed(standing)}")
        return Ruling("supported", f"{found}, {holm} is above zero, and {p}")

    def conclude(self, name: str, evidence: Any, contrasts: list[Contrast]) -> Finding:
        effect, ruling = evidence.effects[name], self.ruling(name, evidence)
        piece = Slice(
            label=self.described(),
            verdict=ruling.verdict,
            reason=ruling.reason,
            estimate=effect.estimate,
            ci_low=effect.ci_low,
            ci_high=effect.ci_high,
            p_value=effect.p_value,
            p_adjusted=effect.holm_p_value,
            min_effect=self.min_effect,
            where={
                "arm": self.treatment.name,
                "control": self.control.name,
                "holm_low": effect.holm_low,
                "holm_high": effect.holm_high,
            },
        )
        gains = enumerate(effect.instance_differences, 1)
        exhibits = gathered(
            figure(
                f"{name}_instances",
                f"The gain on each instance, over its seeds: {self.described()}.",
                [{"instance": instance, "gain": gain} for instance, gain in gains],
                "points",
                "instance",
                "gain",
                guides={"mean": effect.estimate},
                y_label=QUANTITY,
            ),
            numbers={"holm low": effect.holm_low, "holm high": effect.holm_high},
        )
        finding = self.finding(name, self.statement(evidence), QUANTITY, [piece], exhibits)
        finding.confidence = 1 - self.alpha
        if ruling.verdict == "supported" and effect.ci_low < self.min_effect:
            finding.remarks.append(
                "The estimate reaches the minimum effect, but the interval allows a smaller gain."
            )
        return finding
