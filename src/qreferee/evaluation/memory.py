"""The memory stage that every arm gets on a series: a window, leaky averages and a classical block.

Any of these can win a benchmark alone, so none belongs to a model.
"""

from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from qreferee.models.contract import Choice, FeatureMap, Model, Range, Shape, Space
from qreferee.strict import Strict


class Memory(Strict):
    """One setting of the stage. The defaults are the first trial, unless a model has its own."""

    window: int = Field(10, ge=1, le=1000, description="The latest steps that the model reads.")
    averages: int = Field(1, ge=0, le=10, description="Leaky averages of the model's features.")
    average_rate: float = Field(
        0.2, gt=0, le=1, description="The first average's rate; each further one halves it."
    )
    block: int = Field(10, ge=0, le=1000, description="The latest steps given to the readout.")

    @property
    def rates(self) -> list[float]:
        return [self.average_rate / 2**index for index in range(self.averages)]

    def within(self, cap: int, model: Model, asked: Shape) -> tuple["Memory", Shape]:
        """This setting cut down to `cap` columns in all, and the shape left for the model.

        The block takes at most half. A map of free width shrinks to the room that is left. Any
        other loses steps of its window, then averages, then the block.
        """
        if not isinstance(model, FeatureMap):
            return self, replace(asked, inputs=asked.inputs * self.window)
        for block in (min(self.block, cap // 2 // asked.inputs), 0):
            for averages in range(self.averages, -1, -1):
                room = (cap - block * asked.inputs) // (1 + averages)
                for window in range(self.window, 0, -1):
                    width = max(1, min(asked.width, room))
                    shape = replace(asked, inputs=asked.inputs * window, width=width)
                    kept = {"window": window, "averages": averages, "block": block}
                    if (model.own_width(shape) or width) <= room:
                        return self.model_copy(update=kept), shape
        return self.model_copy(update=kept), shape


MEMORY_KEYS = tuple(Memory.model_fields)


def checked_space(key: str, space: Range | Choice) -> Range | Choice:
    """A space for one of the stage's settings, in whole numbers where the setting is a count."""
    for value in space.extremes():
        Memory.model_validate({key: value})
    if isinstance(space, Range) and Memory.model_fields[key].annotation is int:
        return space.model_copy(update={"integer": True})
    return space


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, int | float) else given


Offered = Annotated[Space, BeforeValidator(_listed, json_schema_input_type=Space | float)]


class MemoryRanges(Strict):
    """What every arm tunes the stage over: a range, a list of choices or one value."""

    window: Offered = Range(low=1, high=25, integer=True)
    averages: Offered = Range(low=0, high=3, integer=True)
    average_rate: Offered = Range(low=0.03, high=0.8, log=True)
    block: Offered = Range(low=0, high=40, integer=True)

    @property
    def spaces(self) -> dict[str, Range | Choice]:
        return {key: checked_space(key, getattr(self, key)) for key in MEMORY_KEYS}

    @model_validator(mode="after")
    def _check_spaces(self) -> Self:
        for key in MEMORY_KEYS:
            checked_space(key, getattr(self, key))
        return self
