"""What a protocol can say about a user's own table."""

import re
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveInt,
    field_validator,
    model_validator,
)

from qreferee.datasets.source import Task
from qreferee.datasets.tables.names import loose
from qreferee.spelling import setting
from qreferee.strict import Strict

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")
# Those that could as well be the name of a class.
DOUBTFUL_LABELS = ("NA", "N/A", "n/a", "NULL", "null")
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


class FileFormat(Strict):
    """How a file is cut into cells, and how it writes numbers and gaps. What is unset is found."""

    # YAML reads a column named 7 as a number.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    separator: str | None = Field(
        None,
        pattern=r'^[^"\r\n]$',
        description="The character between cells; a space for runs of them.",
    )
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    thousands: Literal[",", ".", " ", "'"] | None = Field(
        None, description="The mark between thousands, if numbers have one."
    )
    header_row: int | None = Field(
        None, ge=0, description="The line of the column names, from 1; 0 if there are none."
    )
    header_lines: int = Field(
        1, ge=1, description="The lines of the header. Those after the first are skipped."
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
        return ["", *MISSING_WORDS, *self.declared_marks(column)]

    def declared_marks(self, column: str) -> list[str]:
        return [str(code) for code in self.declared_codes(column) or []]


class TableSettings(FileFormat):
    """The files of a table, the roles of its columns, and how its rows are split."""

    path: str | Annotated[list[str], Field(min_length=1)] = Field(
        description="The file, relative to the project, or several with the same columns."
    )
    test_data: str | None = Field(None, description="A file whose rows are the held-back ones.")
    target: str = Field(description="The column to predict.")
    task: Task | None = Field(None, description="Found from the target if unset.")
    label_case: Literal["merge", "keep"] | None = Field(
        None, description="Whether labels that differ only in letter case are one class."
    )
    na_labels: Literal["keep", "drop"] | None = Field(
        None, description="Whether a label such as NA or null is a class, or its rows are dropped."
    )
    numbers: Words = Field([], description="Columns to use as numbers, whatever they seem.")
    text: Words = Field([], description="Columns to use as categories, whatever they seem.")
    not_missing: Words = Field([], description="Words such as NA that are real values here.")
    ignore: dict[str, str] = Field({}, description="Columns to leave out, each with the reason.")
    columns: Words = Field([], description="The order of the inputs. Others follow, by name.")
    row_shape: Annotated[list[PositiveInt], Field(min_length=2)] | None = Field(
        None, description="The shape of a row that is an image or a sequence, such as [1, 8, 8]."
    )
    keep_outliers: Words = Field(
        [], description="Columns whose wild values or stray labels are real."
    )
    id: str | None = Field(None, description="The column that names each row.")
    group: str | None = Field(None, description="Rows that share this column stay together.")
    group_pattern: str | None = Field(
        None, description="A regular expression whose first brackets pick the group from `group`."
    )
    time: Words = Field([], description="The column or columns of the time by which rows split.")
    time_format: str | None = Field(
        None, description="The times' form in strptime codes, with a space between columns."
    )
    rows: Literal["independent", "ordered"] | None = Field(
        None, description="Split rows at random whatever they seem, or by their order in the file."
    )
    held_back_share: float = Field(
        0.25, ge=0, le=0.8, description="The share of rows that only a frozen study scores."
    )

    @field_validator("ignore", mode="before")
    @classmethod
    def _reasons_are_optional(cls, given: object) -> object:
        names = [given] if isinstance(given, str) else given
        if isinstance(names, list | tuple):
            return {str(name): "by request" for name in names}
        return given

    @field_validator("group_pattern")
    @classmethod
    def _has_brackets(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and not re.compile(pattern).groups:
                raise ValueError("needs brackets around the group's part, as in ^([^_]+)_")
        except re.error as error:
            raise ValueError(f"is no regular expression: {error}") from None
        return pattern

    @model_validator(mode="after")
    def _one_way_to_split(self) -> Self:
        if len(ways := [key for key in ("group", "time", "rows") if getattr(self, key)]) > 1:
            raise ValueError(
                f"{setting(ways[0])} and {setting(ways[1])} both say how to split rows. Keep one."
            )
        for key, needed in (("group_pattern", "group"), ("time_format", "time")):
            if getattr(self, key) and not getattr(self, needed):
                raise ValueError(f"{setting(key)} needs {setting(needed)}.")
        if len(set(self.paths)) < len(self.paths):
            raise ValueError(
                f"a file is named twice under {setting('path')} and {setting('test_data')}."
            )
        return self

    @property
    def paths(self) -> list[str]:
        """Every file, with the test file last."""
        training = [self.path] if isinstance(self.path, str) else self.path
        return [*training, *([self.test_data] if self.test_data else [])]

    @property
    def says_how_rows_relate(self) -> bool:
        return bool(self.group or self.time or self.rows)

    def missing_marks(self, column: str) -> list[str]:
        keeps_labels = column == self.target and self.na_labels == "keep"
        real = [*self.not_missing, *(DOUBTFUL_LABELS if keeps_labels else ())]
        return [mark for mark in super().missing_marks(column) if mark not in real]
