"""The budget that all arms share, and the check that a variant keeps to it."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from qreferee.evaluation.memory import MemoryRanges
from qreferee.evaluation.operator import OperatorLimits
from qreferee.evaluation.variant import ReadoutName, Variant
from qreferee.models.contract import MAX_WIDTH, FeatureMap, Scaling
from qreferee.strict import Seed, Strict

MAX_TRIALS = 10_000


class Parity(Strict):
    """What every arm is given, so that a gap is owed to the model alone."""

    width: int | None = Field(
        None, ge=1, le=MAX_WIDTH, description="Each matched arm's features, or parameters."
    )
    max_width: int | None = Field(
        None,
        ge=2,
        le=MAX_WIDTH,
        description="Instead of width: a cap under which arms tune theirs.",
    )
    trials: int = Field(16, ge=1, le=MAX_TRIALS, description="Tuning trials for every arm.")
    readout: ReadoutName = Field("ridge", description="What every arm's features are given to.")
    scaling: list[Scaling] | None = Field(
        None,
        min_length=1,
        max_length=3,
        description="The scalings of the columns that every arm tunes over. By default all that "
        "apply if an arm is a user's circuit, and else standard alone.",
    )
    pool: int | None = Field(
        None,
        ge=1,
        le=MAX_WIDTH,
        description="Candidate columns that a policy chooses from; by default the quantum arm's.",
    )
    penalties: list[Annotated[float, Field(gt=0)]] = Field(
        [10.0**power for power in range(-8, 2)],
        min_length=1,
        max_length=200,
        description="The readout's grid of λ, in the penalty nλ.",
    )
    operator: OperatorLimits = Field(OperatorLimits(), description="For the weighted policy.")
    refit: bool = Field(False, description="Refit the readout on training and validation rows.")
    tuning_seeds: list[Seed] = Field(
        [],
        max_length=100,
        description="Tune on these seeds, which score nothing. If absent, each seed tunes itself.",
    )
    searches: int = Field(
        3, ge=3, le=1000, description="With tuning_seeds: independent searches, which seeds share."
    )
    memory: MemoryRanges | None = Field(
        None, description="On a series: the ranges of the memory stage that every arm tunes."
    )
    washout: int | None = Field(
        None,
        ge=0,
        description="On a series: the first steps, which only drive the models. By default a "
        "tenth of the steps that are not held back, and at most 200.",
    )

    @model_validator(mode="after")
    def _check_one_width(self) -> Self:
        if self.width and self.max_width:
            raise ValueError("give either 'width' or 'max_width'")
        return self

    @property
    def columns(self) -> int:
        return self.width or self.max_width or 1


def width_fault(variant: Variant, width: int) -> str | None:
    """Why a feature map that gives `width` columns breaks parity, if it does."""
    if variant.pool is not None:
        return None if width == variant.pool else f"parity.pool is {variant.pool}"
    if variant.naive or not variant.is_matched:
        return None
    if variant.exact:
        return None if width == variant.width else f"parity.width is {variant.width}"
    return None if width <= variant.width else f"parity.max_width is {variant.width}"


def check_declared_trials(variant: Variant) -> None:
    if (variant.declared_trials or 0) > variant.trials and not variant.naive:
        raise ValueError(
            f"arms.{variant.arm}.declared_trials breaks parity: the other arms get only "
            f"{variant.trials}. Raise parity.trials, or mark the arm `naive: true`."
        )


def check_width(variant: Variant, inputs: int) -> None:
    """Refuse a variant whose own parameters dictate a width that breaks parity."""
    for setting in variant.extreme_settings():
        model = variant.configured(setting)
        if not isinstance(model, FeatureMap):
            return
        width = model.own_width(variant.shape(setting, 0, inputs))
        if width is not None and (fault := width_fault(variant, width)):
            raise ValueError(
                f"arms.{variant.arm} breaks parity: it gives {width} columns, but {fault}. "
                "Change either, or mark the arm `naive: true`."
            )
