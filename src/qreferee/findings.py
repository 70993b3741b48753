"""What an analysis hands to presentation: verdicts, audits and exhibits, as plain data.

Every string here is plain text, never markup. A number that is undefined is None.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

Verdict = Literal["supported", "unsupported", "inconclusive", "mixed", "not tested"]
Value = bool | int | float | str | None


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Column(Record):
    """A table's column.

    `style` says how to print a value. An interval's value is a [low, high] pair.
    An error prints as a number, or in scientific form where that would show under two digits.
    """

    heading: str
    style: Literal[
        "text", "integer", "number", "signed", "scientific", "error", "p", "interval"
    ] = "text"
    digits: int = 3


class Table(Record):
    """Becomes `tables/<name>.tex`. `name` holds only ASCII letters, digits, `_` and `-`."""

    name: str
    caption: str
    columns: list[Column]
    rows: list[list[Value | list[float | None]]]


class Series(Record):
    """One labelled set of points, with an optional interval around each."""

    label: str = ""
    x: list[float | str]
    y: list[float | None]
    low: list[float | None] | None = None
    high: list[float | None] | None = None


class Panel(Record):
    """One set of axes in a figure.

    `guides` maps a label to a reference value of y, such as a minimum effect.
    """

    title: str = ""
    series: list[Series]
    guides: dict[str, float] = {}


class Figure(Record):
    """Becomes `figures/<name>.pdf`: a grid of panels of one kind.

    intervals: x names the rows of a forest plot, and y runs along the horizontal axis.
    lines, points, bars: y against x. heatmap: each series is a row, and y is the colour.
    """

    name: str
    caption: str
    kind: Literal["intervals", "lines", "points", "bars", "heatmap"]
    x_label: str = ""
    y_label: str = ""
    log_x: bool = False
    log_y: bool = False
    panels: list[Panel]


class Exhibits(Record):
    """The tables, figures and named numbers of a finding or a study.

    `numbers` become macros in `numbers.tex`, named after their keys.
    """

    tables: list[Table] = []
    figures: list[Figure] = []
    numbers: dict[str, Value] = {}


class Slice(Record):
    """A claim's verdict on one data set and setting: a row of `claims.parquet`."""

    label: str
    verdict: Verdict
    reason: str
    estimate: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None
    p_value: float | None = None
    p_adjusted: float | None = None
    min_effect: float | None = None
    detectable: float | None = None
    against: str | None = None
    where: dict[str, Value] = {}

    @property
    def unnamed_rival(self) -> str | None:
        """`against`, unless the label says it already."""
        return None if self.where.get("rival") == self.against else self.against


class Finding(Record):
    """One claim's outcome. `quantity` names what the slices estimate, to label an axis.

    `statement` is the claim in words, without its verdict. It is empty in the oldest analyses.
    A `self_check` tests the study's own code or records, and finds nothing about an arm.
    If it `judges_equivalence`, its threshold is a margin on both sides of zero.
    `confidence` is the level of the slices' intervals.
    `original_verdict` is the one reached before an amendment that changed the claim or its verdict.
    `rival_names` has words for the arms that its slices are `against`.
    """

    claim: str
    kind: str
    verdict: Verdict
    sentence: str
    quantity: str
    slices: list[Slice]
    confidence: float = 0.95
    exhibits: Exhibits = Exhibits()
    exploratory: bool = False
    remarks: list[str] = []
    statement: str = ""
    self_check: bool = False
    judges_equivalence: bool = False
    original_verdict: Verdict | None = None
    rival_names: dict[str, str] = {}

    def label_of(self, piece: Slice) -> str:
        """A slice's label for readers. The only slice of an unnamed table needs no settings."""
        is_alone = len(self.slices) == 1 and piece.where.get("dataset") == "data"
        return "the data" if is_alone else piece.label

    @model_validator(mode="before")
    @classmethod
    def _complete_stored(cls, given: Any) -> Any:
        """An analysis stored without `judges_equivalence` tells it by the kind alone."""
        if not isinstance(given, dict) or "judges_equivalence" in given:
            return given
        by_kind = given.get("kind") in ("equivalence", "channel_stress", "tolerance")
        return given | {"judges_equivalence": by_kind}


class Audit(Record):
    name: str
    passed: bool
    detail: str


class Alarm(Record):
    name: str
    detail: str


class Departure(Record):
    """One way in which what ran differs from what the user gave.

    One that `can_hurt` the model keeps a claim from "unsupported", and one that `can_flatter` it
    from "supported". Neither is set if the user chose it, if the untouched model was among the
    trials, or if the model cannot run without it and all matched arms share it. One that they
    share and that `can_flatter_all_matched_arms` still keeps it from beating a challenger.
    """

    sentence: str
    can_hurt: bool = False
    can_flatter: bool = False
    can_flatter_all_matched_arms: bool = False


class Amendment(Record):
    reason: str
    previous: str
    results_existed: bool
    changes: list[str]


class Analysis(Record):
    """Everything that a study's report says. A draft marks each output as exploratory.

    `answer` holds the sentences that open the report, and `answered` the claims that each speaks
    for. `leading_rows` are the rows of the table of scores to show where all would be too many.
    `simulation` says what the quantum part cost to compute, and `advice` what to try next.
    `drawings` has each arm's circuit as text.
    """

    study: str
    question: str
    draft: bool
    headline: str
    findings: list[Finding]
    audits: list[Audit]
    alarms: list[Alarm]
    exhibits: Exhibits
    methods: str
    caveats: list[str]
    credits: list[str]
    provenance: dict[str, str]
    amendments: list[Amendment] = []
    answer: list[str] = []
    answered: list[list[str]] = []
    leading_rows: list[int] = []
    simulation: list[str] = []
    departures: list[str] = []
    advice: list[str] = []
    drawings: dict[str, str] = {}
