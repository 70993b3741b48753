"""The contract of a kind of claim. An instance is one entry under a protocol's `claims`.

A claim's module is imported to validate a protocol, so it loads SciPy, pandas and heavier
libraries only inside the methods that need them.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import Field

from qreferee.claims.folds import Merge, merged
from qreferee.claims.overall import Combination, overall
from qreferee.findings import Exhibits, Finding, Slice, Value
from qreferee.statistics.gap import Gap, against_all
from qreferee.statistics.verdicts import Ruling, equivalence_ruling, signed_ruling
from qreferee.strict import Name, Strict

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.evaluation.batch import Tuned
    from qreferee.evaluation.variant import Variant


@dataclass(frozen=True)
class Contrast:
    """One signed comparison within a claim. `p_adjusted` is set once its family is known.

    Against several rivals, `gap` is to the hardest, and `gaps` holds each one's by name.
    `failed_audits` keep it from being supported, and `handicaps` from being unsupported.
    """

    where: dict[str, Value]
    gap: Gap
    against: str | None = None
    failed_audits: Sequence[str] = ()
    p_adjusted: float = 1.0
    gaps: Mapping[str, Gap] = field(default_factory=dict)
    handicaps: Sequence[str] = ()

    @classmethod
    def to_hardest(
        cls, where: dict[str, Value], gaps: Mapping[str, Gap], failed_audits: Sequence[str]
    ) -> "Contrast":
        hardest, gap = against_all(gaps)
        return cls(where, gap, hardest, failed_audits, gaps=gaps)

    def is_ahead(self, alpha: float) -> bool:
        """Whether the lower bound is positive, after adjustment and the audits."""
        return self.gap.is_positive and self.p_adjusted <= alpha and not self.failed_audits

    def sliced(self, ruling: Ruling, min_effect: float | None) -> Slice:
        return ruled_slice(
            self.where,
            ruling,
            estimate=self.gap.estimate,
            ci_low=self.gap.ci_low,
            ci_high=self.gap.ci_high,
            p_value=self.gap.p_value,
            p_adjusted=self.p_adjusted,
            min_effect=min_effect,
            detectable=self.gap.detectable,
            against=self.against,
        )


@dataclass(frozen=True)
class Probe:
    """A job that measures something more on tuned cells, named by their variants.

    `settings` hold no threshold, so that changing one does not repeat the measurement.
    `stage` carries it out, and writes an artifact of its own name.
    """

    dataset: str
    seeds: list[int]
    variants: list[str]
    seconds: float
    settings: dict[str, Any] = field(default_factory=dict)
    stage: str = "probe"


def by_dataset(subjects: "Iterable[tuple[str, Variant]]") -> "dict[str, list[Variant]]":
    """Each data set's variants, once each, from (data set, variant) pairs that may repeat."""
    named: dict[str, dict[str, Variant]] = {}
    for dataset, variant in subjects:
        named.setdefault(dataset, {})[variant.name] = variant
    return {dataset: [*variants.values()] for dataset, variants in named.items()}


def probes_by_dataset(
    subjects: "Iterable[tuple[str, Variant]]",
    seeds: Sequence[int],
    cell_seconds: float,
    **settings: Any,
) -> list[Probe]:
    """One job for each data set."""
    return [
        Probe(
            dataset,
            sorted(seeds),
            [variant.name for variant in variants],
            cell_seconds * len(seeds) * len(variants),
            settings,
        )
        for dataset, variants in by_dataset(subjects).items()
    ]


class Claim(Strict):
    """A statement about an experiment, with the rule by which evidence decides it."""

    kind: str
    alpha: float = Field(0.05, gt=0, lt=1, description="The limit on an adjusted p.")
    multiplicity: Literal["holm", "benjamini_hochberg"] = "holm"
    family: Name | None = Field(None, description="Claims of one family are adjusted together.")
    gate: Name | None = Field(None, description="A claim of kind gate, which must be open.")

    # The kind of protocol whose experiment and evidence the methods are given.
    design: ClassVar[str] = "supervised"
    # A claim that simulates each row on its own needs tables: it would skip a series' memory stage.
    runs_on: ClassVar[Literal["tables", "time series"] | None] = None
    combination: ClassVar[Combination] = "signed"
    # If set, the report plots time and memory, and the evidence says which cells were measured.
    reads_timings: ClassVar[bool] = False
    # Equivalence has a fixed level, so such a claim takes no `alpha`.
    judges_equivalence: ClassVar[bool] = False
    # What `measure_cell` gives for each test row, and what a mean over folds would misstate.
    per_row: ClassVar[tuple[str, ...]] = ()
    over_folds: ClassVar[dict[str, Merge]] = {}

    @abstractmethod
    def check(self, experiment: Any) -> None:
        """Raise `ValueError`, naming the key, unless the experiment can answer this claim."""

    def probes(self, experiment: Any) -> list[Probe]:
        """Further measurements to plan. Their rows come back as `evidence.probes[name]`."""
        return []

    @classmethod
    def measure_cell(cls, settings: dict[str, Any], tuned: "Tuned") -> Iterator[dict[str, Any]]:
        """The rows that one of `probes` finds on one cell."""
        raise NotImplementedError

    @classmethod
    def measure(cls, settings: dict[str, Any], cells: "list[Tuned]") -> "pd.DataFrame":
        """The rows of `measure_cell` for each seed and variant, with a seed's folds merged."""
        import pandas as pd

        groups: dict[tuple[int, str], list[Tuned]] = {}
        for tuned in cells:
            groups.setdefault((tuned.cell.seed, tuned.cell.variant.name), []).append(tuned)
        return pd.DataFrame(
            {"seed": seed, "variant": variant}
            | merged([fold.cell for fold in folds], rows, cls.per_row, cls.over_folds)
            for (seed, variant), folds in groups.items()
            for rows in zip(*(cls.measure_cell(settings, fold) for fold in folds), strict=True)
        )

    def statement(self, evidence: Any) -> str:
        """The claim in words, to follow "The claim that"."""
        return ""

    def is_self_check(self, evidence: Any) -> bool:
        """Whether it checks the study's own code or records, and so finds nothing about an arm."""
        return False

    def contrasts(self, name: str, evidence: Any) -> list[Contrast]:
        """The comparisons whose p-values are adjusted together."""
        return []

    def omissions(self, evidence: Any) -> list[str]:
        """Remarks on what the protocol names but this claim cannot rule on."""
        return []

    @abstractmethod
    def conclude(self, name: str, evidence: Any, contrasts: list[Contrast]) -> Finding:
        """The verdict, as a pure function of the evidence and the adjusted contrasts."""

    def signed_slice(self, contrast: Contrast, min_effect: float) -> Slice:
        ruling = signed_ruling(
            contrast.gap,
            min_effect=min_effect,
            p_adjusted=contrast.p_adjusted,
            alpha=self.alpha,
            failed_audits=contrast.failed_audits,
        )
        if ruling.verdict == "unsupported" and contrast.handicaps:
            ruling = Ruling("inconclusive", f"{ruling.reason}, but {listed(contrast.handicaps)}")
        return contrast.sliced(ruling, min_effect)

    def equivalence_slice(self, contrast: Contrast, margin: float) -> Slice:
        failed = contrast.failed_audits
        ruling = equivalence_ruling(contrast.gap, margin=margin, failed_audits=failed)
        return contrast.sliced(ruling, margin)

    def deciders(self, slices: list[Slice]) -> list[str]:
        """Sentences to follow the verdict, that say which of several rivals decided it."""
        return []

    def finding(
        self,
        name: str,
        statement: str,
        quantity: str,
        slices: list[Slice],
        exhibits: Exhibits | None = None,
        ruling: Ruling | None = None,
    ) -> Finding:
        """`statement` completes "The claim that ...". By default the slices combine to rule."""
        ruling = ruling or overall(slices, self.combination)
        verdict = f"The claim that {statement} is {ruling.verdict}: {ruling.reason}."
        return Finding(
            claim=name,
            kind=self.kind,
            statement=statement,
            judges_equivalence=self.judges_equivalence,
            verdict=ruling.verdict,
            sentence=" ".join([verdict, *self.deciders(slices)]),
            quantity=quantity,
            slices=slices,
            exhibits=exhibits or Exhibits(),
        )


def ruled_slice(where: dict[str, Value], ruling: Ruling, **details: Any) -> Slice:
    label = slice_label(where)
    return Slice(label=label, verdict=ruling.verdict, reason=ruling.reason, where=where, **details)


def slice_label(where: dict[str, Value]) -> str:
    """`{"dataset": "digits", "rank": 8}` as "digits, rank 8"."""
    return ", ".join(
        str(value) if axis == "dataset" else f"{axis} {value}" for axis, value in where.items()
    )


def listed(words: Sequence[object]) -> str:
    """Words as "a, b and c"."""
    *others, last = map(str, words)
    return f"{', '.join(others)} and {last}" if others else last
