"""Running assembled code on many rows: on threads, and in memory that does not grow with them."""

from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from qreferee.errors import ModelError
from qreferee.simulators.gates.assembler import Assembler
from qreferee.simulators.gates.machine.interpreter import CACHE_LINE, compiled_interpreter
from qreferee.simulators.lanes import LANES
from qreferee.simulators.threads import each_chunk

MAX_WORKING_BYTES = 2**32
_CHUNK_MULTIPLY_ADDS = 2**25  # a millisecond or two, which is worth a thread
_SUMMED_CHUNKS = 64  # how many chunks' gradients are held at once

_NO_COTANGENT, _NO_GRADIENT = np.empty((0, 0)), np.empty(0)


class Routine:
    """Finished code. `cost` is roughly its multiply-adds for a row, and only sizes the chunks."""

    def __init__(
        self, code: Assembler, cost: int, outputs: np.ndarray, cotangents: ArrayLike = ()
    ) -> None:
        self._doubles = code.n_registers * LANES + CACHE_LINE
        self.working_bytes = 8 * self._doubles
        if self.working_bytes > MAX_WORKING_BYTES:
            raise ModelError(
                f"This circuit needs {self.working_bytes / 2**30:.1f} GiB of working memory, and "
                f"the limit is {MAX_WORKING_BYTES // 2**30}. Use fewer qubits, gates or outputs."
            )
        self._words = code.words(outputs, cotangents)
        self.n_outputs = len(outputs)
        self._chunk = LANES * ceil(_CHUNK_MULTIPLY_ADDS / (LANES * (cost + len(outputs) + 1)))

    def outputs(self, x: np.ndarray, weights: np.ndarray, threads: int | None) -> np.ndarray:
        run, out = compiled_interpreter(), np.empty((len(x), self.n_outputs))
        if len(x) <= self._chunk:
            run(self._words, np.empty(self._doubles), x, weights, _NO_COTANGENT, out, _NO_GRADIENT)
            return out
        spaces: list[np.ndarray] = []

        def work(rows: slice) -> None:
            space = self._borrow(spaces)
            run(self._words, space, x[rows], weights, _NO_COTANGENT, out[rows], _NO_GRADIENT)
            spaces.append(space)

        each_chunk(work, len(x), self._chunk, threads, self.working_bytes)
        return out

    def gradients(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, threads: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The weights' gradient, summed in an order that threads do not change, and the outputs."""
        run, out = compiled_interpreter(), np.empty((len(x), self.n_outputs))
        total = np.zeros(len(weights))
        if 0 < len(x) <= self._chunk:
            run(self._words, np.empty(self._doubles), x, weights, cotangent, out, total)
            return total, out
        spaces: list[np.ndarray] = []
        parts = np.empty((_SUMMED_CHUNKS, len(weights)))

        def work(within: slice) -> None:
            rows, space = slice(first + within.start, first + within.stop), self._borrow(spaces)
            part = parts[within.start // self._chunk]
            run(self._words, space, x[rows], weights, cotangent[rows], out[rows], part)
            spaces.append(space)

        for first in range(0, len(x), _SUMMED_CHUNKS * self._chunk):
            count = min(len(x) - first, _SUMMED_CHUNKS * self._chunk)
            each_chunk(work, count, self._chunk, threads, self.working_bytes)
            total += parts[: ceil(count / self._chunk)].sum(axis=0)
        return total, out

    def _borrow(self, spaces: list[np.ndarray]) -> np.ndarray:
        """Working memory. Using it again spares the faults that fresh pages cause."""
        try:
            return spaces.pop()
        except IndexError:
            return np.empty(self._doubles)
