"""A quantum network's replacement, with the methods through which Qiskit trains a network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.neural_networks import EstimatorQNN

from qreferee.models.users.qiskit_models.parts import Part
from qreferee.models.users.qiskit_models.swap import Swap


def output_range(network: Any) -> tuple[float, float]:
    """Bounds on a Qiskit network's first output, from its observable's coefficients."""
    if not isinstance(network, EstimatorQNN):
        return 0.0, 1.0
    terms = SparsePauliOp(network.observables[0]).simplify().to_list()
    centre = sum(factor.real for paulis, factor in terms if not paulis.strip("I"))
    reach = sum(abs(factor) for paulis, factor in terms if paulis.strip("I"))
    return centre - reach, centre + reach


class CircuitNetwork:
    """A network's circuit, or a twin of it, on our simulator."""

    def __init__(self, swap: Swap, part: Part) -> None:
        self._swap, self._circuit = swap, swap.circuit_of(part)
        self._shots, self._rng = swap.shots(part), np.random.default_rng(swap.request.seed)
        self._precision = part.execution.precision if self._shots and not swap.arm.shots else 0

    def prepared(self, rows: np.ndarray) -> np.ndarray:
        return self._swap.arm.row_scale * rows

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self._precision:
            return self._rng.normal(self._circuit.flat_features(x, weights), self._precision)
        if self._shots:
            seed = int(self._rng.integers(2**32))
            return self._circuit.features(x, weights, shots=self._shots, seed=seed)
        return self._circuit.flat_features(x, weights)

    def gradient(self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        if self._shots and not self._precision:
            self._swap.departs(
                "Its gradients were exact, where Qiskit would estimate them from shots.",
                can_flatter=True,
            )
        return self._circuit.flat_gradient(x, cotangent, weights)[0]


class SwappedNetwork:
    """Stands where a Qiskit network stood, in a model that is about to be fitted on `rows`.

    `passes` counts our passes over those rows, and `runs` those that a device would make.
    """

    def __init__(
        self, function: Any, rows: np.ndarray, outputs: int, weights: int, swap: Swap
    ) -> None:
        self._function, self._rows, self._swap = function, rows, swap
        self._prepared = function.prepared(rows)
        self.num_inputs, self.num_weights, self.output_shape = rows.shape[1], weights, (outputs,)
        self.passes = self.runs = 0

    def _inputs(self, rows: Any) -> np.ndarray:
        if rows is self._rows:
            return self._prepared
        return self._function.prepared(np.atleast_2d(np.asarray(rows, dtype=float)))

    def forward(self, rows: Any, weights: Any) -> np.ndarray:
        outputs = self._function.forward(self._inputs(rows), _flat(weights))
        if rows is not self._rows:
            return outputs
        self.passes, self.runs = self.passes + 1, self.runs + 1
        return self._swap.finite(outputs)

    def backward(self, rows: Any, weights: Any) -> tuple[None, "_Slopes"]:
        x, flat = self._inputs(rows), _flat(weights)
        self.passes, self.runs = self.passes + 1, self.runs + 2 * self.num_weights

        def pull_back(output: int, factors: np.ndarray) -> np.ndarray:
            cotangent = np.zeros((len(x), *self.output_shape))
            cotangent[:, output] = factors
            return self._function.gradient(x, flat, cotangent)

        return None, _Slopes(pull_back)


def _flat(weights: Any) -> np.ndarray:
    return np.asarray(weights, dtype=float).ravel()


@dataclass(frozen=True)
class _Slopes:
    """The table of derivatives by row, output and weight, which is never worked out.

    Qiskit's objectives only take `table[:, output, :]` and sum it over rows with a factor for
    each. One backward pass gives that sum, where the table would take two runs for each weight.
    """

    pull_back: Callable[[int, np.ndarray], np.ndarray]
    output: int = 0

    # NumPy then leaves `factors @ table` to `__rmatmul__`.
    __array_ufunc__ = None

    def __getitem__(self, key: tuple[slice, int, slice]) -> "_Slopes":
        return replace(self, output=key[1])

    @property
    def T(self) -> "_Slopes":
        return self

    def __matmul__(self, factors: np.ndarray) -> np.ndarray:
        return self.pull_back(self.output, factors)

    __rmatmul__ = __matmul__
