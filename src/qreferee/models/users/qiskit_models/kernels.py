"""A quantum kernel's replacement: our simulator, a twin or a classical kernel."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from qiskit_machine_learning.utils import algorithm_globals

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_kernels import assigned_weights
from qreferee.models.alignment import Aligned, aligned_weights
from qreferee.models.users.qiskit_models.parts import Unswappable
from qreferee.models.users.qiskit_models.stand_ins import classical_kernel
from qreferee.models.users.qiskit_models.swap import Swap


@dataclass
class _Fidelities:
    circuit: Circuit
    weights: np.ndarray
    row_scale: float
    shots: int | None
    seed: int

    def gram(self, a: np.ndarray, b: np.ndarray | None = None) -> np.ndarray:
        left, right = self.row_scale * a, None if b is None else self.row_scale * b
        return self.circuit.kernel(left, right, self.weights, shots=self.shots, seed=self.seed)


class SwappedKernel:
    """Stands where a Qiskit kernel stood. It is fitted on the first rows that it is given."""

    def __init__(self, given: Any, swap: Swap, labels: Any = None) -> None:
        """`labels` are those of its training rows, if they are not those of the whole model."""
        self.given, self._swap, self._labels = given, swap, labels
        self._part = swap.part_of(given)
        self._fitted: Any = None

    def evaluate(self, x_vec: Any, y_vec: Any = None) -> np.ndarray:
        left = np.atleast_2d(np.asarray(x_vec, dtype=float))
        right = left if y_vec is None else np.atleast_2d(np.asarray(y_vec, dtype=float))
        is_square, is_first = np.array_equal(left, right), self._fitted is None
        if is_first:
            self._fitted = self._fit(right)
        gram = self._fitted.gram(left, None if is_square else right)
        if is_first:
            self._swap.finite(gram)
        if is_square and self._swap.shots(self._part) and self._skips_diagonal():
            np.fill_diagonal(gram, 1)
        if is_square and self.given.enforce_psd and self._swap.shots(self._part):
            values, vectors = np.linalg.eigh(gram)
            return (vectors * np.maximum(values, 0)) @ vectors.T
        return gram

    def _skips_diagonal(self) -> bool:
        """Qiskit then takes a row's overlap with itself to be 1, even under noise."""
        return getattr(self.given, "evaluate_duplicates", None) != "all"

    def _fit(self, rows: np.ndarray) -> Any:
        swap, part, arm = self._swap, self._part, self._swap.arm
        if len(rows) < 2:
            raise swap.failed(Unswappable("it asks its kernel about one pair of rows at a time."))
        use = swap.use(part, rows)
        use.executions += len(rows) * (len(rows) - 1) // 2
        keeps_weights = arm.weights_from and assigned_weights(self.given) is not None
        is_trained = bool(part.circuit.n_weights) and not keeps_weights
        if arm.stand_in == "products":
            return classical_kernel(swap, part).fit(rows, self._labels_of(rows))
        if arm.stand_in and is_trained:
            use.n_parameters = rows.shape[1]
            kernel = Aligned(classical_kernel(swap, part), swap.classifies)
            return kernel.fit(rows, self._labels_of(rows))
        if arm.stand_in:
            return classical_kernel(swap, part).fit(rows)

        circuit = swap.circuit_of(part)
        use.weights = circuit.flat_weights
        if is_trained:
            use.weights, use.n_parameters = self._trained(circuit, use.rows), circuit.n_weights
        return _Fidelities(circuit, use.weights, arm.row_scale, swap.shots(part), swap.request.seed)

    def _trained(self, circuit: Circuit, rows: np.ndarray) -> np.ndarray:
        had_values = assigned_weights(self.given) is not None
        self._swap.departs(
            "The kernel's training parameters were trained by alignment in each fit"
            + (", since their given values may have been fitted on these rows." * had_values or ".")
        )
        # Qiskit's own trainer starts from such a point.
        initial = self._swap.arm.initial_scale * algorithm_globals.random.random(circuit.n_weights)
        return aligned_weights(
            lambda some, weights: self._swap.finite(circuit.kernel(some, None, weights)),
            initial,
            rows,
            self._labels_of(rows),
            self._swap.classifies,
        )

    def _labels_of(self, rows: np.ndarray) -> np.ndarray:
        labels = self._swap.labels if self._labels is None else np.ravel(self._labels)
        if labels is None or len(labels) != len(rows):
            reason = "its kernel is not given the training rows, so their labels are unknown."
            raise self._swap.failed(Unswappable(reason))
        return np.unique(labels, return_inverse=True)[1] if self._swap.classifies else labels

    def __getattr__(self, name: str) -> Any:
        """A model that goes on to train the kernel, or the like, cannot be swapped."""
        if name in ("feature_map", "num_features", "enforce_psd"):
            return getattr(self.given, name)
        if "training_parameters" in name:
            raise self._swap.failed(Unswappable("it trains its kernel in its own way."))
        raise AttributeError(name)

    def __deepcopy__(self, memo: Any) -> Self:
        return copy(self)
