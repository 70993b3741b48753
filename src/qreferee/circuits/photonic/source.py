"""What Perceval's and MerLin's circuits share: how a reading is chosen, checked and run."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from textwrap import shorten
from typing import Any

import numpy as np

from qreferee.circuits.arguments import Given
from qreferee.circuits.source import Source, describe
from qreferee.circuits.symbols import Untraceable
from qreferee.circuits.translation import RunOptions, Translation
from qreferee.circuits.twin_names import TWIN_LABELS
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend, RowCost, Wanted
from qreferee.simulators.photonic.simulator import PhotonSimulator, size_in_words, with_shots

_NO_GATES = (
    "A photonic circuit has no gates for a noise channel to follow. Give it Perceval's NoiseModel, "
    "as `noise` or within its Processor, Experiment or QuantumLayer."
)
_Example = tuple[np.ndarray, np.ndarray, np.ndarray]  # a row, weights, and the library's values


class PhotonicSource(Source):
    """A circuit of linear optics, with its input state and what is measured."""

    resource = "interference between photons"
    twins: Mapping[str, str] = {"distinguishable": TWIN_LABELS["distinguishable"]}
    n_photons: int
    n_modes: int
    n_outputs: int
    # Of the largest output. A misreading changes outputs by far more.
    tolerance = 1e-7
    # Whether its library can run it with distinguishable photons.
    library_has_twin = False

    def __init__(self, given: Given) -> None:
        for name in ("observables", "bond"):
            if getattr(given, name) is not None:
                raise ModelError(f"`{name}` is for qubits, and this is a photonic circuit.")
        self._simulators: dict[str, PhotonSimulator] = {}

    @property
    def size(self) -> str:
        return size_in_words(self.n_photons, self.n_modes)

    @abstractmethod
    def readings(self) -> list[Callable[[], PhotonSimulator]]:
        """The ways to run it on the simulator, the fastest first. Each may raise `Untraceable`."""

    @abstractmethod
    def library_features(
        self,
        x: np.ndarray,
        w: np.ndarray,
        twin: bool,
        draw: Callable[[np.ndarray], np.ndarray] | None,
    ) -> np.ndarray:
        """The outputs by its library. `draw` turns the chances of outcomes into frequencies."""

    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.library_features(row[None], weights, False, None)[0]

    def expected(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The library's values that a reading must match."""
        return self.outputs(row, weights)

    def simulated(self, backend: PhotonSimulator, row: np.ndarray, w: np.ndarray) -> np.ndarray:
        """The same values, from the simulator."""
        return backend.features(row[None], w)[0]

    def through_library(self, reason: str, twin: bool) -> Backend:
        return ThroughLibrary(self, reason, twin)

    def own_translation(self, rows: np.ndarray | None) -> Translation:
        simulators, examples, reasons = self._simulators, None, []
        for reading in self.readings():
            try:
                # Past the limits, this refuses before the library is set to work.
                simulator = simulators.get(reading.__name__) or reading()
                simulators[reading.__name__] = simulator
            except ModelError:
                raise
            except Exception as error:
                cause = (
                    f"it does something that cannot be followed ({shorten(describe(error), 120)})"
                )
                reasons.append(str(error) if isinstance(error, Untraceable) else cause)
                continue
            examples = examples or self._examples(rows)
            if all(self._agrees(simulator, *example) for example in examples):
                make = partial(_backend, simulator, simulator.distinguishable)
                return Translation(make, (), self.n_outputs, reasons[0] if reasons else None)
            reasons.append(f"the simulator gives other outputs than {self.library} does")
        if not self.library_has_twin:
            self.twins = {}
        run = partial(self.through_library, reasons[-1])
        make = partial(_backend, run(False), partial(run, True))
        if examples is None:
            self._examples(rows)  # which refuses a circuit that does not run at all
        return Translation(make, (), self.n_outputs, reasons[-1])

    def _examples(self, rows: np.ndarray | None) -> list[_Example]:
        """The library's values on a few rows. Weights are moved, since zeros would hide parts."""
        most = 4 if self.n_photons <= 4 and self.n_outputs <= 2000 else 1
        rng, held = np.random.default_rng(0), self.layout.flat
        found: list[_Example] = []
        failure = None
        for row in self.made_up_rows(6) if rows is None else _telling_rows(rows):
            for weights in (held + rng.uniform(0.05, 0.5, len(held)), held.copy()):
                try:
                    values = self.expected(row, weights)
                except Exception as error:
                    failure = failure or error
                    continue
                if np.isfinite(values).all():
                    found.append((row, weights, values))
                    break
            if len(found) == most:
                break
        if not found and rows is None:
            cause = describe(failure) if failure else "none of its outcomes can occur"
            raise ModelError(f"The circuit does not run in {self.library}: {cause}.") from failure
        return found

    def _agrees(
        self, backend: PhotonSimulator, row: np.ndarray, w: np.ndarray, theirs: np.ndarray
    ) -> bool:
        with suppress(Exception):
            gaps = np.abs(self.simulated(backend, row, w) - theirs)
            return bool(gaps.max() <= 1e-12 + self.tolerance * np.abs(theirs).max())
        return False


def _telling_rows(rows: np.ndarray) -> Iterator[np.ndarray]:
    """Those with the most extreme values, and then some from all over."""
    rows = rows[np.isfinite(rows).all(axis=1)]
    if rows.size:
        extremes = np.abs(rows).max(axis=1).argmax(), rows.min(axis=1).argmin()
        spread = range(0, len(rows), -(-len(rows) // 4))
        yield from rows[list(dict.fromkeys([*extremes, *spread]))]


def _backend(itself: Backend, twin: Callable[[], Backend], options: RunOptions) -> Backend:
    if options.channel is not None:
        raise ModelError(_NO_GATES)
    return twin() if options.twin else itself


def check_noise_model(noise: Any) -> None:
    if noise is not None and not type(noise).__module__.startswith("perceval"):
        raise ModelError(_NO_GATES)


class ThroughLibrary(Backend):
    """Runs a circuit wholly in its own library. `reason` says why it must."""

    def __init__(self, source: PhotonicSource, reason: str, twin: bool) -> None:
        self.source, self._reason, self._twin = source, reason, twin
        if twin and not source.library_has_twin:
            raise self._lacks("a twin")

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        if not len(x):
            return np.empty((0, self.source.n_outputs))
        draw = None if shots is None else partial(with_shots, x=x, shots=shots, seed=seed)
        return self.source.library_features(x, w, self._twin, draw)

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        raise self._lacks("a fidelity kernel")

    def cost(self, of: Wanted = "outputs") -> RowCost:
        return RowCost(f"{self.source.library} itself", None, 1)

    def _lacks(self, what: str) -> ModelError:
        return ModelError(
            f"Only {self.source.library} can run this circuit, because {self._reason}. "
            f"So qreferee cannot give {what} for it."
        )
