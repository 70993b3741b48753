"""A recurrent photonic reservoir as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from qreferee.models.checks import finite_number, whole_number
from qreferee.simulators.photonic.counts import DEVICES, IDEAL, MAX_VALUES, Noise, check_size
from qreferee.simulators.photonic.member import Member, click_patterns
from qreferee.simulators.photonic.steps import Trace
from qreferee.strict import unknown

_SEED_STRIDE = 1000


@dataclass(frozen=True, eq=False)
class ReservoirState:
    """All that a reservoir carries from one step to the next. Using it does not change it.

    `history` is the last (window − 1, channels) inputs. Each member has an entry in `states`,
    its s_t, and one in `streams`, its sampler's position or None before the first draw.
    """

    history: np.ndarray
    states: tuple[np.ndarray, ...]
    streams: tuple[Any, ...]


class PhotonicReservoir(TransformerMixin, BaseEstimator):
    """Single photons in an interferometer whose phases follow the input and the past output.

    With x_t the last `window` rows, oldest first and zero before the start, each member runs

        e_t = b + gain·W_in x_t + feedback·W_fb (P·s_{t−1} − 1)
        s_t = (1 − leak)·s_{t−1} + leak·p(e_t)

    from s = 1/P, where p is the distribution over the P = binom(n_modes, n_photons) patterns in
    which each photon clicks in a mode of its own. The features are the members' s_t, side by
    side. Rows are steps in time and are encoded as given, so standardise them first.

    Parameters
    ----------
    n_modes, depth : the modes, and the layers of phases between random interferometers.
    n_photons, copies : each photon number in a list has `copies` members, in that order.
    feedback, leak : independent. `feedback=0, leak=1` gives the raw p_t.
    gain, window : the scale of the input, and how many rows each step encodes.
    coincidences : kept events per step, sampled inside the loop; None is the exact limit.
    indistinguishability, g2, transmittance, brightness : as in Perceval's `NoiseModel`.
    device : "ascella" or "belenos", in place of those four.
    random_state : member k is drawn, and sampled, from the seed `random_state` + 1000·k.

    Attributes
    ----------
    members_ : each member's interferometers, weights and bias.
    noise_ : the noise in effect.

    Size limits are in `qreferee.simulators.photonic.counts`.

    >>> PhotonicReservoir(n_modes=6, n_photons=[2, 3]).fit_transform(np.ones((4, 1))).shape
    (4, 35)
    """

    def __init__(
        self,
        n_modes: int = 12,
        n_photons: int | Sequence[int] = 2,
        depth: int = 1,
        feedback: float = 0.3,
        leak: float = 0.1,
        gain: float = 0.1,
        window: int = 10,
        copies: int = 1,
        coincidences: int | None = None,
        indistinguishability: float = 1.0,
        g2: float = 0.0,
        transmittance: float = 1.0,
        brightness: float = 1.0,
        device: str | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_modes = n_modes
        self.n_photons = n_photons
        self.depth = depth
        self.feedback = feedback
        self.leak = leak
        self.gain = gain
        self.window = window
        self.copies = copies
        self.coincidences = coincidences
        self.indistinguishability = indistinguishability
        self.g2 = g2
        self.transmittance = transmittance
        self.brightness = brightness
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Draw the members. Only the number of channels in `X` is used."""
        m, depth, copies, window = (
            whole_number(name, getattr(self, name))
            for name in ("n_modes", "depth", "copies", "window")
        )
        photons = [
            whole_number("n_photons", n) for n in np.ravel(self.n_photons).tolist() or [None]
        ]
        if self.coincidences is not None:
            whole_number("coincidences", self.coincidences, 1, 10**15)
        gain, feedback, leak = (
            finite_number(name, getattr(self, name)) for name in ("gain", "feedback", "leak")
        )
        if not 0 < leak <= 1:
            raise ValueError(f"leak must be above 0 and at most 1, not {leak}")
        noise = self._noise()
        if self.random_state is None:
            seed = int(np.random.default_rng().integers(2**32))
        else:
            seed = whole_number("random_state", self.random_state, low=0)
        inputs = window * validate_data(self, X).shape[1]
        check_size(m, photons, depth, copies, inputs, noise.distorts)

        self.noise_ = noise
        self.members_ = [
            Member.draw(seed + _SEED_STRIDE * k, m, n, depth, inputs)
            for k, n in enumerate(n for n in photons for _ in range(copies))
        ]
        self._history_shape = (window - 1, self.n_features_in_)
        self._loops = [
            member.loop(gain, feedback, leak, noise, self.coincidences) for member in self.members_
        ]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Map (steps, channels) to (steps, features), always from the uniform state."""
        return self.advance(X)[0]

    def advance(
        self, X: ArrayLike, state: ReservoirState | None = None
    ) -> tuple[np.ndarray, ReservoirState]:
        """Return the features from `state` on, and the state to pass with the next chunk."""
        features, reached, _ = self._run(X, state, traced=False)
        return features, reached

    def trace(self, X: ArrayLike, state: ReservoirState | None = None) -> list[Trace]:
        """Return each member's phases e_t and raw p_t along the run that `advance` makes."""
        return self._run(X, state, traced=True)[2]

    def initial_state(self, states: Sequence[ArrayLike] | None = None) -> ReservoirState:
        """The state before any input: uniform, or with the given s for each member."""
        check_is_fitted(self, "members_")
        if states is None:
            states = [np.full(each.n_patterns, 1 / each.n_patterns) for each in self.members_]
        given = tuple(np.array(each, dtype=float) for each in states)
        return ReservoirState(np.zeros(self._history_shape), given, (None,) * len(given))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Name each column by member and clicking modes, as in "m0:3,7"."""
        check_is_fitted(self, "members_")
        names = [
            f"m{k}:{','.join(map(str, modes))}"
            for k, member in enumerate(self.members_)
            for modes in click_patterns(member.interferometers.shape[1], member.n_photons)
        ]
        return np.array(names, dtype=object)

    def _noise(self) -> Noise:
        names = ("indistinguishability", "g2", "transmittance", "brightness")
        noise = Noise(*(finite_number(name, getattr(self, name)) for name in names))
        if self.device is None:
            return noise
        if self.device not in DEVICES:
            raise ValueError(unknown("device", self.device, DEVICES))
        if noise != IDEAL:
            raise ValueError(f"device sets {', '.join(names)}; give either it or them")
        return DEVICES[self.device].noise

    def _run(
        self, X: ArrayLike, state: ReservoirState | None, traced: bool
    ) -> tuple[np.ndarray, ReservoirState, list[Trace]]:
        if state is None:
            state = self.initial_state()
        else:
            self._check_state(state)
        rows = validate_data(self, X, dtype=np.float64, reset=False)
        width = sum(member.n_patterns for member in self.members_)
        if len(rows) * width > MAX_VALUES:
            raise ValueError(
                f"{len(rows):,} steps of {width:,} features is past the limit of {MAX_VALUES:,} "
                "values in one call; run the series in chunks with `advance`"
            )
        series = np.ascontiguousarray(np.concatenate([state.history, rows]))
        features = np.empty((len(rows), width))
        column, states, streams, traces = 0, [], [], []
        for k, (member, loop) in enumerate(zip(self.members_, self._loops, strict=True)):
            rng = np.random.default_rng(member.seed) if loop.coincidences else None
            if rng and state.streams[k]:
                rng.bit_generator.state = state.streams[k]
            traces.append(loop.run(series, state.states[k], rng, features, column, traced))
            states.append(features[-1, column : column + member.n_patterns].copy())
            streams.append(rng.bit_generator.state if rng else None)
            column += member.n_patterns
        history = series[len(rows) :].copy()
        return features, ReservoirState(history, tuple(states), tuple(streams)), traces

    def _check_state(self, state: ReservoirState) -> None:
        expected, given = (
            [np.shape(part) for part in (each.history, *each.states)]
            for each in (self.initial_state(), state)
        )
        if given != expected:
            raise ValueError(f"state needs a history and states of shapes {expected}, not {given}")
        if not all(np.isfinite(part).all() for part in state.states):
            raise ValueError("state must hold finite numbers")
