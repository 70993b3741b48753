"""A variant: one arm at one point of its sweeps. With a data set and a seed it makes a cell."""

from functools import cached_property
from math import inf, prod
from typing import Any, Literal, cast

from qreferee.evaluation.memory import MEMORY_KEYS, Memory
from qreferee.evaluation.operator import OperatorLimits
from qreferee.evaluation.policies import PolicyName
from qreferee.findings import Record
from qreferee.models.contract import (
    Choice,
    Family,
    Model,
    Range,
    Scalar,
    Scaling,
    Shape,
)
from qreferee.models.registry import model_class

Role = Literal["quantum", "classical", "control", "challenger"]
# Under a cap on width, a map that can be any width tunes it under this name.
WIDTH = "width"
# Where a protocol offers several scalings of the columns, every arm tunes them under this name.
SCALING = "column_scaling"
# Where rows are cut down for a user's model, every arm tunes how: "columns" or "components".
COLUMNS = "column_choice"
# An arm with `draws` tunes which draw of its weights it takes. The given ones are draw 0.
DRAW = "weight_draw"
TRAIN_SIZE = "train_size"
_STAGES = (SCALING, COLUMNS, DRAW)
Setting = dict[str, Any]
ReadoutName = Literal["ridge", "logistic"]


def spell(values: dict[str, Any]) -> str:
    """`{"rank": 8, "time": 0.5}` as "rank 8, time 0.5"."""
    return ", ".join(f"{name} {value}" for name, value in values.items())


def seed_name(dataset: str, seed: int, purpose: str) -> str:
    """The name under which a seed is committed. No arm is named, so arms are paired."""
    return f"{dataset}/{seed}/{purpose}"


def cell_name(dataset: str, seed: int, variant: str) -> str:
    return f"{dataset}, seed {seed}, {variant}"


class Variant(Record):
    """One arm at one point of its sweeps, with all that is needed to build its model.

    `where` holds the swept values. `width` is a cap unless `exact`, and binds matched arms.
    `memory` is None on a table. On a series it holds the memory stage's fixed settings.
    `scaling` applies unless it is searched. `flags_gaps` adds a column for each that has gaps.
    """

    arm: str
    role: Role
    model: str
    naive: bool
    where: dict[str, Scalar]
    rank: int | None
    policy: PolicyName
    fixed: dict[str, Any]
    search: dict[str, Range | Choice]
    trials: int
    width: int
    exact: bool
    pool: int | None
    operator: OperatorLimits | None = None
    memory: dict[str, Any] | None = None
    readout: ReadoutName = "ridge"
    scaling: Scaling = "standard"
    flags_gaps: bool = True

    @property
    def declaration(self) -> type[Model]:
        return model_class(self.model, on_series=self.memory is not None)

    @property
    def name(self) -> str:
        return f"{self.arm} ({spell(self.where)})" if self.where else self.arm

    @property
    def train_size(self) -> int | None:
        """The rows that it is tuned and fitted on, if the protocol limits them."""
        return cast(int | None, self.where.get(TRAIN_SIZE))

    @property
    def family(self) -> Family | None:
        return self.declaration.arm_family

    @property
    def declared_trials(self) -> int | None:
        """The trials that the user says were made elsewhere, which no ledger can show."""
        return self.fixed.get("declared_trials")

    @property
    def distinct_trials(self) -> int:
        """How many of its trials are fitted. A space of few choices runs out sooner."""
        sizes = (len(s.choices) if isinstance(s, Choice) else inf for s in self.search.values())
        return int(min(self.trials, prod(sizes)))

    @property
    def is_untuned_rival(self) -> bool:
        """Whether the protocol pins every parameter that a rival's trials would have searched."""
        usual = self.declaration.search.keys()
        pinned = bool(usual) and not usual & {*self.search, *self.where}
        return pinned and self.role in ("classical", "challenger")

    @property
    def standardised(self) -> bool:
        """Whether the readout rescales the columns, which would undo a policy's weights."""
        return self.policy != "weighted"

    @property
    def is_matched(self) -> bool:
        return self.family is not None and self.role != "challenger"

    @property
    def stages(self) -> list[str]:
        """The searched choices that belong to no model, and are worth trying first."""
        return [name for name in _STAGES if name in self.search]

    def scaling_of(self, setting: Setting) -> Scaling:
        return setting.get(SCALING, self.scaling)

    def configured(self, setting: Setting) -> Model:
        """The model at one point of the search space."""
        others = (WIDTH, *_STAGES, *(() if self.memory is None else MEMORY_KEYS))
        parameters = {name: value for name, value in setting.items() if name not in others}
        return self.declaration.model_validate(self.fixed | parameters)

    def shape(self, setting: Setting, rows: int, inputs: int) -> Shape:
        if self.memory is not None:
            return self.layout(setting, rows, inputs)[1]
        width = self.pool or setting.get(WIDTH, self.width)
        return Shape(rows, self.rank or inputs, width, pooled=self.pool is not None)

    def layout(self, setting: Setting, rows: int, inputs: int) -> tuple[Memory, Shape]:
        """On a series: the memory stage and the model's shape, which share the width."""
        tuned = {key: setting[key] for key in MEMORY_KEYS if key in setting}
        asked = Shape(rows, self.rank or inputs, setting.get(WIDTH, self.width))
        memory = Memory.model_validate((self.memory or {}) | tuned)
        return memory.within(self.width, self.configured(setting), asked)

    def default_setting(self) -> dict[str, Any]:
        """The model's defaults, as far as they lie within the search space."""
        fields = self.declaration.model_fields
        if self.memory is not None:
            fields = fields | Memory.model_fields
        defaults = {name: field.default for name, field in fields.items()}
        defaults |= {WIDTH: self.width, SCALING: self.scaling, COLUMNS: "columns", DRAW: 0}
        defaults |= self.declaration.first_memory
        return {
            name: defaults[name]
            for name, space in self.search.items()
            if name in defaults and space.holds(defaults[name])
        }

    def typical_setting(self) -> dict[str, Any]:
        """A whole setting to stand for the search space, before any trial has run."""
        ends = {name: space.extremes()[-1] for name, space in self.search.items()}
        return ends | self.default_setting()

    @cached_property
    def typical_model(self) -> Model:
        return self.configured(self.typical_setting())

    def extreme_settings(self) -> list[dict[str, Any]]:
        """The typical setting, then each searched parameter in turn at each of its extremes."""
        typical = self.typical_setting()
        moved = [(name, end) for name, space in self.search.items() for end in space.extremes()]
        return [typical, *(typical | {name: end} for name, end in moved)]
