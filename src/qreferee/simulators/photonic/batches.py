"""The circuit and the permanents for many rows, which here do not depend on each other.

Columns are complex, (rows, photons, modes). A derivative by a complex number is that by its real
part, plus i times that by its imaginary part.
"""

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.photonic.circuit import LaidOutMeshes, propagate
from qreferee.simulators.photonic.lanes import WIDTH, load, several_padded, store
from qreferee.simulators.photonic.noisy import NoisyModel, noisy_clicks
from qreferee.simulators.photonic.permanents import Expansion, expand, expand_back


def propagated(circuit: LaidOutMeshes, phases: np.ndarray) -> np.ndarray:
    """The columns that the photons enter, for each row of `phases`."""
    columns = np.empty((len(phases), circuit.photons, circuit.modes), complex)
    angles, real, imag = several_padded(3, max(phases.shape[1], circuit.photons * circuit.stride))
    _propagate_rows(circuit, phases, angles, real, imag, columns)
    return columns


def permanents(plan: Expansion, columns: np.ndarray, squared: bool) -> np.ndarray:
    """Each output state's permanent, (rows, states): its squared modulus, or else its real part."""
    out = np.empty(len(columns) * plan.patterns + WIDTH)
    real, imag = several_padded(2, plan.size)
    _expand_rows(plan, np.ascontiguousarray(columns), squared, real, imag, out)
    return out[:-WIDTH].reshape(len(columns), plan.patterns)


def permanents_back(
    plan: Expansion, columns: np.ndarray, squared: bool, cotangent: np.ndarray
) -> np.ndarray:
    """The derivatives of sum(cotangent × `permanents`) by the columns."""
    out = np.empty(columns.shape, complex)
    spaces = several_padded(4, plan.size)
    columns, cotangent = np.ascontiguousarray(columns), np.ascontiguousarray(cotangent)
    _expand_rows_back(plan, columns, squared, cotangent, *spaces, out)
    return out


def clicks(model: NoisyModel, columns: np.ndarray) -> np.ndarray:
    """The chance of each pattern of as many clicks as there are photons, (rows, patterns)."""
    out = np.empty((len(columns), len(model.subsets)))
    real, imag = several_padded(2, columns.shape[1] * model.stride)
    _click_rows(model, np.ascontiguousarray(columns), real, imag, out)
    return out


@kernel(error_model="numpy", forceinline=True)
def _place(columns: np.ndarray, row: int, stride: int, real: np.ndarray, imag: np.ndarray) -> None:
    for photon in range(columns.shape[1]):
        for mode in range(columns.shape[2]):
            at, value = np.uint64(photon * stride + mode), columns[row, photon, mode]
            real[at], imag[at] = value.real, value.imag


@kernel(error_model="numpy", forceinline=True)
def _take(columns: np.ndarray, row: int, stride: int, real: np.ndarray, imag: np.ndarray) -> None:
    for photon in range(columns.shape[1]):
        for mode in range(columns.shape[2]):
            at = np.uint64(photon * stride + mode)
            columns[row, photon, mode] = complex(real[at], imag[at])


@kernel(error_model="numpy")
def _propagate_rows(
    circuit: LaidOutMeshes,
    phases: np.ndarray,
    angles: np.ndarray,
    real: np.ndarray,
    imag: np.ndarray,
    columns: np.ndarray,
) -> None:
    for row in range(len(phases)):
        for at in range(phases.shape[1]):
            angles[at] = phases[row, at]
        propagate(circuit, angles, real, imag)
        _take(columns, row, circuit.stride, real, imag)


@kernel(error_model="numpy")
def _expand_rows(
    plan: Expansion,
    columns: np.ndarray,
    squared: bool,
    real: np.ndarray,
    imag: np.ndarray,
    out: np.ndarray,
) -> None:
    stride, start = plan.one // columns.shape[1], plan.runs[-1, 0]
    for row in range(len(columns)):
        _place(columns, row, stride, real, imag)
        expand(plan, real, imag, None)
        # What is written past a row's end is replaced by the next row.
        for at in range(0, plan.patterns, WIDTH):
            x, y = load(real, start + at), load(imag, start + at)
            store(out, row * plan.patterns + at, x * x + y * y if squared else x)


@kernel(error_model="numpy")
def _expand_rows_back(
    plan: Expansion,
    columns: np.ndarray,
    squared: bool,
    cotangent: np.ndarray,
    real: np.ndarray,
    imag: np.ndarray,
    pull_real: np.ndarray,
    pull_imag: np.ndarray,
    out: np.ndarray,
) -> None:
    stride, start = plan.one // columns.shape[1], plan.runs[-1, 0]
    for row in range(len(columns)):
        _place(columns, row, stride, real, imag)
        expand(plan, real, imag, None)
        for place in range(plan.size):
            pull_real[place] = pull_imag[place] = 0.0
        for state in range(plan.patterns):
            at, pull = np.uint64(start + state), cotangent[row, state]
            pull_real[at] = 2 * pull * real[at] if squared else pull
            pull_imag[at] = 2 * pull * imag[at] if squared else 0.0
        expand_back(plan, real, imag, pull_real, pull_imag)
        _take(out, row, stride, pull_real, pull_imag)


@kernel(error_model="numpy")
def _click_rows(
    model: NoisyModel, columns: np.ndarray, real: np.ndarray, imag: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(columns)):
        _place(columns, row, model.stride, real, imag)
        noisy_clicks(model, real, imag, out[row])
