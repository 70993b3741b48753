"""An arm on a time series, which has the memory stage's settings beside its model's."""

from typing import ClassVar

from qreferee.evaluation.arm import Arm
from qreferee.evaluation.memory import MEMORY_KEYS, Memory, MemoryRanges, checked_space
from qreferee.evaluation.parity import Parity
from qreferee.evaluation.variant import Variant


class SeriesArm(Arm):
    """An arm on a time series.

    `window`, `averages`, `average_rate` and `block` may be fixed or swept like parameters.
    """

    on_series: ClassVar[bool] = True
    stage_keys: ClassVar[tuple[str, ...]] = MEMORY_KEYS

    def _staged(self, variant: Variant, parity: Parity) -> Variant:
        fixed = {key: variant.fixed.pop(key) for key in MEMORY_KEYS if key in variant.fixed}
        variant.memory = Memory.model_validate(fixed).model_dump(include=set(fixed))
        for key, space in (parity.memory or MemoryRanges()).spaces.items():
            if key in variant.search:
                variant.search[key] = checked_space(key, variant.search[key])
            elif key not in fixed and self._uses(key, variant):
                variant.search[key] = space
        return variant

    def _uses(self, key: str, variant: Variant) -> bool:
        if key == "window":
            return self.declaration.reads == "inputs"
        idle = key == "average_rate" and (variant.memory or {}).get("averages") == 0
        return variant.family == "features" and not idle


def memory_faults(variant: Variant, parity: Parity) -> list[str]:
    """The settings of the stage in which a matched arm departs from what all are offered.

    A quantum or control arm may keep to one of the offered values. A rival is never held to one.
    """
    if variant.memory is None or not variant.is_matched:
        return []
    return [
        key
        for key, offered in (parity.memory or MemoryRanges()).spaces.items()
        if variant.search.get(key, offered) != offered
        or (
            key in variant.memory
            and (variant.role == "classical" or not offered.holds(variant.memory[key]))
        )
    ]
