"""A Perceval circuit: a row's inputs set phases between two fixed random interferometers."""

from functools import cache

import perceval as pcvl
from scipy.stats import unitary_group

MODES = 6


@cache
def mixers(seed):
    return [pcvl.Matrix(matrix) for matrix in unitary_group.rvs(MODES, 2, random_state=seed)]


def circuit(z, gain, seed):
    first, second = mixers(seed)
    optics = pcvl.Circuit(MODES).add(0, pcvl.Unitary(first))
    for mode, value in enumerate(z):
        optics.add(mode, pcvl.PS(gain * value))
    return optics.add(0, pcvl.Unitary(second))
