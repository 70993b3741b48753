"""The compiled loop of one member: phases, circuit, clicks, sampling and leak, step after step."""

from typing import NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.photonic.circuit import LaidOutMeshes, propagate
from qreferee.simulators.photonic.lanes import (
    WIDTH,
    load,
    padded,
    spread,
    store,
    total,
    zeros,
)
from qreferee.simulators.photonic.noisy import NoisyModel, noisy_clicks
from qreferee.simulators.photonic.permanents import Expansion, expand

_GROUP = 4  # rows of the feedback matrix that share one pass over the state


class Drive(NamedTuple):
    """e_t = bias + inputs·x_t + feedback·s_{t−1}, with weights in the order that they are read."""

    n_phases: int
    n_inputs: int
    n_groups: int
    bias: np.ndarray
    inputs: np.ndarray
    feedback: np.ndarray


class Scratch(NamedTuple):
    phases: np.ndarray
    real: np.ndarray
    imag: np.ndarray
    clicks: np.ndarray


class Trace(NamedTuple):
    """Every step of one member.

    phases         (steps, depth·modes)  e_t in radians, layer by layer
    probabilities  (steps, patterns)     p_t before the leak; frequencies if coincidences are finite
    kept           (steps,)              the chance that a pulse gives one of the patterns
    """

    phases: np.ndarray
    probabilities: np.ndarray
    kept: np.ndarray


def lay_out_drive(bias: np.ndarray, inputs: np.ndarray, feedback: np.ndarray | None) -> Drive:
    n_phases, n_inputs = inputs.shape
    offsets = padded(n_phases)
    offsets[:n_phases] = bias
    columns = np.pad(inputs.T, ((0, 0), (0, -n_phases % WIDTH))).ravel()
    if feedback is None:
        return Drive(n_phases, n_inputs, 0, offsets, columns, padded(0))
    rows = np.pad(feedback, ((0, -n_phases % _GROUP), (0, -feedback.shape[1] % WIDTH)))
    n_groups = len(rows) // _GROUP
    blocks = rows.reshape(n_groups, _GROUP, -1, WIDTH).transpose(0, 2, 1, 3)
    packed = padded(rows.size)
    packed[: rows.size].reshape(blocks.shape)[...] = blocks
    return Drive(n_phases, n_inputs, n_groups, offsets, columns, packed)


def make_scratch(drive: Drive, plan: Expansion, patterns: int) -> Scratch:
    phases = padded(drive.n_phases)
    return Scratch(phases, padded(plan.size), padded(plan.size), padded(patterns))


@kernel(error_model="numpy", forceinline=True)
def _set_phases(
    drive: Drive, series: np.ndarray, step: int, state: np.ndarray, phases: np.ndarray
) -> None:
    n_phases, n_inputs, n_groups, bias, inputs, feedback = drive
    stride, oldest = len(inputs) // n_inputs, step * series.shape[1]
    for at in range(0, n_phases, WIDTH):
        value = load(bias, at)
        for i in range(n_inputs):
            value += load(inputs, i * stride + at) * spread(series, oldest + i)
        store(phases, at, value)
    length = len(state) - WIDTH
    for turn in range(n_groups):
        # Going back and forth starts each step on the weights that are still in the cache.
        group = turn if step & 1 else n_groups - 1 - turn
        first = second = third = fourth = zeros()
        for at in range(0, length, WIDTH):
            value, block = load(state, at), _GROUP * (group * length + at)
            first += value * load(feedback, block)
            second += value * load(feedback, block + WIDTH)
            third += value * load(feedback, block + 2 * WIDTH)
            fourth += value * load(feedback, block + 3 * WIDTH)
        phases[_GROUP * group] += total(first)
        phases[_GROUP * group + 1] += total(second)
        phases[_GROUP * group + 2] += total(third)
        phases[_GROUP * group + 3] += total(fourth)


@kernel(error_model="numpy")
def _count_coincidences(
    clicks: np.ndarray, patterns: int, mass: float, coincidences: int, rng: np.random.Generator
) -> None:
    """Replace `clicks`, which sum to `mass`, by multinomial counts, drawn as NumPy draws them."""
    left, remaining = coincidences, 1.0
    for pattern in range(patterns - 1):
        share = clicks[pattern] / mass
        count = left if share >= remaining else rng.binomial(left, share / remaining)
        clicks[pattern] = count
        left -= count
        remaining -= share
    clicks[patterns - 1] = left


@kernel(error_model="numpy")
def run_steps(
    series: np.ndarray,
    drive: Drive,
    circuit: LaidOutMeshes,
    plan: Expansion,
    noise: NoisyModel | None,
    coincidences: int,
    rng: np.random.Generator | None,
    leak: float,
    state: np.ndarray,
    scratch: Scratch,
    out: np.ndarray,
    column: int,
    trace: Trace,
) -> int:
    """Write s_t to `out[t, column:]` and `state`. Return the steps done: all, unless one failed.

    `series` starts with the rows that fill the first window. A `trace` without rows stays empty.
    Numba compiles the noise model and the sampler only for calls that pass them.
    """
    phases, real, imag, clicks = scratch
    patterns = plan.patterns
    whole = patterns - patterns % WIDTH
    for step in range(len(out)):
        _set_phases(drive, series, step, state, phases)
        propagate(circuit, phases, real, imag)
        if noise is None:
            expand(plan, real, imag, clicks)
        if noise is not None:
            noisy_clicks(noise, real, imag, clicks)
        sums = zeros()
        for at in range(0, patterns, WIDTH):
            sums += load(clicks, at)
        kept = total(sums)
        if not kept > 1e-300:
            return step
        scale = 1.0 / kept
        if rng is not None:
            _count_coincidences(clicks, patterns, kept, coincidences, rng)
            scale = 1.0 / coincidences
        start, stay, enter = step * out.shape[1] + column, 1.0 - leak, leak * scale
        for at in range(0, patterns, WIDTH):
            value = load(state, at) * stay + load(clicks, at) * enter
            store(state, at, value)
            if at < whole:
                store(out, start + at, value)
        for at in range(whole, patterns):
            out[step, column + at] = state[at]
        if len(trace.kept):
            trace.kept[step] = kept
            for at in range(drive.n_phases):
                trace.phases[step, at] = phases[at]
            for at in range(patterns):
                trace.probabilities[step, at] = clicks[at] * scale
    return len(out)
