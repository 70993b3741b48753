"""The claim that an arm needs fewer training rows than its rivals, with learning curves."""

from typing import TYPE_CHECKING, NamedTuple

from qreferee.claims.arm_names import capitalised
from qreferee.claims.claim import Contrast
from qreferee.claims.exhibits import Row, figure, gathered, table
from qreferee.claims.pairing import Pairing, check_swept
from qreferee.claims.superiority import Superiority
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import TRAIN_SIZE
from qreferee.findings import Finding

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence


class FewerRows(Superiority):
    """At some training size, the arm reaches a score that no rival reaches with as many rows."""

    combination = "some"
    runs_on = "tables"

    def check(self, experiment: Experiment) -> None:
        super().check(experiment)
        check_swept("kind", TRAIN_SIZE, experiment.all_variants[self.arm][0])

    def statement(self, evidence: "Evidence") -> str:
        return f"{evidence.names[self.arm]} needs fewer rows than its rivals"

    def annotate(self, finding: Finding, evidence: "Evidence", contrasts: list[Contrast]) -> None:
        pairings, labels = self.pairings(evidence.experiment), evidence.labels
        label = evidence.metric.label
        curves: list[Row] = [
            {
                "Data set": pairing.dataset,
                "Arm": labels[member.arm],
                "Training rows": member.train_size,
                "Score": _Interval(*evidence.interval(pairing.dataset, member)),
            }
            for pairing in pairings
            for member in pairing.members
        ]
        # A dozen curves cannot be told apart, so the figure keeps those that came closest.
        closest = {labels[arm] for arm in (self.arm, *(str(each.against) for each in contrasts))}
        caption = f"Test {label} with its 95% interval. Every arm was tuned afresh at each size."
        finding.exhibits = gathered(
            table(f"{finding.claim}_curves", caption, curves, {"Score": ".3f"}),
            figure(
                f"{finding.claim}_curves",
                f"{caption} Each rival shown was the hardest at some size.",
                sorted(
                    (row for row in curves if row["Arm"] in closest),
                    key=lambda r: r["Training rows"],
                ),
                "lines",
                "Training rows",
                "Score",
                series="Arm",
                panel="Data set",
                y_label=label,
                log_x=True,
            ),
        )
        finding.sentence = self._summary(finding, evidence, pairings)

    def _summary(self, finding: Finding, evidence: "Evidence", pairings: list[Pairing]) -> str:
        name = evidence.names[self.arm]
        opening = capitalised(name, evidence.experiment)
        won = [p for p, s in zip(pairings, finding.slices, strict=True) if s.verdict == "supported"]
        if not won:
            ruled_out = sum(piece.verdict == "unsupported" for piece in finding.slices)
            return (
                f"{opening} is not shown to lead at any training size. A lead that matters is "
                f"ruled out in {ruled_out or 'none'} of {len(pairings)} comparisons."
            )
        first = min(won, key=lambda pairing: pairing.variant.train_size or 0)
        larger = sorted(
            (p for p in pairings if p.dataset == first.dataset),
            key=lambda pairing: pairing.variant.train_size or 0,
        )
        caught_up = (
            pairing.variant.train_size
            for pairing in larger
            if not all(
                evidence.gap(first.dataset, first.variant, rival).is_positive
                for rival in pairing.rivals
            )
        )
        needed = next(caught_up, None)
        rivals = (
            f"A rival first comes close to that score with {needed:,}."
            if needed
            else f"No rival comes close to that score with up to {larger[-1].variant.train_size:,}."
        )
        where = f" of {first.dataset}" * (len(evidence.datasets) > 1)
        return f"{opening} beats every rival on {first.variant.train_size:,} rows{where}. {rivals}"


class _Interval(NamedTuple):
    estimate: float
    ci_low: float
    ci_high: float
