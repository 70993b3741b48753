"""An arm as a protocol states it, and the variants that it stands for."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from qreferee.evaluation.operator import LIMIT_AXES
from qreferee.evaluation.parity import MAX_TRIALS, Parity
from qreferee.evaluation.policies import PolicyName
from qreferee.evaluation.variant import DRAW, SCALING, TRAIN_SIZE, WIDTH, ReadoutName, Role, Variant
from qreferee.models.contract import (
    MAX_WIDTH,
    Choice,
    FeatureMap,
    Model,
    Range,
    Scalar,
    Scaling,
    Space,
)
from qreferee.models.registry import model_class
from qreferee.strict import Strict, unknown


def distinct(values: list[Any]) -> list[Any]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{value} is listed twice")
    return values


def check_only(only: dict[str, list[Any]], axes: dict[str, list[Any]], within: str = "") -> None:
    """Refuse an `only` that names an axis or a value that is not among `axes`."""
    for axis, kept in only.items():
        if axis not in axes:
            raise ValueError(f"{within}only: {unknown('axis', axis, axes)}")
        for value in kept:
            if value not in axes[axis]:
                raise ValueError(f"{within}only: {unknown(axis, value, set(map(str, axes[axis])))}")


def _known_model(name: str) -> str:
    model_class(name)
    return name.lower()


Axis = Annotated[list[Scalar], Field(min_length=1, max_length=1000), AfterValidator(distinct)]


class Arm(Strict):
    """An entry under `arms`: a model, and its part in the comparison.

    Any other key fixes one of the model's parameters, which is then not searched.
    """

    model_config = ConfigDict(extra="allow")

    role: Role
    model: Annotated[str, AfterValidator(_known_model)]
    search: dict[str, Space] = Field({}, description="Ranges that replace or add to the model's.")
    sweep: dict[str, Axis] = Field({}, description="Parameter values, each tuned afresh.")
    only: dict[str, Axis] = Field(
        {}, description="Run at these values of dataset or a sweep alone."
    )
    policy: PolicyName = Field("fixed", description="How columns are chosen from a pool.")
    draws: int = Field(1, ge=1, le=1000, description="Draws of its weights to choose among.")
    naive: bool = Field(False, description="The arm breaks parity on purpose.")
    trials: int | None = Field(None, ge=1, le=MAX_TRIALS, description="For a naive arm.")
    width: int | None = Field(
        None,
        ge=1,
        le=MAX_WIDTH,
        description="For a naive arm, a challenger, or one of several models under test.",
    )

    readout: ReadoutName | None = Field(None, description="For a naive arm or challenger.")
    all_columns: bool | None = Field(
        None, description="Skip sweep.rank. By default a challenger does, unless `only` has a rank."
    )

    on_series: ClassVar[bool] = False
    stage_keys: ClassVar[tuple[str, ...]] = ()

    @property
    def declaration(self) -> type[Model]:
        return model_class(self.model, self.on_series)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.model_extra or {}

    @classmethod
    def _in_models_case(cls, values: dict[str, Any], model: str) -> dict[str, Any]:
        """Built-in parameters may be typed in any letter case. A user's own keep theirs."""
        known = (*model_class(model, cls.on_series).model_fields, *cls.stage_keys, "policy")
        keys = distinct([key.lower() if key.lower() in known else key for key in values])
        return dict(zip(keys, values.values(), strict=True))

    @field_validator("search", "sweep")
    @classmethod
    def _accept_any_case(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        return cls._in_models_case(values, info.data["model"]) if "model" in info.data else values

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        # The record is frozen, and only now is its model known.
        spelt = self._in_models_case(self.parameters, self.model)
        object.__setattr__(self, "__pydantic_extra__", spelt)
        model = self.declaration
        known = [*model.model_fields, *self.stage_keys]
        named = [*self.parameters, *self.sweep, *self.search]
        if "policy" in self.model_fields_set and self.policy != "fixed":
            named.append("policy")
        for key in named:
            if named.count(key) > 1:
                raise ValueError(f"'{key}' may be fixed, swept or searched, but only one of these")
            if model.model_config["extra"] == "forbid" and key not in (*known, "policy"):
                raise ValueError(unknown("key", key, [*known, *Arm.model_fields]))
        for axis in sorted(self.sweep.keys() & {"dataset", "rank", TRAIN_SIZE, *LIMIT_AXES}):
            raise ValueError(f"sweep: '{axis}' names an axis that all arms share. Use another name")
        for policy in self.sweep.get("policy", []):
            if policy not in get_args(PolicyName):
                raise ValueError(unknown("policy", policy, get_args(PolicyName)))
        if self.role == "classical" and model.arm_family is None:
            raise ValueError(f"'{self.model}' has its own readout, so its 'role' is challenger")
        return self

    @property
    def needs_width(self) -> bool:
        """Whether its size comes from the protocol's `parity`."""
        has_size = self.declaration.arm_family in ("features", "trained")
        return has_size and self.width is None and self.model != "linear"

    def gets_all_columns(self, shared: dict[str, list[Any]]) -> bool:
        """Whether it reads the table's own columns where other arms get principal components."""
        if self.on_series or "rank" not in shared or self.all_columns is not None:
            return bool(self.all_columns) and not self.on_series
        at_a_rank = "rank" in self.only or self.declaration.has_fixed_inputs
        return self.role == "challenger" and not at_a_rank

    def _points(self, shared: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
        """The swept values of each variant. Only a weighted one has limits to sweep."""
        follows = {
            "policy": self.declaration.arm_family == "features" and self.role != "challenger",
            "rank": not self.gets_all_columns(shared),
            TRAIN_SIZE: True,
        }
        axes = {axis: values for axis, values in shared.items() if follows.get(axis)} | self.sweep
        limits = {axis: shared[axis] for axis in LIMIT_AXES if axis in shared}
        for point in _grid(axes):
            is_weighted = point.get("policy", self.policy) == "weighted"
            for where in (point | each for each in _grid(limits if is_weighted else {})):
                if all(where[axis] in kept for axis, kept in self.only.items() if axis in where):
                    yield where

    def variants(
        self, name: str, shared: dict[str, list[Any]], parity: Parity, scalings: list[Scaling]
    ) -> Iterator[Variant]:
        """One variant per point of the shared sweep and the arm's own; `pool` is left unset."""
        model = self.declaration
        first = model.first_scaling if model.first_scaling in scalings else scalings[0]
        rescales = len(scalings) > 1 and model.first_scaling and model.reads == "inputs"
        redraws = self.draws > 1 and model.has_random_weights
        # A model with a size of its own is the same whatever the others' width, and is fitted once.
        is_sized = model.arm_family in ("features", "trained") or self.on_series
        for where in self._points(shared):
            fixed = self.parameters | {axis: where[axis] for axis in self.sweep if axis != "policy"}
            usual = {key: v for key, v in model.search_space(fixed).items() if key not in fixed}
            variant = Variant(
                arm=name,
                role=self.role,
                model=self.model,
                naive=self.naive,
                where=where,
                rank=where.get("rank"),
                policy=where.get("policy", self.policy),
                fixed=fixed,
                search=usual
                | self.search
                | ({SCALING: Choice(choices=scalings)} if rescales else {})
                | ({DRAW: Choice(choices=[*range(self.draws)])} if redraws else {}),
                trials=self.trials or parity.trials,
                width=self.width or (parity.columns if is_sized else 1),
                exact=parity.width is not None or self.width is not None or not is_sized,
                pool=None,
                readout=self.readout or ("ridge" if self.role == "challenger" else parity.readout),
                scaling=first,
            )
            yield _completed(self._staged(variant, parity))

    def _staged(self, variant: Variant, parity: Parity) -> Variant:
        """The variant with the settings of any stage around its model."""
        return variant


def _grid(axes: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def _completed(variant: Variant) -> Variant:
    """Validate the model over its search space, and fill in what the arm leaves unsaid."""
    typical, *_ = [variant.configured(setting) for setting in variant.extreme_settings()]
    variant.fixed = typical.model_dump(mode="json", exclude=set(variant.search))
    tunes_width = isinstance(typical, FeatureMap) and not variant.exact
    if tunes_width and typical.takes_width(variant.shape({}, 0, 1)):  # type: ignore[attr-defined]
        least = max(1, variant.width // 16)
        variant.search[WIDTH] = Range(low=least, high=variant.width, log=True, integer=True)
    return variant
