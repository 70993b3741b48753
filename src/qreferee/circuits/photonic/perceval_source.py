"""Perceval's circuits: with symbolic parameters, or built from a row by a function."""

import warnings
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any
from unittest.mock import patch

import numpy as np
import perceval as pcvl
from perceval.serialization import serialize

from qreferee.circuits.arguments import ROW_NAMES, Given, bind
from qreferee.circuits.photonic.components import Translator, drawing
from qreferee.circuits.photonic.experiments import Measurement, as_experiment, settings_of
from qreferee.circuits.photonic.source import PhotonicSource
from qreferee.circuits.qiskit_parameters import assign_roles, family_of
from qreferee.circuits.row_length import Recording, find_row_length
from qreferee.circuits.stand_ins import standing_in
from qreferee.circuits.symbols import Symbol, Trace, Untraceable
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.photonic.layers import Layers
from qreferee.simulators.photonic.optics import Optics
from qreferee.simulators.photonic.simulator import PhotonSimulator, sources_of

_SAME_SETTINGS = "The circuit must have the same input state, noise and detectors for every row."


class PercevalSource(PhotonicSource):
    library = "Perceval"

    @abstractmethod
    def with_numbers(self, row: np.ndarray, weights: np.ndarray) -> AbstractContextManager[Any]:
        """The Experiment for one row."""

    @abstractmethod
    def with_symbols(self, row: np.ndarray, weights: np.ndarray) -> tuple[Any, Mapping[str, Any]]:
        """The Experiment, and the symbols or numbers that its parameters stand for."""

    def _measure(self, experiment: Any, given: Given) -> None:
        self._experiment, self._measurement = experiment, Measurement(experiment, given.outputs)
        self.n_modes, self.n_photons = experiment.circuit_size, self._measurement.n_photons
        self.n_outputs = self._measurement.n_outputs
        self.library_has_twin = self._measurement.has_plain_photons
        self.settings = settings_of(experiment)

    def readings(self) -> list[Callable[[], PhotonSimulator]]:
        return [self._traced, self._row_by_row]

    def library_features(
        self,
        x: np.ndarray,
        w: np.ndarray,
        twin: bool,
        draw: Callable[[np.ndarray], np.ndarray] | None,
    ) -> np.ndarray:
        chances = np.full((len(x), len(self._measurement.outcomes)), np.nan)
        for place, experiment in self.experiments(x, w):
            chances[place] = self._measurement.chances(experiment, twin)
        chances, summary = draw(chances) if draw else chances, self._measurement.summary
        return chances if summary is None else chances @ summary

    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # A row that cannot be built raises its own error here, where many rows would give NaN.
        with self.with_numbers(row, weights):
            pass
        return super().outputs(row, weights)

    def experiments(self, x: np.ndarray, w: np.ndarray) -> Iterator[tuple[int, Any]]:
        """Each row's place and its Experiment, but for rows outside the circuit's domain."""
        for place, row in enumerate(x):
            try:
                built = self.with_numbers(row, w)
            except ModelError:
                raise
            except Exception:
                continue
            with built as experiment:
                yield place, experiment

    def draw(self) -> str:
        return drawing(self._experiment)

    def _traced(self) -> PhotonSimulator:
        self._measurement.check_can_be_simulated()
        trace, n_weights = Trace(), len(self.layout.flat)
        try:
            experiment, values = self.with_symbols(
                trace.inputs(self.n_inputs), trace.weights(n_weights)
            )
            parts = tuple(Translator(trace, values, wraps=True).parts(experiment.flatten()))
        finally:
            if trace.refusal:
                raise Untraceable(trace.refusal)
        optics = Optics(self.n_modes, parts, trace.expressions, self.n_inputs, n_weights)
        return self._measurement.simulator(Layers(optics, sources_of(self._experiment.input_state)))

    def _row_by_row(self) -> PhotonSimulator:
        self._measurement.check_can_be_simulated()
        sources = sources_of(self._experiment.input_state)
        work = 4 * len(sources) * self.n_modes**2
        return self._measurement.simulator(_BuiltForEachRow(self, sources, work))


@dataclass(frozen=True)
class _BuiltForEachRow:
    """Perceval makes each row's unitary, and the simulator does the rest."""

    source: PercevalSource
    sources: list[int]
    multiply_adds: int

    def columns(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        columns = np.full((len(x), len(self.sources), self.source.n_modes), np.nan, complex)
        for place, experiment in self.source.experiments(x, w):
            if settings_of(experiment) != self.source.settings:
                raise ModelError(_SAME_SETTINGS)
            columns[place] = _unitary(experiment)[:, self.sources].T
        return columns


def _unitary(experiment: Any) -> np.ndarray:
    return np.asarray(experiment.unitary_circuit().compute_unitary(), complex)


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
        unset = [each.name for each in parameters if not each.defined]
        has_row = any(family_of(each).lower() in ROW_NAMES for each in parameters)
        if held and unset and not has_row and given.inputs is None:
            given = replace(given, inputs=[name for name in unset if name not in given.arguments])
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
            if not np.isfinite(unitary := _unitary(experiment)).all():
                raise ValueError("an angle is not a finite number")
        except ModelError as error:
            # A circuit that grows with its row fits the input state at one length alone.
            if not str(error).startswith("`input_state` has"):
                raise
            return Recording(1, error=error)
        except Exception as error:
            return Recording(0, error=error)
        return Recording(steps, 0, (unitary.tobytes(), settings_of(experiment)))
