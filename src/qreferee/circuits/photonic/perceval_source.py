"""What Perceval's circuits share, whether they have parameters or are built from a row."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import numpy as np

from qreferee.circuits.arguments import Given
from qreferee.circuits.photonic.components import Translator, drawing, is_noisy
from qreferee.circuits.photonic.experiments import Measurement, settings_of
from qreferee.circuits.photonic.source import PhotonicSource
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend
from qreferee.simulators.photonic.counts import minor_count
from qreferee.simulators.photonic.detection import refuse_above
from qreferee.simulators.photonic.layers import Layers
from qreferee.simulators.photonic.optics import Optics
from qreferee.simulators.photonic.simulator import PhotonSimulator, sources_of

_SAME_SETTINGS = "The circuit must have the same input state, noise and detectors for every row."
_MOST_STATES_CHECKED, _MOST_LIBRARY_STATES = 50_000, 2_000_000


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
        self.settings, self.noisy = settings_of(experiment), is_noisy(experiment.noise)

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

    def expected(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """If Perceval would take long over the outputs, the columns that the photons enter."""
        if self._library_states <= _MOST_STATES_CHECKED or not self._simulators:
            return self.outputs(row, weights)
        with self.with_numbers(row, weights) as experiment:
            return unitary_of(experiment)[:, sources_of(experiment.input_state)].T

    def simulated(self, backend: PhotonSimulator, row: np.ndarray, w: np.ndarray) -> np.ndarray:
        if self._library_states <= _MOST_STATES_CHECKED:
            return super().simulated(backend, row, w)
        return backend.optics.columns(np.array([row], float), w)[0]

    def through_library(self, reason: str, twin: bool) -> Backend:
        what = f"states for Perceval to go through, which must run it because {reason}"
        refuse_above(_MOST_LIBRARY_STATES, self._library_states, what)
        return super().through_library(reason, twin)

    @property
    def _library_states(self) -> int:
        """Perceval computes every state, whichever are kept, and for each mixture of photons."""
        mixtures = 2**self.n_photons if self.noisy else 1
        return mixtures * minor_count(self.n_modes, self.n_photons, self.n_photons, bunched=True)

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
            columns[place] = unitary_of(experiment)[:, self.sources].T
        return columns


def unitary_of(experiment: Any) -> np.ndarray:
    return np.asarray(experiment.unitary_circuit().compute_unitary(), complex)
