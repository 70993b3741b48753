"""A Python function that builds a Perceval circuit from a row."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest.mock import patch

import numpy as np
import perceval as pcvl
from perceval.serialization import serialize

from qreferee.circuits.arguments import Given, bind
from qreferee.circuits.photonic.experiments import as_experiment, settings_of
from qreferee.circuits.photonic.perceval_source import PercevalSource, unitary_of
from qreferee.circuits.row_length import Recording, find_row_length
from qreferee.circuits.stand_ins import standing_in
from qreferee.circuits.symbols import Symbol
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError


class PercevalFunction(PercevalSource):
    """A function that builds a circuit, Processor or Experiment from a row, and perhaps weights."""

    def __init__(self, function: Callable[..., Any], given: Given) -> None:
        super().__init__(given)
        self._function, self._given, self._binding = function, given, bind(function, given)
        self.row_arguments, self.from_variables = self._binding.rows, self._binding.from_variables
        if len(self.row_arguments) != 1:
            raise ModelError("A function that builds a Perceval circuit must take one row.")
        self.layout = WeightLayout(self._binding.weights)
        self.weights_drawn = self._binding.weights_drawn
        self.n_inputs, _ = find_row_length(
            self._record, [None], given, self.row_arguments[0], False
        )
        self._measure(self._built(self.made_up_rows(1)[0], self.layout.flat).copy(), given)

    def accepts(self, row: np.ndarray) -> bool:
        return self._record(None, row).error is None

    def with_numbers(self, row: np.ndarray, weights: np.ndarray) -> AbstractContextManager[Any]:
        return nullcontext(self._built(row, weights))

    def with_symbols(self, row: np.ndarray, weights: np.ndarray) -> tuple[Any, Mapping[str, Any]]:
        """Perceval takes only numbers as values, so its check is told to let symbols pass."""
        check = pcvl.Parameter._check_value

        def unless_a_symbol(value: Any, *bounds: Any) -> Any:
            return value if isinstance(value, Symbol) else check(value, *bounds)

        lenient = patch.object(pcvl.Parameter, "_check_value", staticmethod(unless_a_symbol))
        try:
            with standing_in(self._function), lenient:
                return self._built(row, weights).copy(), {}
        finally:
            # A function may set the parameters of a circuit that it keeps. They get numbers back.
            self.made_up_rows(1)

    def _built(self, row: np.ndarray, weights: np.ndarray) -> Any:
        keywords = self._binding.keywords(
            [row.copy()], self.layout.split(weights, lambda piece: piece.copy()[()])
        )
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            experiment = as_experiment(self._function(**keywords), self._given)
        for name, parameter in experiment.get_circuit_parameters().items():
            if not parameter.defined:
                raise ModelError(
                    f"The function leaves the parameter '{name}' without a value. Set it, or take "
                    "the weights as an argument."
                )
        return experiment

    def _record(self, form: None, row: np.ndarray) -> Recording:
        try:
            experiment = self._built(row, self.layout.flat)
            steps = len(experiment.flatten())
            if not experiment.is_unitary:
                return Recording(steps, 0, serialize(experiment, compress=False))
            if not np.isfinite(unitary := unitary_of(experiment)).all():
                raise ValueError("an angle is not a finite number")
        except ModelError as error:
            # A circuit that grows with its row fits the input state at one length alone.
            if not str(error).startswith("`input_state` has"):
                raise
            return Recording(1, error=error)
        except Exception as error:
            return Recording(0, error=error)
        return Recording(steps, 0, (unitary.tobytes(), settings_of(experiment)))
