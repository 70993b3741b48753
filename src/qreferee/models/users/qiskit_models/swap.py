"""What one arm makes of a Qiskit model's quantum parts, and what they did in its fit."""

from contextvars import Context
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.base import BaseEstimator

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.findings import Departure
from qreferee.models.contract import FailedTrial, Request
from qreferee.models.users.given_angles import as_drawn
from qreferee.models.users.qiskit_models.keys import QiskitKeys
from qreferee.models.users.qiskit_models.parts import Part, Parts


class WrongWidth(ModelError):
    """Rows of `given` values reached a circuit that takes another number."""

    def __init__(self, wanted: int, given: int) -> None:
        super().__init__(f"its circuit takes {wanted} values, but rows of {given} reach it.")
        self.wanted, self.given = wanted, given


@dataclass
class Use:
    """The rows that last reached a part, its weights then, and its work in all the model's fit."""

    part: Part
    rows: np.ndarray
    weights: np.ndarray | None = None
    n_parameters: int = 0
    passes: int = 0
    executions: int = 0


@dataclass
class Swap:
    """One arm's setting, which all parts of its model share, and what they did in its fit."""

    arm: QiskitKeys
    request: Request
    parts: Parts
    uses: dict[Part, Use] = field(default_factory=dict)
    departures: dict[str, Departure] = field(default_factory=dict)
    is_quantum: bool = False
    labels: np.ndarray | None = None
    # For the user's code that goes on to call a kernel or a network: what stands for it.
    stand_for: dict[Any, Any] = field(default_factory=dict)
    # A grid search hides the errors of its candidates, and so may the user's code.
    failure: ModelError | None = None

    @property
    def classifies(self) -> bool:
        return self.request.task == "classification"

    def part_of(self, holder: Any, classes: int = 0) -> Part:
        self.is_quantum = True
        try:
            # In a context of its own nothing is intercepted, so a reading is checked on Qiskit.
            return Context().run(self.parts.of, holder, classes)
        except ModelError as error:
            raise self.failed(error) from error.__cause__

    def use(self, part: Part, rows: np.ndarray) -> Use:
        """Note that a part is being fitted on these rows."""
        if rows.shape[1] != part.circuit.n_inputs:
            raise self.failed(WrongWidth(part.circuit.n_inputs, rows.shape[1]))
        scaled = self.arm.row_scale * rows
        if not self.arm.stand_in:
            part.check_on(scaled)
        use = self.uses.setdefault(part, Use(part, scaled))
        use.rows = scaled
        return use

    def circuit_of(self, part: Part) -> Circuit:
        return as_drawn(part.twin(self.arm.twin), self.request.seed, self.request.draw)

    def shots(self, part: Part) -> int | None:
        """A classical part draws none."""
        if self.arm.is_derived or self.arm.exact:
            return None
        return self.arm.shots or part.execution.shots

    def starting_points(self) -> np.random.Generator:
        """A generator of its own for each fitted part, and for each draw of the search."""
        seed = algorithm_globals.random.integers(2**32)
        return np.random.default_rng([int(seed), self.request.draw])

    def finite(self, values: np.ndarray) -> np.ndarray:
        if not np.isfinite(values).all():
            raise self.failed(FailedTrial("its circuit gives NaN on some training rows"))
        return values

    def failed(self, error: ModelError) -> ModelError:
        self.failure, self.is_quantum = error, True
        return error

    def departs(self, sentence: str, **effects: bool) -> None:
        self.departures[sentence] = Departure(sentence=sentence, **effects)

    def __deepcopy__(self, memo: Any) -> Self:
        return self


class Replacement(BaseEstimator):
    """A scikit-learn estimator that stands for one of Qiskit's, and fits a copy of it: `model_`."""

    model_: Any

    def __init__(self, given: Any, swap: Swap) -> None:
        self._given, self._swap = given, swap
        swap.is_quantum = True

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def set_params(self, **parameters: Any) -> Self:
        if parameters:
            reason = (
                f"scikit-learn cannot set the `{next(iter(parameters))}` of a "
                f"{type(self._given).__name__}. Leave out the search: every arm is tuned anyway."
            )
            raise self._swap.failed(ModelError(reason))
        return self

    def __getattr__(self, name: str) -> Any:
        """The user's code may ask for what Qiskit's model has, such as its `weights`."""
        if name.startswith("_") or name.endswith("_") or hasattr(type(self), name):
            raise AttributeError(name)
        return getattr(vars(self).get("model_", self._given), name)

    def __sklearn_clone__(self) -> Self:
        return type(self)(self._given, self._swap)

    def __deepcopy__(self, memo: Any) -> Self:
        return copy(self)
