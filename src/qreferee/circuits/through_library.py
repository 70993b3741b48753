"""Run a circuit that the gate list cannot hold, wholly in its own library."""

from collections.abc import Callable
from typing import NoReturn

import numpy as np

from qreferee.circuits.source import Source, describe, real_columns, sampled_means
from qreferee.circuits.translation import RunOptions
from qreferee.errors import ModelError
from qreferee.simulators.backend import RowCost, Wanted
from qreferee.simulators.gates import fidelities
from qreferee.simulators.gates.qubit_backend import QubitBackend

_MOST_DENSITY_QUBITS = 10
_PAULIS = np.array([[[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])


class ThroughLibrary(QubitBackend):
    """A back end that asks the library for each row. `reason` says why it must."""

    def __init__(self, source: Source, n_outputs: int, reason: str, options: RunOptions) -> None:
        self._n_outputs, self._reason = n_outputs, reason
        if options.channel is not None or source.depolarising:
            self._refuse("added noise")
        self._gives_bloch = options.measures == "bloch"
        if options.twin == "mean_field":
            self._refuse("a mean-field twin")
        if options.bond is not None:
            self._refuse("matrix product states")
        self.is_product = options.twin is not None
        self._source = source.without_joining_gates() if options.twin else source

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        def outputs(row: np.ndarray) -> np.ndarray:
            if self._gives_bloch:
                means = self.bloch_vectors(row[None], w).ravel()
                return means if shots is None else sampled_means(means, shots, rng)
            if shots is None:
                return self._source.outputs(row, w)
            return self._source.sampled_outputs(row, w, shots, rng)

        rng = np.random.default_rng(seed)
        width = 3 * self._source.n_qubits if self._gives_bloch else self._n_outputs
        return self._each_row(x, outputs, (width,))

    def bloch_vectors(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        self._check_density_size()
        count = self._source.n_qubits

        def vectors(row: np.ndarray) -> np.ndarray:
            state = self._source.density_matrix(row, w)
            around = ((2**qubit, 2, 2 ** (count - qubit - 1)) * 2 for qubit in range(count))
            marginals = [np.einsum("aibajb->ij", state.reshape(shape)) for shape in around]
            return np.einsum("qij,pji->qp", marginals, _PAULIS).real

        return self._each_row(x, vectors, (count, 3))

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        width = 2 * 4**self._source.n_qubits

        def state(row: np.ndarray) -> np.ndarray:
            return real_columns([self._source.density_matrix(row, w).astype(complex)])

        def states(rows: np.ndarray) -> np.ndarray:
            return self._each_row(rows, state, (width,))

        self._check_density_size()
        gram = fidelities.gram(states, width, fidelities.mixed_overlaps, x, y)
        if shots is not None:
            fidelities.draw_shots(gram, x, y, shots, seed)
        return gram

    def cost(self, of: Wanted = "outputs") -> RowCost:
        return RowCost(f"{self._source.library} itself", None, None)

    def diagnostics(self, x: np.ndarray, w: np.ndarray) -> dict[str, float]:
        return super().diagnostics(x, w) if self._source.n_qubits <= _MOST_DENSITY_QUBITS else {}

    def _check_density_size(self) -> None:
        if self._source.n_qubits > _MOST_DENSITY_QUBITS:
            self._refuse(f"the state of more than {_MOST_DENSITY_QUBITS} qubits")

    def _each_row(
        self,
        x: np.ndarray,
        run: Callable[[np.ndarray], np.ndarray],
        size: tuple[int, ...],
    ) -> np.ndarray:
        values = np.full((len(x), *size), np.nan)
        for place, row in enumerate(x):
            try:
                values[place] = run(row)
            except ModelError:
                raise
            except Exception as error:
                if self._source.accepts(row):
                    raise ModelError(f"The circuit failed: {describe(error)}.") from error
        return values

    def _refuse(self, what: str) -> NoReturn:
        raise ModelError(
            f"Only its own library can run this circuit, because {self._reason}. "
            f"So qreferee cannot give {what} for it."
        )
