"""The columns of U = A_d D(φ_{d−1}) … A_1 D(φ_0) A_0 that the photons enter."""

from collections.abc import Sequence
from math import factorial, pi
from typing import NamedTuple

import numpy as np

from qreferee.simulators.compiled import kernel
from qreferee.simulators.photonic.lanes import (
    WIDTH,
    load,
    nearest_integer,
    round_up,
    several_padded,
    spread,
    store,
    zeros,
)

# Taylor series in x², highest term first: exact to rounding for |x| ≤ π/4.
_COSINE = tuple((-1) ** k / factorial(2 * k) for k in range(8, -1, -1))
_SINE = tuple((-1) ** k / factorial(2 * k + 1) for k in range(8, -1, -1))


class LaidOutMeshes(NamedTuple):
    """`real` and `imag` hold columns, `stride` apart; the arrays after them are scratch.

    First come the columns of A_0 that the photons enter, and then all of each later A_l.
    """

    modes: int
    photons: int
    depth: int
    stride: int
    real: np.ndarray
    imag: np.ndarray
    cosines: np.ndarray
    sines: np.ndarray
    shifted_real: np.ndarray
    shifted_imag: np.ndarray


def column_stride(n_modes: int) -> int:
    """The distance between columns, which leaves a whole value of zeros after each."""
    return round_up(n_modes) + WIDTH


def lay_out_circuit(interferometers: np.ndarray, sources: Sequence[int]) -> LaidOutMeshes:
    """`sources` holds the mode that each photon enters."""
    layers, m, _ = interferometers.shape
    n_photons, stride = len(sources), column_stride(m)
    by_column = interferometers.transpose(0, 2, 1)
    columns = np.concatenate([by_column[0, sources], *by_column[1:]])
    size = len(columns) * stride
    real, imag = several_padded(2, size)
    for flat, part in ((real, columns.real), (imag, columns.imag)):
        flat[:size].reshape(-1, stride)[:, :m] = part
    scratch = several_padded(4, max((layers - 1) * m, n_photons * stride))
    return LaidOutMeshes(m, n_photons, layers - 1, stride, real, imag, *scratch)


@kernel(error_model="numpy", forceinline=True)
def propagate(
    circuit: LaidOutMeshes, phases: np.ndarray, real: np.ndarray, imag: np.ndarray
) -> None:
    """Write column j of U for these phases at j·stride in `real` and `imag`."""
    m, n, depth, stride, a_real, a_imag, cosines, sines, shifted_real, shifted_imag = circuit
    for at in range(0, depth * m, WIDTH):
        turns = load(phases, at) * (0.5 / pi)
        quarter = (turns - nearest_integer(turns)) * (0.5 * pi)
        square = quarter * quarter
        cosine = sine = zeros()
        for k in range(len(_COSINE)):
            cosine = cosine * square + _COSINE[k]
            sine = sine * square + _SINE[k]
        sine = sine * quarter
        for _ in range(2):
            cosine, sine = cosine * cosine - sine * sine, cosine * sine * 2.0
        store(cosines, at, cosine)
        store(sines, at, sine)

    for layer in range(depth):
        for photon in range(n):
            for mode in range(0, m, WIDTH):
                at = photon * stride + mode
                if layer == 0:
                    x, y = load(a_real, at), load(a_imag, at)
                else:
                    x, y = load(real, at), load(imag, at)
                cosine, sine = load(cosines, layer * m + mode), load(sines, layer * m + mode)
                store(shifted_real, at, cosine * x - sine * y)
                store(shifted_imag, at, cosine * y + sine * x)
        for photon in range(n):
            column = photon * stride
            for mode in range(0, m, WIDTH):
                # Four separate sums keep the multipliers busy.
                ax = by = ay = bx = zeros()
                for j in range(m):
                    at = (n + layer * m + j) * stride + mode
                    a, b = load(a_real, at), load(a_imag, at)
                    x, y = spread(shifted_real, column + j), spread(shifted_imag, column + j)
                    ax += a * x
                    by += b * y
                    ay += a * y
                    bx += b * x
                store(real, column + mode, ax - by)
                store(imag, column + mode, ay + bx)
