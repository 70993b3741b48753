"""What the pipeline asks of a model. An instance is one setting of its parameters.

A model's module is imported to validate a protocol, so it loads heavy libraries only in `build`.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from qreferee.datasets.source import Source
from qreferee.errors import ModelError
from qreferee.findings import Departure
from qreferee.strict import Strict

Scalar = bool | int | float | str | None
# What an arm's matched rivals must share with it: a readout, a kernel solver, a way of training,
# or the user's own classical shell around the quantum parts.
Family = Literal["features", "kernel", "trained", "shell"]
Scaling = Literal["given", "standard", "unit"]
# An approximation is the same circuit simulated in another way: without its noise, or truncated.
ComparisonKind = Literal["unentangled", "matched", "approximation", "challenger"]
MAX_WIDTH = 20_000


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


# The draws that are set against a user's given weights, past any that tuning may choose.
CHECKING_DRAWS = range(1000, 1016)


@dataclass(frozen=True)
class Request:
    """What to build.

    `folder` holds the files that the model's `files` names, and `objects` what was handed to
    `referee`, by its `code`. Rows come flat, and `row_shape` is the shape that each had. A model
    that was given its weights redraws them, unless `draw` is 0. Of the rows that it is fitted
    on, the first `tuned_rows` are those that tuning fitted it on.
    """

    shape: Shape
    seed: int
    task: Literal["classification", "regression"]
    folder: Path
    objects: Mapping[str, Any] = field(default_factory=dict)
    row_shape: tuple[int, ...] | None = None
    draw: int = 0
    tuned_rows: int | None = None


@dataclass(frozen=True)
class Comparison:
    """An arm to set against a model. Only the kind "unentangled" is evidence about entanglement."""

    name: str
    kind: ComparisonKind
    entry: dict[str, Any]


class Model(Strict):
    """A kind of model that an arm can name, at one setting of its parameters.

    `search` is the default search space. The fields' defaults are always the first trial.
    What `build` returns may have `diagnostics(z)`, a dictionary of plain values for the report.
    Under "departures" it lists, as dictionaries, those that showed only as it ran.
    """

    label: ClassVar[str]
    arm_family: ClassVar[Family | None] = None
    search: ClassVar[dict[str, Range | Choice]] = {}
    # What its unentangled twins lack, unless its diagnostics name another.
    resource: ClassVar[str] = "entanglement"
    # The libraries that it runs on, beside those of any circuit in it, for the methods to cite.
    libraries: ClassVar[tuple[str, ...]] = ()
    reads: ClassVar[Literal["inputs", "row_ids", "present"]] = "inputs"
    # On a series: where its first trial departs from the memory stage's defaults.
    first_memory: ClassVar[dict[str, int]] = {}
    # The scaling of its first trial, or None if rescaling a column cannot change the model.
    first_scaling: ClassVar[Scaling | None] = "standard"
    # A circuit is built for a number of inputs, so it is never handed every column instead.
    has_fixed_inputs: ClassVar[bool] = False
    # Whether a column can be computed without the rest, so that a policy's discards cost nothing.
    separate_columns: ClassVar[bool] = False
    # Whether another seed gives it other weights, so that it can try several draws of them.
    has_random_weights: ClassVar[bool] = False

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

    def departures(self) -> list[Departure]:
        """How these parameters make it differ from what the user gave."""
        return []

    def described(self) -> str:
        """What it is, in words."""
        return self.label

    def comparisons(self) -> list[Comparison]:
        """The arms that are made from this one. Each entry holds the keys that differ."""
        return []

    @property
    def is_twin(self) -> bool:
        """Whether it is a user's circuit made classical, and so may have lost some inputs."""
        return False

    @property
    def is_derived(self) -> bool:
        """Whether it is another arm's code, with the quantum part replaced."""
        return self.is_twin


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


class Shelled(Predictor):
    """A user's whole model, with each quantum part as it is or replaced. The rest stays theirs.

    Once fitted, its estimator has `n_parameters_` and `training_`, as a trained model's does.
    """

    twin: str | None = Field(None, description="Each quantum part becomes this twin of itself.")
    stand_in: str | None = Field(None, description="Each becomes this classical part.")

    arm_family = "shell"
    has_fixed_inputs = True

    @property
    def is_twin(self) -> bool:
        return self.twin is not None

    @property
    def is_derived(self) -> bool:
        return self.is_twin or self.stand_in is not None
