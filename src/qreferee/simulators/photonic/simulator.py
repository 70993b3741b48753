"""The back end of a photonic circuit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import factorial

from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend, RowCost, Wanted
from qreferee.simulators.gates.fidelities import draw_shots
from qreferee.simulators.ising.counts import MAX_SHOTS
from qreferee.simulators.photonic import counts
from qreferee.simulators.photonic.batches import clicks
from qreferee.simulators.photonic.detection import Detection, refuse_above
from qreferee.simulators.photonic.interference import Interference
from qreferee.simulators.photonic.layers import Layers
from qreferee.simulators.photonic.noisy import lay_out_noise
from qreferee.simulators.photonic.permanents import Expansion, plan_expansion
from qreferee.simulators.sampling import draw_frequencies, row_keys

_CHUNK_VALUES = 2**16  # so that a chunk's arrays stay in the cache
# Less of the light than this is what rounding leaves where none can come.
_LEAST_KEPT = 1e-28


class Interferometer(Protocol):
    """The columns of a circuit's unitary that the photons enter, (rows, photons, modes)."""

    @property
    def multiply_adds(self) -> int: ...

    def columns(self, x: np.ndarray, w: np.ndarray) -> np.ndarray: ...


def sources_of(input_state: Sequence[int]) -> list[int]:
    """The mode that each photon enters."""
    return [mode for mode, photons in enumerate(input_state) for _ in range(photons)]


def size_in_words(n_photons: int, n_modes: int) -> str:
    return f"{n_photons} photon{'s' * (n_photons != 1)} in {n_modes} mode{'s' * (n_modes != 1)}"


def check_photons(input_state: Sequence[int]) -> None:
    if not sum(input_state):
        raise ModelError("The input state has no photon.")
    refuse_above(counts.MAX_MODES, len(input_state), "modes", "fewer")
    refuse_above(counts.MAX_PHOTONS, sum(input_state), "photons", "fewer")


def with_shots(chances: np.ndarray, x: np.ndarray, shots: int, seed: int) -> np.ndarray:
    """The frequencies of the outcomes in so many shots that are kept."""
    if shots > MAX_SHOTS:
        raise ModelError(f"shots must be at most {MAX_SHOTS:,}, but is {shots:,}.")
    size = chances.shape[1]
    # The sampler needs a power of two of outcomes.
    table = np.pad(chances, ((0, 0), (0, 2 ** (size - 1).bit_length() - size)))
    draw_frequencies(table, np.array([0, table.shape[1]]), row_keys(x, seed), int(shots))
    return table[:, :size]


@dataclass(frozen=True, eq=False)
class PhotonSimulator(Backend):
    """Photons from `input_state` go through the `optics` and meet the `detection`.

    Loss is part of the detection. With g2 the photons' number varies, and then the outcomes must
    be the patterns of one click for each photon. `no_kernel` says why the circuit has no kernel.
    """

    optics: Interferometer
    input_state: tuple[int, ...]
    detection: Detection
    noise: counts.Noise = counts.IDEAL
    no_kernel: str | None = None

    def __post_init__(self) -> None:
        refuse_above(counts.MAX_MULTIPLY_ADDS, self._row_cost, "multiply-adds for each row")

    def distinguishable(self) -> "PhotonSimulator":
        """The same circuit with photons that cannot interfere with each other."""
        return replace(self, noise=replace(self.noise, indistinguishability=0.0))

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        x, w, summary = _floats(x), _floats(w), self.detection.summary
        size = len(x) * self.detection.n_outputs
        refuse_above(counts.MAX_VALUES, size, "outputs on these rows", "fewer rows at a time")
        out = np.empty((len(x), self.detection.n_outputs))
        for rows in self._chunks(len(x)):
            columns = self.optics.columns(x[rows], w)
            if shots is None and summary is None:
                self._outcomes(columns, out[rows])
                continue
            chances, _ = self._outcomes(columns)
            if shots is not None:
                chances = with_shots(chances, x[rows], shots, seed)
            out[rows] = chances if summary is None else chances @ summary
        return out

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        if self._layers_to_go_back_through is None:
            return super().gradient(x, w, cotangent)
        return self.gradients(x, w, cotangent)[0]

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        if (layers := self._layers_to_go_back_through) is None:
            return super().gradients(x, w, cotangent)
        x, w, cotangent = _floats(x), _floats(w), _floats(cotangent)
        response, summary = self.detection.response, self.detection.summary
        by_weights, by_inputs = np.zeros(len(w)), np.empty(x.shape)
        for rows in self._chunks(len(x)):
            columns = layers.columns(x[rows], w)
            chances, scale = self._outcomes(columns)
            pull = cotangent[rows] if summary is None else cotangent[rows] @ summary.T
            pull = (pull - np.einsum("ro,ro->r", pull, chances)[:, None]) * scale
            pull = pull if response is None else pull @ response.T
            pull = self._photons.pull_back(self._plan, columns, pull * self._state_factors)
            more, by_inputs[rows] = layers.gradients(x[rows], w, columns, pull)
            by_weights += more
        return by_weights, by_inputs

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        """The chance that all photons are back in their input modes after U(y) and then U(x)†.

        For identical photons that is the fidelity. It is conditional on none being lost.
        """
        if reason := self.no_kernel or (self.noise.g2 and "its sources emit pairs of photons"):
            raise ModelError(f"This circuit has no fidelity kernel, because {reason}.")
        x, y, w = _floats(x), None if y is None else _floats(y), _floats(w)
        left = self.optics.columns(x, w)
        right = left if y is None else self.optics.columns(y, w)
        n, m = left.shape[1:]
        plan, gram = plan_expansion(n, n), np.zeros((len(left), len(right)))
        step = max(1, _CHUNK_VALUES // (2 * n * n * len(right) + 1))
        for start in range(0, len(left), step):
            ours, first = left[start : start + step], start if y is None else 0
            others = right[first:]
            overlaps = ours.reshape(-1, m).conj() @ others.reshape(-1, m).T
            overlaps = overlaps.reshape(len(ours), n, len(others), n).transpose(0, 2, 3, 1)
            chances = self._photons.chances(plan, overlaps.reshape(-1, n, n))
            gram[start : start + step, first:] = chances.reshape(len(ours), len(others))
        gram /= self._photons.crowding
        if y is None:
            gram = np.triu(gram) + np.triu(gram, 1).T
        if shots is not None:
            draw_shots(gram, x, y, shots, seed)
        return gram

    def cost(self, of: Wanted = "outputs") -> RowCost:
        """A kernel needs only the columns of a row, and then a permanent for each pair."""
        work = self._row_cost if of == "outputs" else self.optics.multiply_adds
        return RowCost(size_in_words(sum(self.input_state), len(self.input_state)), work, 1)

    def diagnostics(self, x: np.ndarray, w: np.ndarray) -> dict[str, float]:
        """`interference` is the mean total variation distance from distinguishable photons."""
        twin, x, w = self.distinguishable(), _floats(x), _floats(w)
        distances = []
        for rows in self._chunks(len(x)):
            columns = self.optics.columns(x[rows], w)
            gaps = self._outcomes(columns)[0] - twin._outcomes(columns)[0]
            distances += [gap for gap in np.abs(gaps).sum(axis=1) / 2 if np.isfinite(gap)]
        return {"interference": round(float(np.mean(distances)), 12)} if distances else {}

    def _outcomes(
        self, columns: np.ndarray, out: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The chances of the outcomes that are kept, and the factor that made them sum to 1."""
        detection = self.detection
        if self.noise.g2:
            n, m = columns.shape[1:]
            chances = clicks(lay_out_noise(m, n, self.noise), columns)
            chances /= (self.noise.brightness * self.noise.transmittance) ** n
        else:
            chances = self._photons.chances(self._plan, columns)
            if detection.bunched:
                chances *= self._state_factors
        if detection.response is not None:
            chances = chances @ detection.response
        kept = np.einsum("ro->r", chances)[:, None]
        scale = 1 / np.where(kept > self._least_kept, kept, np.nan)
        return np.multiply(chances, scale, out=chances if out is None else out), scale

    def _chunks(self, n_rows: int) -> Iterator[slice]:
        widest = max(len(self.detection.states), self.detection.n_outputs)
        size = max(1, _CHUNK_VALUES // (widest + 2 * sum(self.input_state) * len(self.input_state)))
        return (slice(start, start + size) for start in range(0, n_rows, size))

    @property
    def _layers_to_go_back_through(self) -> Layers | None:
        """None if gradients must come from differences."""
        return self.optics if isinstance(self.optics, Layers) and not self.noise.g2 else None

    @cached_property
    def _least_kept(self) -> float:
        response = self.detection.response
        return _LEAST_KEPT * (1.0 if response is None else float(response.max()))

    @cached_property
    def _photons(self) -> Interference:
        return Interference(sources_of(self.input_state), self.noise.indistinguishability)

    @cached_property
    def _plan(self) -> Expansion:
        return plan_expansion(len(self.input_state), sum(self.input_state), self.detection.bunched)

    @cached_property
    def _state_factors(self) -> np.ndarray:
        """1 / S! for each output state S."""
        factors, inverses = 1.0, 1 / factorial(np.arange(sum(self.input_state) + 1))
        for photons in self.detection.states.T:
            factors = factors * inverses[photons]
        return np.asarray(factors)

    @cached_property
    def _row_cost(self) -> int:
        m, n = len(self.input_state), sum(self.input_state)
        if self.noise.g2:
            work = counts.noisy_multiply_adds(m, n)
        else:
            work = counts.expansion_multiply_adds(m, n, self.detection.bunched)
            work *= self._photons.n_terms
        return self.optics.multiply_adds + work + self.detection.multiply_adds


def _floats(values: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, float)
