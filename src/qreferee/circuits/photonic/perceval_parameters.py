"""A Perceval circuit, Processor or Experiment with symbolic parameters."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from qreferee.circuits.arguments import ROW_NAMES, WEIGHT_NAMES, Given
from qreferee.circuits.photonic.experiments import as_experiment
from qreferee.circuits.photonic.perceval_source import PercevalSource
from qreferee.circuits.qiskit_parameters import assign_roles, family_of
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError


class PercevalCircuit(PercevalSource):
    """A circuit, Processor or Experiment whose parameters are the inputs and the weights.

    They are told apart as Qiskit's are. A weight that has a value keeps it.
    """

    def __init__(self, optics: Any, given: Given) -> None:
        super().__init__(given)
        # Values are set on this copy, and never on the user's circuit.
        experiment = as_experiment(optics, given).copy()
        parameters = list(experiment.get_circuit_parameters().values())
        held = {each.name: float(each) for each in parameters if each.defined}
        if given.inputs is None and not isinstance(given.weights, Mapping):
            free = [
                each for each in parameters if not {each.name, family_of(each)} & {*given.arguments}
            ]
            given = replace(given, inputs=_inputs_by_custom(free))
        roles = self._roles = assign_roles(parameters, [], given)
        if not roles.inputs and given.n_inputs != 0:
            raise ModelError(
                "The circuit has no parameter that takes the row. Give it some, as in "
                "PS(P('x0')), or pass a function that builds it from a row."
            )
        weights, self.weights_drawn = roles.weights, roles.weights_drawn
        if roles.weights_drawn:
            pairs = zip(roles.trained, weights, strict=True)
            weights = np.array([held.get(each.name, drawn) for each, drawn in pairs])
            self.weights_drawn = any(each.name not in held for each in roles.trained)
        for parameter in parameters:
            parameter.reset()
        self.layout, self.n_inputs = WeightLayout(weights), len(roles.inputs)
        self.row_arguments = tuple(each.name for each in roles.inputs)
        self._measure(experiment, given)

    def with_numbers(self, row: np.ndarray, weights: np.ndarray) -> AbstractContextManager[Any]:
        values = self._values(row.tolist(), weights.tolist())
        if not np.isfinite(list(values.values())).all():
            raise ValueError("a parameter is not a finite number")
        return self._assigned(values)

    def with_symbols(self, row: np.ndarray, weights: np.ndarray) -> tuple[Any, Mapping[str, Any]]:
        values = self._values(row, weights)
        return self._experiment, {parameter.name: value for parameter, value in values.items()}

    def _values(self, row: Any, weights: Any) -> dict[Any, Any]:
        roles = self._roles
        return roles.fixed | dict(
            zip([*roles.inputs, *roles.trained], [*row, *weights], strict=True)
        )

    @contextmanager
    def _assigned(self, values: dict[Any, float]) -> Iterator[Any]:
        try:
            for parameter, value in values.items():
                parameter.set_value(value)
            yield self._experiment
        finally:
            for parameter in values:
                parameter.reset()


def _inputs_by_custom(parameters: list[Any]) -> list[str] | None:
    """The inputs by Perceval's customs, unless a name such as x already says which they are."""
    families = {family_of(each) for each in parameters}
    if any(family.lower() in ROW_NAMES for family in families):
        return None
    unset = [each.name for each in parameters if not each.defined]
    if 0 < len(unset) < len(parameters):
        return unset
    # A mesh's phases have names such as theta_li3 and theta_lo3.
    others = [name for name in families if name.lower().partition("_")[0] not in WEIGHT_NAMES]
    return others if len(others) == 1 < len(families) else None
