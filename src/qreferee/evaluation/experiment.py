"""The part of a protocol that says what is fitted: data sets, seeds, sweeps, arms and budget."""

from contextlib import suppress
from functools import cached_property
from math import prod
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from qreferee.datasets.registry import parse_source
from qreferee.datasets.source import Profile, Source
from qreferee.evaluation.arm import Arm, check_only, distinct
from qreferee.evaluation.metrics import Metric, MetricName
from qreferee.evaluation.operator import LIMIT_AXES, Limit
from qreferee.evaluation.parity import Parity, check_declared_trials, check_width
from qreferee.evaluation.policies import PolicyName
from qreferee.evaluation.series_arm import SeriesArm, memory_faults
from qreferee.evaluation.splits import Splitter, make_splitter
from qreferee.evaluation.variant import COLUMNS, Variant
from qreferee.models.contract import Choice, FeatureMap, Scaling, Shape
from qreferee.strict import Name, Seed, Strict, explain

MAX_VARIANTS = 20_000
MAX_RANK = 1024
Seeds = Annotated[list[Seed], Field(max_length=10_000), AfterValidator(distinct)]
Limits = Annotated[list[Limit], AfterValidator(distinct)]


class Sweep(Strict):
    rank: Annotated[list[Annotated[int, Field(ge=1, le=MAX_RANK)]], AfterValidator(distinct)] = (
        Field([], description="Principal components kept. If absent, all columns pass unrotated.")
    )
    policy: Annotated[list[PolicyName], AfterValidator(distinct)] = Field(
        [], description="How every matched arm's columns are chosen."
    )
    train_size: Annotated[list[Annotated[int, Field(ge=8)]], AfterValidator(distinct)] = Field(
        [], description="Rows for training and validation together. Every arm is retuned at each."
    )
    l1_limit: Limits = Field([], description="Values of parity.operator.l1, for weighted arms.")
    l2_limit: Limits = Field([], description="Values of parity.operator.l2, for weighted arms.")

    @property
    def axes(self) -> dict[str, list[Any]]:
        return {axis: values for axis, values in self.model_dump().items() if values}


def _parse_arm(entry: Any, info: ValidationInfo) -> Arm:
    """What an arm may say depends on whether the data sets are series."""
    if "datasets" not in info.data:
        # They were refused, so only a fault under both readings is worth reporting.
        with suppress(ValidationError):
            return SeriesArm.model_validate(entry)
    on_series = any(source.is_series for source in info.data.get("datasets", {}).values())
    return (SeriesArm if on_series else Arm).model_validate(entry)


class Experiment(Strict):
    """Everything in a protocol that decides what is fitted, and on which rows."""

    datasets: dict[Name, Annotated[SerializeAsAny[Source], BeforeValidator(parse_source)]] = Field(
        min_length=1
    )
    seeds: Seeds = Field(min_length=2, description="Each redraws the training rows and the models.")
    folds: int | None = Field(
        None, ge=2, le=20, description="Cross-validate in this many folds, in place of one split."
    )
    sweep: Sweep = Sweep()
    metric: MetricName = "balanced_accuracy"
    error_floor: float = Field(
        1e-6, gt=0, lt=1, description="Errors under this share of the target's spread tie."
    )
    parity: Parity = Parity()
    arms: dict[Name, Annotated[Arm, BeforeValidator(_parse_arm)]] = Field(min_length=1)

    @property
    def on_series(self) -> bool:
        return any(source.is_series for source in self.datasets.values())

    @property
    def scoring(self) -> Metric:
        return Metric(self.metric)

    @property
    def has_circuit(self) -> bool:
        return any(arm.declaration.has_fixed_inputs for arm in self.arms.values())

    @property
    def scalings(self) -> list[Scaling]:
        """The scalings that every arm tunes over. A series' inputs have no units to keep."""
        if self.parity.scaling or not self.has_circuit:
            return list(dict.fromkeys(self.parity.scaling or ["standard"]))
        return ["standard", "unit"] if self.on_series else ["standard", "given", "unit"]

    @property
    def searches(self) -> list[list[int]]:
        """The seeds that each search serves: its own alone, or with tuning seeds a share of all."""
        seeds = sorted(self.seeds)
        count = min(self.parity.searches, len(seeds)) if self.parity.tuning_seeds else len(seeds)
        return [seeds[number::count] for number in range(count)]

    @property
    def seeds_share_searches(self) -> bool:
        return len(self.searches) < len(self.seeds)

    def data_seeds(self) -> list[int]:
        return sorted([*self.seeds, *self.parity.tuning_seeds])

    def shared(self, dataset: str, profile: Profile) -> dict[str, Any]:
        """What all the cells of one data set have in common."""
        return {
            "dataset": dataset,
            "metric": self.metric,
            "penalties": self.parity.penalties,
            "refit": self.parity.refit,
            "scaling": self.datasets[dataset].scaling,
            "row_shape": profile.row_shape,
        }

    def splitter(self, dataset: str, profile: Profile, draft: bool) -> Splitter:
        """An official test split is scored as it stands, and never used to fit."""
        source, official = self.datasets[dataset], profile.official and not draft
        caps = (source.train, source.validation, source.test)
        return make_splitter(None if official else self.folds, caps, draft)

    @cached_property
    def all_variants(self) -> dict[str, list[Variant]]:
        variants = {}
        for name, arm in self.arms.items():
            try:
                variants[name] = [*arm.variants(name, self.sweep.axes, self.parity, self.scalings)]
            except ValidationError as error:
                raise ValueError(explain(error, within=f"arms.{name}")) from None
            for variant in variants[name]:
                # A model that is built for the table's columns has no input to spare for a flag,
                # and so its rivals get none either.
                variant.flags_gaps = arm.role == "challenger" or "given" not in self.scalings
                if variant.rank and self.has_circuit and not self.on_series:
                    variant.search[COLUMNS] = Choice(choices=["columns", "components"])
        self._assign_pool([v for group in variants.values() for v in group if v.policy != "fixed"])
        return variants

    def variants(self, dataset: str, arm: str | None = None) -> list[Variant]:
        """What is fitted on one data set, for one arm or for all."""
        return [
            variant
            for name in ([arm] if arm else self.arms)
            if dataset in self.arms[name].only.get("dataset", [dataset])
            for variant in self.all_variants[name]
        ]

    def _assign_pool(self, selecting: list[Variant]) -> None:
        models = (variant.typical_model for variant in selecting)
        shape = Shape(0, 1, self.parity.columns, pooled=True)
        offered = (model.own_width(shape) for model in models if isinstance(model, FeatureMap))
        pool = self.parity.pool or next(filter(None, offered), None)
        for variant in selecting:
            if variant.family != "features" or not variant.is_matched or not variant.exact:
                raise ValueError(f"arms.{variant.arm}.policy needs a matched arm and parity.width")
            if pool is None or pool < variant.width:
                raise ValueError(
                    f"arms.{variant.arm}.policy needs a parity.pool of at least the width"
                )
            variant.pool = pool
            if variant.policy == "weighted":
                swept = LIMIT_AXES.keys() & self.sweep.axes
                limits = {LIMIT_AXES[axis]: variant.where[axis] for axis in swept}
                variant.operator = self.parity.operator.model_copy(update=limits)

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        parity = self.parity
        if len({source.is_series for source in self.datasets.values()}) > 1:
            raise ValueError("datasets: tables and series need a protocol each")
        if self.on_series and parity.width:
            raise ValueError("parity.width: on a series each arm tunes its size; use max_width")
        if self.sweep.train_size and self.on_series:
            raise ValueError("sweep.train_size: only a table has this")
        if self.folds and self.on_series:
            raise ValueError("folds: a series is scored on its last stretch, and has no folds")
        if self.folds and parity.tuning_seeds:
            raise ValueError(
                "parity.tuning_seeds: with folds, they would tune on rows that are then scored"
            )
        sized = (arm.needs_width for arm in self.arms.values())
        if (any(sized) or self.on_series) and not (parity.width or parity.max_width):
            raise ValueError("parity: give either 'width' or 'max_width'")
        readouts = {parity.readout, *(arm.readout for arm in self.arms.values())}
        if "logistic" in readouts and not self.scoring.classifies:
            raise ValueError(f"parity.readout: a logistic readout does not suit {self.metric}")
        for key in ("memory", "washout"):
            if getattr(parity, key) is not None and not self.on_series:
                raise ValueError(f"parity.{key}: only a series has this")
        seen = set(self.seeds)
        for seed in parity.tuning_seeds:
            if seed in seen:
                raise ValueError(
                    f"parity.tuning_seeds: {seed} is already among the seeds or tuning seeds. A "
                    "seed that chose the settings must not score them."
                )
            seen.add(seed)
        for name, arm in self.arms.items():
            for dataset in arm.only.get("dataset", list(self.datasets)):
                source = self.datasets.get(str(dataset))
                forecast = source is None or getattr(source, "steps_ahead", 0) > 0
                if arm.declaration.reads == "present" and not forecast:
                    raise ValueError(
                        f"arms.{name}: {arm.model} needs a series that forecasts its own values, "
                        f"which '{dataset}' is not. Keep it to the others with `only`."
                    )
        return self

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        shared = self.sweep.axes
        sizes = (prod(map(len, (shared | arm.sweep).values())) for arm in self.arms.values())
        if sum(sizes) > MAX_VARIANTS:
            raise ValueError(f"the sweeps multiply to more than {MAX_VARIANTS:,} variants")
        # Each of several models under test has its own width and inputs, which its rivals share.
        tested = [arm for arm in self.arms.values() if arm.role == "quantum"]
        several = tested if len(tested) > 1 else []
        widths = (None, self.parity.width, *(arm.width for arm in several))
        whole_rows = any(arm.all_columns for arm in several)
        for name, arm in self.arms.items():
            check_only(arm.only, {"dataset": list(self.datasets), **shared}, f"arms.{name}.")
            if "policy" in shared and (arm.policy != "fixed" or "policy" in arm.sweep):
                raise ValueError(f"arms.{name}.policy: sweep.policy already sets it for all arms")
            unequal = {
                "trials": arm.trials not in (None, self.parity.trials),
                "width": arm.width not in widths and arm.role != "challenger",
                "readout": arm.readout not in (None, self.parity.readout)
                and arm.role != "challenger",
            }
            if arm.all_columns and arm.role != "challenger" and not (arm.naive or whole_rows):
                raise ValueError(
                    f"arms.{name}.all_columns breaks parity: matched arms all get the same inputs"
                )
            for key in (key for key, differs in unequal.items() if differs and not arm.naive):
                raise ValueError(
                    f"arms.{name}.{key} breaks parity: every arm gets parity.{key}. "
                    "Remove it, or mark the arm `naive: true`."
                )
        weighted = any(v.operator for group in self.all_variants.values() for v in group)
        for axis in (axis for axis in LIMIT_AXES if axis in shared and not weighted):
            raise ValueError(f"sweep.{axis}: no arm has `policy: weighted`, which it would limit")
        for variants in self.all_variants.values():
            for variant in variants:
                check_width(variant, inputs=1)
                check_declared_trials(variant)
                if not variant.naive and (keys := memory_faults(variant, self.parity)):
                    raise ValueError(
                        f"arms.{variant.arm}.{keys[0]} breaks parity: every arm tunes it over "
                        "parity.memory. Remove it, or mark the arm `naive: true`."
                    )
        return self
