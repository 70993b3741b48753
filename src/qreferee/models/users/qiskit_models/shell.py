"""A user's whole model, with its Qiskit kernels and networks replaced as one arm asks."""

from contextlib import redirect_stdout, suppress
from io import StringIO
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseEstimatorV2, BaseSamplerV2
from qiskit.providers import BackendV2
from qiskit_machine_learning.algorithms import PegasosQSVC
from qiskit_machine_learning.algorithms.trainable_model import TrainableModel
from qiskit_machine_learning.kernels import BaseKernel
from qiskit_machine_learning.neural_networks import EstimatorQNN, NeuralNetwork, SamplerQNN
from sklearn.base import clone

from qreferee.circuits import qiskit_kernels, qiskit_networks, qiskit_primitives
from qreferee.errors import ModelError
from qreferee.models.contract import FailedTrial
from qreferee.models.users.circuit_runs import circuit_facts
from qreferee.models.users.given_angles import digest_of_given
from qreferee.models.users.qiskit_models.copying import copy_with, found_in
from qreferee.models.users.qiskit_models.earlier_fits import EarlierFits
from qreferee.models.users.qiskit_models.intercepting import intercepting, replacement
from qreferee.models.users.qiskit_models.parts import Unswappable
from qreferee.models.users.qiskit_models.swap import Swap, Use
from qreferee.models.users.qiskit_models.variational import Variational
from qreferee.simulators.backend import Wanted

# These are replaced, or else left as they are and never copied.
_QISKITS = (
    BaseKernel, TrainableModel, PegasosQSVC, NeuralNetwork, QuantumCircuit, BaseSamplerV2,
    BaseEstimatorV2, BackendV2,
)  # fmt: skip
_ROWS_FOR_DIAGNOSTICS = 64


def _is_qiskits(value: Any) -> bool:
    return isinstance(value, _QISKITS)


def refuse_devices(model: Any) -> None:
    """Refuse a model that holds a real device, even if its parts cannot be swapped."""
    for value in found_in(model, _is_qiskits):
        held = getattr(value, "neural_network", getattr(value, "quantum_kernel", value))
        if isinstance(held, EstimatorQNN | SamplerQNN):
            qiskit_networks.execution_of(held)
        elif isinstance(held, BaseKernel):
            qiskit_kernels.execution_of(held)
        elif isinstance(held, BaseSamplerV2 | BaseEstimatorV2):
            qiskit_primitives.noise_of(held)


class SwappedModel:
    """An unfitted copy of the model. The user's own object is never changed or run."""

    def __init__(self, given: Any, swap: Swap) -> None:
        copied = copy_with(given, _is_qiskits, lambda value: replacement(value, swap))
        self.swap, self.model = swap, copied
        # A clone forgets any fit. A class that does not keep its arguments cannot have one.
        with suppress(AttributeError, RuntimeError):
            self.model = clone(copied) if hasattr(copied, "get_params") else copied
        self.training_ = f"the {type(given).__name__}'s own fit"

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        self.swap.labels = y.copy()
        earlier = EarlierFits(self.model)
        self._run("fit", z, y)
        for name in () if self.swap.arm.weights_from else earlier.kept_in(self.model):
            self.swap.departs(
                f"Its {name} was fitted beforehand, perhaps on these rows, so no claim on it is "
                "supported. If no scored row shaped it, say where it came from in `weights_from`.",
                can_flatter=True,
            )
        if not self.swap.uses:
            raise Unswappable("its fit uses no kernel or network of Qiskit's.")
        self.n_parameters_ = sum(use.n_parameters for use in self.swap.uses.values())
        return self

    def _run(self, method: str, *arguments: Any) -> Any:
        swap = self.swap
        # A grid search's processes would not be intercepted, and thousands of fits would print.
        with intercepting(swap), parallel_config(backend="sequential"), redirect_stdout(StringIO()):
            try:
                returned = getattr(self.model, method)(*arguments)
            except Exception as error:
                if swap.failure is None or isinstance(error, ModelError):
                    raise
                raise swap.failure from None
        # Code that falls back on another model after an error is no longer the model under test.
        if swap.failure is not None and not isinstance(swap.failure, FailedTrial):
            raise swap.failure
        return returned

    def last_step(self) -> Any:
        last = self.model
        while hasattr(last, "named_steps"):
            last = last[-1]
        return last

    def get_params(self) -> dict[str, Any]:
        """Those of the step that predicts."""
        last = self.last_step()
        with suppress(AttributeError):
            return last.get_params()
        return {}

    def set_params(self, **parameters: Any) -> Self:
        self.last_step().set_params(**parameters)
        return self

    def __getattr__(self, name: str) -> Any:
        if name == "classes_":
            return self.model.classes_
        if name not in ("predict", "predict_proba", "decision_function"):
            raise AttributeError(name)
        last = self.last_step()
        if (
            name == "predict_proba"
            and isinstance(last, Variational)
            and not last.gives_probabilities()
        ):
            raise AttributeError(name)
        # This raises if the model has no such method.
        getattr(self.model, name)
        return lambda z: self._run(name, z)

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
        # Stand-ins can predict every class, so their lead would say nothing of the circuit.
        lost = (sentence for each in uses for sentence in lost_classes(each))
        facts["departures"] += [{"sentence": sentence, "can_hurt": True} for sentence in lost]
        found |= digest_of_given(each.part.circuit for each in uses)
        return (found | facts) | {
            "executions": sum(each.executions for each in uses),
            "shots": self.swap.shots(use.part),
            "inputs": use.part.circuit.n_inputs,
        }


def some_rows(use: Use) -> np.ndarray:
    return use.rows[:: -(-len(use.rows) // _ROWS_FOR_DIAGNOSTICS)]


def lost_classes(use: Use) -> list[str]:
    """A sentence if some output of a network is 0 for every row."""
    if use.part.is_kernel:
        return []
    is_idle = ~use.part.circuit.features(some_rows(use), use.weights).any(axis=0)
    sentence = (
        f"Its output {is_idle.argmax()} is always 0, so it never predicts that class, though "
        "classical rivals do. A VQC tells more than 2 classes apart only if it has `output_shape`."
    )
    return [sentence] if is_idle.any() else []


def wanted_of(use: Use) -> Wanted:
    return "state" if use.part.is_kernel else "outputs"


def inputs_read(use: Use, twin: str | None) -> int:
    return int(use.part.twin(twin).inputs_used(some_rows(use), wanted_of(use), use.weights).sum())
