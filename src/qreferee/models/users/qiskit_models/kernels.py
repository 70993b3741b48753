"""A quantum kernel's replacement, and the estimator that holds one."""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from qiskit_machine_learning.algorithms import PegasosQSVC
from qiskit_machine_learning.utils import algorithm_globals
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import get_tags

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_kernels import assigned_weights
from qreferee.models.alignment import Aligned, aligned_weights
from qreferee.models.users.qiskit_models.copying import copy_with
from qreferee.models.users.qiskit_models.parts import Part, Swap, Unswappable
from qreferee.models.users.qiskit_models.stand_ins import classical_kernel

# Where `c_shift` leads at its ends, for a kernel with a diagonal of 1 and targets of spread 1.
_LEAST_C, _MOST_C = 0.1, 300.0
# It moves C by at least this factor.
_LEAST_SHIFT = 3.0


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

    def __init__(self, given: Any, swap: Swap, labels: np.ndarray | None = None) -> None:
        self._given, self._swap, self._labels = given, swap, labels
        self._part: Part = swap.parts.of_kernel(given)
        self._fitted: Any = None

    def anew(self, labels: np.ndarray | None) -> "SwappedKernel":
        return SwappedKernel(self._given, self._swap, labels)

    def evaluate(self, x_vec: Any, y_vec: Any = None) -> np.ndarray:
        left = np.atleast_2d(np.asarray(x_vec, dtype=float))
        right = left if y_vec is None else np.atleast_2d(np.asarray(y_vec, dtype=float))
        is_square, is_first = np.array_equal(left, right), self._fitted is None
        if is_first:
            self._fitted = self._fit(right)
        gram = self._fitted.gram(left, None if is_square else right)
        if is_first:
            self._swap.finite(gram)
        if is_square and self._given.enforce_psd and self._swap.shots(self._part):
            values, vectors = np.linalg.eigh(gram)
            return (vectors * np.maximum(values, 0)) @ vectors.T
        return gram

    def _fit(self, rows: np.ndarray) -> Any:
        swap, part, arm = self._swap, self._part, self._swap.arm
        if len(rows) < 2:
            raise swap.failed(Unswappable("it asks its kernel about one pair of rows at a time."))
        use = swap.use(part, rows)
        use.executions = len(rows) * (len(rows) - 1) // 2
        keeps_weights = arm.weights_from and assigned_weights(self._given) is not None
        is_trained = bool(part.circuit.n_weights) and not keeps_weights
        if arm.stand_in == "products":
            return classical_kernel(swap, part).fit(rows, self._labels_of(rows))
        if arm.stand_in and is_trained:
            use.n_parameters = rows.shape[1]
            kernel = Aligned(classical_kernel(swap, part), swap.classifies)
            return kernel.fit(rows, self._labels_of(rows))
        if arm.stand_in:
            return classical_kernel(swap, part).fit(rows)

        circuit = part.twin(arm.twin)
        use.weights = circuit.flat_weights
        if is_trained:
            use.weights, use.n_parameters = self._trained(circuit, use.rows), circuit.n_weights
        return _Fidelities(circuit, use.weights, arm.row_scale, swap.shots(part), swap.request.seed)

    def _trained(self, circuit: Circuit, rows: np.ndarray) -> np.ndarray:
        had_values = assigned_weights(self._given) is not None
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
        if self._labels is None or len(self._labels) != len(rows):
            reason = "its kernel is not given the training rows, so their labels are unknown."
            raise self._swap.failed(Unswappable(reason))
        return self._labels

    def __getattr__(self, name: str) -> Any:
        if name not in ("feature_map", "num_features", "enforce_psd"):
            raise AttributeError(f"A swapped kernel has no `{name}`.")
        return getattr(self._given, name)

    def __deepcopy__(self, memo: Any) -> Self:
        return copy(self)


def is_swapped_kernel(value: Any) -> bool:
    return isinstance(value, SwappedKernel)


class KernelMachine:
    """An estimator that holds kernels. Each fit is of a copy, whose kernels are fitted afresh."""

    def __init__(self, machine: Any, swap: Swap) -> None:
        self._machine, self._swap = machine, swap
        self._fitted: Any = None

    def fit(self, X: Any, y: Any = None, **keywords: Any) -> Self:
        self._fresh(y).fit(X, y, **keywords)
        return self

    def _fit_transform(self, X: Any, y: Any = None, **keywords: Any) -> Any:
        return self._fresh(y).fit_transform(X, y, **keywords)

    def _fresh(self, y: Any) -> Any:
        labels = None if y is None else np.asarray(y)
        if labels is not None and self._swap.classifies:
            labels = np.unique(labels, return_inverse=True)[1]
        machine = copy_with(self._machine, is_swapped_kernel, lambda kernel: kernel.anew(labels))
        if isinstance(machine, PegasosQSVC):
            machine = Pegasos(machine)
        if labels is not None and (shift := self._swap.arm.c_shift):
            self._shift_c(machine, shift, labels)
        self._fitted = machine
        return machine

    def _shift_c(self, machine: Any, shift: float, labels: np.ndarray) -> None:
        """Move the C of the machine, or of those within it, toward an end of the usual range."""
        unit = 1.0 if self._swap.classifies else labels.std()
        for holder in (machine, *vars(machine).values()):
            if isinstance(given := getattr(holder, "C", None), int | float):
                # Pegasos weighs its mean loss by C, where the others weigh the sum.
                scale = len(labels) / 10 if isinstance(holder, PegasosQSVC) else unit
                low = min(_LEAST_C * scale, given / _LEAST_SHIFT)
                high = max(_MOST_C * scale, given * _LEAST_SHIFT)
                holder.C = given * ((high if shift > 0 else low) / given) ** abs(shift)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return self._machine.get_params(deep) if hasattr(self._machine, "get_params") else {}

    def set_params(self, **parameters: Any) -> Self:
        if parameters:
            self._machine.set_params(**parameters)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._usable(), name)
        return self._fit_transform if name == "fit_transform" else found

    def _usable(self) -> Any:
        if self._fitted is not None:
            return self._fitted
        return Pegasos(self._machine) if isinstance(self._machine, PegasosQSVC) else self._machine

    def __sklearn_clone__(self) -> "KernelMachine":
        return KernelMachine(copy_with(self._machine, is_swapped_kernel, copy), self._swap)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __sklearn_tags__(self) -> Any:
        machine = self._usable()
        return get_tags(machine if isinstance(machine, BaseEstimator) else BaseEstimator())


class Pegasos(ClassifierMixin, BaseEstimator):
    """A PegasosQSVC that is given whole Gram matrices, and whose scores follow `classes_`."""

    def __init__(self, solver: Any) -> None:
        self.solver = solver

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, self._rows, self._kernel = np.unique(y), X, self.solver.quantum_kernel
        self.solver.precomputed = True
        self.solver.fit(self._gram(X), np.asarray(y))
        return self

    def _gram(self, X: Any) -> np.ndarray:
        # Qiskit adds this constant to a quantum kernel, but not to a precomputed one.
        return self._kernel.evaluate(X, self._rows) + self.solver._kernel_offset

    def decision_function(self, X: Any) -> np.ndarray:
        # To Qiskit, the positive class is the first.
        return -self.solver.decision_function(self._gram(X))

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[1 * (self.decision_function(X) >= 0)]
