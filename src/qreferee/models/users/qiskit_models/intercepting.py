"""Catch the kernels and networks that a user's own class builds within its `fit`.

No copy of the model can hold their replacements, so Qiskit's and scikit-learn's methods are
replaced for as long as the model runs. Any other thread meanwhile gets the original ones.
"""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from copy import copy
from functools import wraps
from typing import Any
from unittest.mock import patch

from qiskit_machine_learning.algorithms import PegasosQSVC
from qiskit_machine_learning.algorithms.trainable_model import TrainableModel
from qiskit_machine_learning.kernels import (
    BaseKernel,
    FidelityQuantumKernel,
    FidelityStatevectorKernel,
)
from qiskit_machine_learning.neural_networks import NeuralNetwork
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from qreferee.models.users.qiskit_models.copying import copy_with
from qreferee.models.users.qiskit_models.kernels import SwappedKernel
from qreferee.models.users.qiskit_models.machines import Pegasos, shifted_c
from qreferee.models.users.qiskit_models.networks import SwappedNetwork
from qreferee.models.users.qiskit_models.parts import Unswappable
from qreferee.models.users.qiskit_models.swap import Swap
from qreferee.models.users.qiskit_models.variational import swapped_model

Method = Callable[..., Any]

_ACTIVE: ContextVar[Swap | None] = ContextVar("swap", default=None)


def replacement(value: Any, swap: Swap) -> Any:
    """What stands for one of Qiskit's objects in a model. A circuit stays as it is."""
    if isinstance(value, BaseKernel):
        return SwappedKernel(value, swap)
    if not isinstance(value, TrainableModel | PegasosQSVC):
        return value
    for kind in type(value).__mro__:
        if kind.__module__.startswith("qiskit_machine_learning"):
            break
        if vars(kind).keys() & {"fit", "predict", "predict_proba", "decision_function"}:
            raise swap.failed(Unswappable(f"{kind.__name__} fits or predicts in its own way."))
    return Pegasos(value, swap) if isinstance(value, PegasosQSVC) else swapped_model(value, swap)


def _evaluate(original: Method, swap: Swap, kernel: Any, *rows: Any, **named: Any) -> Any:
    if kernel not in swap.stand_for:
        swap.stand_for[kernel] = SwappedKernel(kernel, swap)
    return swap.stand_for[kernel].evaluate(*rows, **named)


def _forward(original: Method, swap: Swap, network: Any, input_data: Any, weights: Any) -> Any:
    if network not in swap.stand_for:
        raise swap.failed(Unswappable("it runs a network that no model of Qiskit's trains."))
    return swap.stand_for[network].forward(input_data, weights)


def _fit_machine(
    original: Method, swap: Swap, machine: Any, X: Any, y: Any, *more: Any, **named: Any
) -> Any:
    """A support vector machine gets its own kernels, which know its labels, and the arm's C."""
    if not (callable(machine.kernel) or machine.kernel == "precomputed"):
        return original(machine, X, y, *more, **named)
    machine.kernel = copy_with(
        machine.kernel,
        lambda value: isinstance(value, BaseKernel | SwappedKernel),
        lambda kernel: SwappedKernel(getattr(kernel, "given", kernel), swap, y),
    )
    with patch.object(machine, "C", shifted_c(machine.C, swap, y)):
        return original(machine, X, y, *more, **named)


def _fit_model(original: Method, swap: Swap, model: Any, *data: Any, **named: Any) -> Any:
    """The object itself becomes its replacement, since the user's code goes on to use it."""
    network = getattr(model, "neural_network", None)
    if isinstance(network, SwappedNetwork) or getattr(model, "precomputed", False):
        return original(model, *data, **named)
    new = replacement(copy(model), swap)
    model.__class__, model.__dict__ = type(new), vars(new)
    return model.fit(*data, **named)


def _intercepted(owner: type, name: str, handler: Method) -> tuple[type, str, Method]:
    original = getattr(owner, name)

    @wraps(original)
    def method(*arguments: Any, **named: Any) -> Any:
        if (swap := _ACTIVE.get()) is None:
            return original(*arguments, **named)
        return handler(original, swap, *arguments, **named)

    return owner, name, method


_METHODS = (
    _intercepted(FidelityQuantumKernel, "evaluate", _evaluate),
    _intercepted(FidelityStatevectorKernel, "evaluate", _evaluate),
    _intercepted(NeuralNetwork, "forward", _forward),
    _intercepted(TrainableModel, "fit", _fit_model),
    _intercepted(PegasosQSVC, "fit", _fit_model),
    *(_intercepted(machine, "fit", _fit_machine) for machine in (SVC, SVR, NuSVC, NuSVR)),
)


@contextmanager
def intercepting(swap: Swap) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(_ACTIVE.reset, _ACTIVE.set(swap))
        for owner, name, method in _METHODS:
            stack.enter_context(patch.object(owner, name, method))
        yield
