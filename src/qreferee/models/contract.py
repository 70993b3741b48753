"""What the pipeline asks of a model. An instance is one setting of its parameters.

A model's module is imported to validate a protocol, so it loads heavy libraries only in `build`.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from qreferee.datasets.source import Source
from qreferee.errors import ModelError
from qreferee.strict import Strict

Scalar = bool | int | float | str | None
# What an arm's matched rivals must share with it: a readout, a kernel solver or a way of training.
Family = Literal["features", "kernel", "trained"]
Scaling = Literal["given", "standard", "unit"]


class FailedTrial(ModelError):
    """A model has no answer at one setting, as when it gives NaN. Other settings may still work."""


class Range(Strict):
    """A searched number. With `integer`, only whole values are tried."""

    low: float
    high: float
    log: bool = False
    integer: bool = False

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high:
            raise ValueError("'low' must be less than 'high'")
        if self.log and self.low <= 0:
            raise ValueError("a log scale needs 'low' above 0")
        if self.integer and not (self.low.is_integer() and self.high.is_integer()):
            raise ValueError("an integer range needs whole numbers for 'low' and 'high'")
        return self

    def extremes(self) -> list[Any]:
        return [int(end) if self.integer else end for end in (self.low, self.high)]

    def holds(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high

    def position(self, value: float) -> float:
        """Where a value lies on the range's own scale, from 0 at `low` to 1 at `high`."""
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def at(self, position: float) -> Any:
        """The inverse of `position`, kept within the range."""
        if self.log:
            value = self.low * (self.high / self.low) ** position
        else:
            value = self.low + (self.high - self.low) * position
        value = float(min(max(value, self.low), self.high))
        return round(value) if self.integer else value

    def moved(self, value: float, share: float) -> Any:
        """The value after a step of this share of the range. A whole number moves by at least 1."""
        after = self.at(self.position(value) + share)
        nearest = value + (1 if share > 0 else -1)
        return nearest if self.integer and after == value and self.holds(nearest) else after


class Choice(Strict):
    """A searched value from a list."""

    choices: list[Scalar | list[Scalar]] = Field(min_length=1, max_length=1000)

    def extremes(self) -> list[Any]:
        return list(self.choices)

    def holds(self, value: Any) -> bool:
        return value in self.choices

    def at(self, position: float) -> Any:
        return self.choices[int(position * len(self.choices))]


def _parse_space(given: Any) -> Any:
    if isinstance(given, list):
        return Choice(choices=given)
    if isinstance(given, Range | Choice):
        return given
    if not isinstance(given, dict):
        raise ValueError("needs {low: ..., high: ...} or a list of choices")
    return (Choice if "choices" in given else Range).model_validate(given)


Space = Annotated[
    Range | Choice, BeforeValidator(_parse_space, json_schema_input_type=Range | Choice | list[Any])
]


@dataclass(frozen=True)
class Shape:
    """The size of a job for a model. `pooled` asks for candidates that a policy will thin out."""

    rows: int
    inputs: int
    width: int
    pooled: bool = False


@dataclass(frozen=True)
class Request:
    """What to build. `folder` holds the files that the model's `files` names."""

    shape: Shape
    seed: int
    task: Literal["classification", "regression"]
    folder: Path


class Model(Strict):
    """A kind of model that an arm can name, at one setting of its parameters.

    `search` is the default search space. The fields' defaults are always the first trial.
    What `build` returns may have `diagnostics(z)`, a dictionary of plain values for the report.
    """

    label: ClassVar[str]
    arm_family: ClassVar[Family | None] = None
    search: ClassVar[dict[str, Range | Choice]] = {}
    reads: ClassVar[Literal["inputs", "row_ids", "present"]] = "inputs"
    # On a series: where its first trial departs from the memory stage's defaults.
    first_memory: ClassVar[dict[str, int]] = {}
    # The scaling of its first trial, or None if rescaling a column cannot change the model.
    first_scaling: ClassVar[Scaling | None] = "standard"
    # A circuit is built for a number of inputs, so it is never handed every column instead.
    has_fixed_inputs: ClassVar[bool] = False
    # Whether a column can be computed without the rest, so that a policy's discards cost nothing.
    separate_columns: ClassVar[bool] = False

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        """The default search space of an arm that fixes these parameters."""
        return cls.search

    @abstractmethod
    def build(self, request: Request) -> Any:
        """An unfitted object in scikit-learn's style."""

    @abstractmethod
    def multiply_adds(self, shape: Shape) -> float | None:
        """The counted cost of one predicted row, before any shared readout. None if unknown."""

    def shots_per_row(self, shape: Shape) -> int:
        """The shots that one predicted row takes, over all measurement settings."""
        return 0

    def seconds(self, shape: Shape) -> float:
        """A rough time for one trial, which only sizes jobs and estimates."""
        return shape.rows * (self.multiply_adds(shape) or 1e5) / 4e9

    def files(self) -> list[str]:
        """The user's own files behind the model, relative to the project. A freeze keeps them."""
        return []

    @property
    def is_users(self) -> bool:
        """Whether the user wrote it, so that nothing can be assumed of how it behaves."""
        return bool(self.files())

    def check_use(self, folder: Path, source: Source) -> None:
        """Raise `ValueError`, naming the key, if those files cannot serve on that data."""

    def caveat(self) -> str | None:
        """What the report must say of an arm with this model."""
        return None

    def controls(self) -> dict[str, dict[str, Any]]:
        """This model without entanglement: each control's name, and the arm's keys that differ."""
        return {}

    @property
    def is_twin(self) -> bool:
        """Whether it was derived from a user's circuit, and so may have lost some of its inputs."""
        return False


class FeatureMap(Model):
    """A model that builds a transformer, whose features go to the shared readout."""

    arm_family = "features"

    def own_width(self, shape: Shape) -> int | None:
        """The width that the parameters dictate, or None if it takes the one asked for."""
        return None

    def takes_width(self, shape: Shape) -> bool:
        """Whether its size follows the width asked for, which is then tuned under a cap."""
        return self.own_width(shape) is None


class Kernel(Model):
    """A model that builds a kernel, whose Gram matrices go to the shared solver.

    What it builds has `fit(z, y)` and `gram(a, b=None)`, of shape (rows of a, rows of b).
    """

    # The solver's time grows as the cube of this.
    max_rows: int = Field(4000, ge=10, le=20_000, description="Fit on no more rows than this.")

    arm_family = "kernel"


class Predictor(Model):
    """A model that builds an estimator with a readout of its own."""

    max_rows: int | None = Field(None, ge=10, description="Train on no more rows than this.")


class Trained(Predictor):
    """A model whose weights are trained by gradient steps. Its width counts its parameters.

    Once fitted, its estimator has `n_parameters_`, and `training_`: a phrase that names the head,
    loss, optimiser and steps that were used. The audits compare both between arms.
    """

    arm_family = "trained"
