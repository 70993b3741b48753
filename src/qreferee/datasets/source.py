"""The contract of a data source: what the plan may ask of it, and the rows that it yields.

`Source.load` returns one frame in a canonical order, with these columns:

    row_id       text that names the row to people and to features computed elsewhere
    fingerprint  int64 hash of the row's content, apart from its target
    unit         int64; rows that share it (repeats, a group) never straddle a split
    held_back    whether only a frozen study may score the row
    target       text for classification, float64 for regression
    x:<name>     one per input: numbers (NaN where missing) or text (null where missing)

A table that is split by time is in time order and has one more column, `time`: the int64 rank of
each row's time. Rows of one time share a unit.

A series is in time order, holds back its last stretch, and has one more column, `replicate`:
the seed that generated the row, or -1 for a recorded series that all seeds share.
"""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, ValidationError

from qreferee.errors import DataError
from qreferee.findings import Alarm
from qreferee.spelling import setting
from qreferee.strict import Strict, explain

if TYPE_CHECKING:
    import pandas as pd

INPUT_PREFIX = "x:"
RECORDED = -1
Task = Literal["classification", "regression"]


class Profile(Strict):
    """What planning needs to know of a data set without loading it again.

    `identity` is a SHA-256 that changes whenever `load` would yield other rows. It does not
    change when the same rows are saved another way. `inputs` counts columns before encoding.
    A `timed` table is split by time. An `official` one holds back the rows of a test file.
    `row_shape` is the shape of a row that is an image or a sequence; its inputs are in C order.
    `departures` say which columns and rows of a user's table are left out or changed.
    """

    identity: str
    task: Task
    rows: int
    held_back: int
    inputs: int
    classes: int = 0
    grouped: bool = False
    timed: bool = False
    official: bool = False
    row_shape: list[int] | None = None
    departures: list[str] = Field([])
    alarms: list[Alarm] = Field([])


@dataclass(frozen=True)
class Inspection:
    """An entry for `datasets`, its profile, and what to tell the user about how it is read.

    `inputs` names the inputs in the file's order. `frame` is what the entry's `load` returns.
    """

    entry: dict[str, Any]
    profile: Profile
    notes: list[str]
    inputs: list[str]
    frame: "pd.DataFrame"

    @property
    def left_out(self) -> str:
        """A sentence on the columns that are no inputs, to follow a model's refusal of the rest."""
        names = ", ".join(f"'{name}' ({why})" for name, why in self.entry.get("ignore", {}).items())
        return (
            f" The table's inputs leave out {names}; {setting('numbers')} keeps a column."
            * bool(names)
        )


class Source(Strict):
    """A protocol's entry under `datasets`. Importing a subclass loads no heavy library.

    `train`, `validation` and `test` cap the rows of each part; by default all rows are used.
    """

    source: str
    train: int | None = Field(None, ge=10)
    validation: int | None = Field(None, ge=5)
    test: int | None = Field(None, ge=5)

    is_series: ClassVar[bool] = False

    @property
    def scaling(self) -> Literal["common", "each"]:
        """Whether the inputs share a common unit, as pixels do, or each has its own."""
        return "each"

    @classmethod
    def from_entry(cls, entry: dict[str, Any]) -> Self:
        """Validate an entry that comes from no protocol."""
        try:
            return cls.model_validate(entry)
        except ValidationError as error:
            raise DataError(explain(error)) from None

    @abstractmethod
    def profile(self, project: Path) -> Profile:
        """Describe the rows. A built-in set answers at once, even when its files are absent."""

    @abstractmethod
    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        """Return every row, or raise `DataError`. Only generated series depend on `seeds`."""

    def check_before_freeze(self, project: Path) -> None:
        """Raise `DataError` for what would make a frozen verdict wrong. No model has been scored
        on the held-back rows yet, so their targets may be checked for slips."""

    @property
    def holds_back_at_random(self) -> bool:
        """Whether a hash picks the held-back rows, and not a test file or the order in time."""
        return False

    def files(self) -> list[str]:
        """The user's own files that `load` reads, relative to the project."""
        return []

    def credit(self) -> str | None:
        """Who made the data, and what to cite."""
        return None

    def caveat(self) -> str | None:
        """What must be said wherever results on this data appear."""
        return None
