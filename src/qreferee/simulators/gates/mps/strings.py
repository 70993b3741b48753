"""A circuit's outputs as sums of Pauli strings along a chain."""

from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
from scipy.linalg import hadamard

from qreferee.simulators.gates.dense import pauli_matrix
from qreferee.simulators.gates.output_map import OutputMap
from qreferee.simulators.gates.program import Hermitian, Output, PauliSum, Probabilities, State

# The most wires of an output that is not given as Pauli strings, since each wire multiplies them.
_MOST_WIRES = {Probabilities: 8, Hermitian: 4, State: 0}


def can_be_strings(output: Output) -> bool:
    return isinstance(output, PauliSum) or len(output.wires) <= _MOST_WIRES[type(output)]


class Strings:
    """`letters` and `table` list the strings as `evolve` takes them."""

    def __init__(self, outputs: Sequence[Output], sites: np.ndarray) -> None:
        self._map = OutputMap([each for output in outputs for each in _sums(output)])
        letters: list[int] = []
        table = []
        for reading in self._map.columns:
            own = sites[list(reading.wires)]
            word = np.zeros(np.ptp(own) + 1, int)
            word[own - own.min()] = ["IXYZ".index(letter) for letter in reading.letters]  # type: ignore[union-attr]
            table.append((own.min(), len(letters), len(letters) + len(word)))
            letters += word.tolist()
        self.letters = np.array(letters, np.int64)
        self.table = np.array(table, np.int64).reshape(-1, 3)

    def outputs(self, means: np.ndarray) -> np.ndarray:
        return self._map.outputs(means)


def _sums(output: Output) -> list[PauliSum]:
    """A sum of strings for each column of an output."""
    if isinstance(output, PauliSum):
        return [output]
    size, every = 2 ** len(output.wires), partial(product, repeat=len(output.wires))
    if isinstance(output, Hermitian):
        words = list(map("".join, every("IXYZ")))
        shares = np.array([[np.vdot(pauli_matrix(word), output.matrix).real for word in words]])
    else:
        words, shares = list(map("".join, every("IZ"))), hadamard(size)
    wires = [output.wires] * len(words)
    return [
        PauliSum(tuple(zip(row, words, wires, strict=True))) for row in (shares / size).tolist()
    ]
