"""One photonic reservoir: its random draws, and running it over a series."""

from dataclasses import dataclass
from itertools import combinations
from math import comb, pi, sqrt

import numpy as np

from qreferee.simulators.photonic.circuit import lay_out_circuit
from qreferee.simulators.photonic.counts import IDEAL, Noise, check_size
from qreferee.simulators.photonic.lanes import padded
from qreferee.simulators.photonic.noisy import lay_out_noise
from qreferee.simulators.photonic.permanents import plan_expansion
from qreferee.simulators.photonic.steps import (
    Drive,
    Trace,
    lay_out_drive,
    make_scratch,
    run_steps,
)

_WEIGHT_SEED_OFFSET = 7919


def click_patterns(n_modes: int, n_photons: int) -> list[tuple[int, ...]]:
    """The modes that click in each pattern, in the order of a member's columns."""
    return list(combinations(range(n_modes), n_photons))


def haar_unitaries(rng: np.random.Generator, count: int, n_modes: int) -> np.ndarray:
    """Draw (count, n_modes, n_modes) unitaries from the Haar measure."""
    parts = rng.standard_normal((count, 2, n_modes, n_modes))
    q, r = np.linalg.qr((parts[:, 0] + 1j * parts[:, 1]) / sqrt(2))
    diagonal = np.diagonal(r, axis1=1, axis2=2)
    return q * (diagonal / np.abs(diagonal))[:, None, :]


@dataclass(frozen=True, eq=False)
class Member:
    """The draws of one seed, before any gain. Photons enter modes 0 to `n_photons` − 1.

    interferometers   (depth + 1, modes, modes)  A_0 first; rows are output modes
    input_weights     (depth·modes, inputs)
    feedback_weights  (depth·modes, patterns)
    bias              (depth·modes,)
    """

    seed: int
    n_photons: int
    interferometers: np.ndarray
    input_weights: np.ndarray
    feedback_weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def draw(cls, seed: int, n_modes: int, n_photons: int, depth: int, inputs: int) -> "Member":
        unitaries = haar_unitaries(np.random.default_rng(seed), depth + 1, n_modes)
        rng = np.random.default_rng(seed + _WEIGHT_SEED_OFFSET)
        n_phases, patterns = depth * n_modes, comb(n_modes, n_photons)
        input_weights = rng.uniform(-1, 1, (n_phases, inputs))
        feedback_weights = rng.normal(0, 1 / sqrt(patterns), (n_phases, patterns))
        bias = rng.uniform(0, 2 * pi, n_phases)
        return cls(seed, n_photons, unitaries, input_weights, feedback_weights, bias)

    @property
    def n_patterns(self) -> int:
        return self.feedback_weights.shape[1]

    def loop(
        self, gain: float, feedback: float, leak: float, noise: Noise, coincidences: int | None
    ) -> "Loop":
        """Fold the gains, and the centring P·s − 1 of the state, into the weights."""
        drive = lay_out_drive(
            self.bias - feedback * self.feedback_weights.sum(axis=1),
            gain * self.input_weights,
            feedback * self.n_patterns * self.feedback_weights if feedback else None,
        )
        return Loop(self.interferometers, self.n_photons, drive, leak, noise, coincidences)


@dataclass(frozen=True, eq=False)
class Loop:
    """A member with its settings, ready to run. Running changes nothing in it."""

    interferometers: np.ndarray
    n_photons: int
    drive: Drive
    leak: float
    noise: Noise
    coincidences: int | None

    def run(
        self,
        series: np.ndarray,
        start: np.ndarray,
        rng: np.random.Generator | None,
        out: np.ndarray,
        column: int,
        traced: bool,
    ) -> Trace:
        """Write s_t to `out[t, column:]`, from s_{−1} = `start`. Untraced, the trace has no rows.

        `series` is (window − 1 + steps, channels). Both it and `out` are C-contiguous float64.
        `rng` draws the coincidences, and is None where they are unlimited.
        """
        m, n, noise = self.interferometers.shape[1], self.n_photons, self.noise
        patterns, rows = comb(m, n), len(out) if traced else 0
        plan = plan_expansion(m, n)
        state = padded(patterns)
        state[:patterns] = start
        trace = Trace(
            np.empty((rows, self.drive.n_phases)), np.empty((rows, patterns)), np.empty(rows)
        )
        done = run_steps(
            series,
            self.drive,
            lay_out_circuit(self.interferometers, range(n)),
            plan,
            lay_out_noise(m, n, noise) if noise.distorts else None,
            int(self.coincidences or 0),
            rng,
            float(self.leak),
            state,
            make_scratch(self.drive, plan, patterns),
            out,
            column,
            trace,
        )
        if done < len(out):
            raise ValueError(
                f"no pattern of {n} clicks can occur at step {done}: its phases overflow or every "
                "photon bunches; check the scale of the input and the gains"
            )
        arrives = 1.0 if noise.distorts else (noise.brightness * noise.transmittance) ** n
        return trace._replace(kept=trace.kept * arrives)


def simulate_phases(
    interferometers: np.ndarray, phases: np.ndarray, n_photons: int, noise: Noise = IDEAL
) -> Trace:
    """Exact click probabilities for phases fixed in advance, as a device is sent them.

    `interferometers` is (depth + 1, modes, modes) and `phases` is (steps, depth·modes).
    """
    interferometers, phases = np.asarray(interferometers), np.array(phases, float, order="C")
    shape = interferometers.shape
    if len(shape) != 3 or shape[0] < 2 or shape[1] != shape[2]:
        raise ValueError(f"interferometers must be (depth + 1, modes, modes), not {shape}")
    depth, m = shape[0] - 1, shape[1]
    if phases.ndim != 2 or phases.shape[1] != depth * m:
        raise ValueError(f"phases must be (steps, {depth * m}), not {phases.shape}")
    if n_photons < 1:
        raise ValueError(f"n_photons must be at least 1, not {n_photons}")
    check_size(m, [n_photons], depth, inputs=depth * m, noisy=noise.distorts)
    drive = lay_out_drive(np.zeros(depth * m), np.eye(depth * m), None)
    out = np.empty((len(phases), comb(m, n_photons)))
    loop = Loop(interferometers, n_photons, drive, 1.0, noise, None)
    return loop.run(phases, np.zeros(out.shape[1]), None, out, 0, traced=True)
