"""What a protocol can say about a user's own table."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from qreferee.datasets.source import Profile, Source, Task
from qreferee.datasets.tables.names import loose
from qreferee.strict import Strict

if TYPE_CHECKING:
    import pandas as pd

_MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
Codes = list[int | float | str]


def _one_is_a_list(given: object) -> object:
    return [given] if isinstance(given, str | int | float) else given


def _codes(given: object) -> object:
    codes = _one_is_a_list(given)
    if not isinstance(codes, list) or not all(isinstance(c, str | int | float) for c in codes):
        raise ValueError("needs a list such as [-999], or one for each column: {age: [-1]}")
    return codes


Words = Annotated[
    list[str], BeforeValidator(_one_is_a_list, json_schema_input_type=str | list[str])
]


class Reading(Strict):
    """How a file is cut into cells, and how it writes numbers and gaps. What is unset is found."""

    # YAML reads a column named 7 as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    separator: str | None = Field(
        None, pattern=r'^[^"\r\n]$', description="The character between cells."
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    thousands: Literal[",", ".", " ", "'"] | None = Field(
        None, description="The mark between thousands, if numbers have one."
    )
    header_row: int | None = Field(
        None, ge=0, description="The line of the column names, from 1; 0 if there are none."
    )
    encoding: str = Field("utf-8-sig", description="A text file's encoding, such as cp1252.")
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    missing: Codes | dict[str, Codes] = Field(
        {},
        description="Codes for a missing value besides a blank, NA and the like: one list, or one "
        "for each column. An empty list says that a value such as -999 is real.",
    )

    @field_validator("missing", mode="before")
    @classmethod
    def _lists_of_codes(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: _codes(codes) for name, codes in given.items()}
        return _codes(given)

    @model_validator(mode="after")
    def _marks_differ(self) -> Self:
        if self.thousands and self.thousands == self.decimal:
            raise ValueError("'decimal' and 'thousands' must be different marks")
        return self

    @property
    def coded_columns(self) -> list[str]:
        """The columns that `missing` names."""
        return list(self.missing) if isinstance(self.missing, dict) else []

    def declared_codes(self, column: str) -> Codes | None:
        """None if `missing` says nothing of the column."""
        if isinstance(self.missing, list):
            return self.missing
        return next((c for name, c in self.missing.items() if loose(name) == loose(column)), None)

    def missing_marks(self, column: str) -> list[str]:
        return ["", *_MISSING_WORDS, *map(str, self.declared_codes(column) or [])]


class TableFile(Reading, Source):
    """Predict one column of a file from the others. Column names match in any letter case."""

    path: str = Field(description="The file, relative to the project.")
    target: str = Field(description="The column to predict.")
    task: Task | None = Field(None, description="Found from the target if unset.")
    label_case: Literal["merge", "keep"] | None = Field(
        None, description="Whether labels that differ only in letter case are one class."
    )
    numbers: Words = Field([], description="Columns to use as numbers, whatever they seem.")
    text: Words = Field([], description="Columns to use as categories, whatever they seem.")
    not_missing: Words = Field([], description="Words such as NA that are real values here.")
    ignore: dict[str, str] = Field({}, description="Columns to leave out, each with the reason.")
    id: str | None = Field(None, description="The column that names each row.")
    group: str | None = Field(None, description="Rows that share this column stay together.")
    held_back_share: float = Field(
        0.25, ge=0.05, le=0.5, description="The share of rows that only a frozen study scores."
    )

    @field_validator("ignore", mode="before")
    @classmethod
    def _reasons_are_optional(cls, given: object) -> object:
        names = [given] if isinstance(given, str) else given
        if isinstance(names, list | tuple):
            return {str(name): "by request" for name in names}
        return given

    def missing_marks(self, column: str) -> list[str]:
        return [mark for mark in super().missing_marks(column) if mark not in self.not_missing]

    def profile(self, project: Path) -> Profile:
        from qreferee.datasets.tables.table import load_table

        return load_table(self, project).profile()

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        from qreferee.datasets.tables.table import load_table

        return load_table(self, project).frame

    def files(self) -> list[str]:
        return [self.path]
