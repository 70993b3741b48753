"""A user's whole model, with its Qiskit kernels and networks replaced as one arm asks."""

from typing import Any, Self

import numpy as np
from joblib import parallel_config
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_machine_learning.algorithms.trainable_model import TrainableModel
from qiskit_machine_learning.kernels import BaseKernel
from qiskit_machine_learning.neural_networks import NeuralNetwork
from sklearn.base import clone

from qreferee.errors import ModelError
from qreferee.models.users.circuit_runs import circuit_facts
from qreferee.models.users.qiskit_models.copying import copy_with, found_in
from qreferee.models.users.qiskit_models.kernels import KernelMachine, SwappedKernel
from qreferee.models.users.qiskit_models.parts import Swap, Unswappable, Use
from qreferee.models.users.qiskit_models.variational import swapped_model
from qreferee.simulators.backend import Wanted

# The first two are replaced. The others are left as they are, and never copied.
_QISKITS = (
    BaseKernel, TrainableModel, NeuralNetwork, QuantumCircuit, BaseSamplerV2, BaseEstimatorV2,
    BackendV2,
)  # fmt: skip
_ROWS_FOR_DIAGNOSTICS = 64


def qiskit_objects(model: Any) -> list[Any]:
    return found_in(model, lambda value: isinstance(value, _QISKITS))


class SwappedModel:
    """An unfitted copy of the model. The user's own object is never changed or run."""

    def __init__(self, given: Any, swap: Swap) -> None:
        def replace(value: Any) -> Any:
            if isinstance(value, BaseKernel):
                return SwappedKernel(value, swap)
            return swapped_model(value, swap) if isinstance(value, TrainableModel) else value

        copied = copy_with(
            given,
            lambda value: isinstance(value, _QISKITS),
            replace,
            needs_holder=lambda value: isinstance(value, BaseKernel),
            as_holder=lambda machine: KernelMachine(machine, swap),
        )
        self.swap, self.model = swap, clone(copied, safe=False)
        self.training_ = f"the {type(given).__name__}'s own fit"

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        try:
            # The study has its own processes, and those of a grid search could not share `swap`.
            with parallel_config(backend="sequential"):
                self.model.fit(z, y)
        except ModelError:
            raise
        except Exception:
            if self.swap.failure is None:
                raise
            raise self.swap.failure from None
        if not self.swap.uses:
            raise Unswappable("its fit uses none of the kernels and networks that it holds.")
        self.n_parameters_ = sum(use.n_parameters for use in self.swap.uses.values())
        return self

    def _last_step(self) -> Any:
        last = self.model
        while hasattr(last, "named_steps"):
            last = last[-1]
        return last

    def get_params(self) -> dict[str, Any]:
        """Those of the step that predicts."""
        last = self._last_step()
        return last.get_params() if hasattr(last, "get_params") else {}

    def set_params(self, **parameters: Any) -> Self:
        self._last_step().set_params(**parameters)
        return self

    def __getattr__(self, name: str) -> Any:
        if name not in ("predict", "predict_proba", "decision_function", "classes_"):
            raise AttributeError(name)
        return getattr(self.model, name)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        arm, uses = self.swap.arm, list(self.swap.uses.values())
        if arm.stand_in:
            return {}
        found: dict[str, Any] = {"inputs_read": sum(inputs_read(use, arm.twin) for use in uses)}
        if arm.twin:
            return found
        use = max(uses, key=lambda each: each.part.circuit.n_qubits)
        facts = circuit_facts(use.part.circuit, some_rows(use), wanted_of(use), use.weights)
        facts["departures"] += [each.model_dump() for each in self.swap.departures.values()]
        return (found | facts) | {
            "executions": sum(each.executions for each in uses),
            "shots": self.swap.shots(use.part),
            "inputs": use.part.circuit.n_inputs,
        }


def some_rows(use: Use) -> np.ndarray:
    return use.rows[:: -(-len(use.rows) // _ROWS_FOR_DIAGNOSTICS)]


def wanted_of(use: Use) -> Wanted:
    return "state" if use.part.is_kernel else "outputs"


def inputs_read(use: Use, twin: str | None) -> int:
    return int(use.part.twin(twin).inputs_used(some_rows(use), wanted_of(use), use.weights).sum())
