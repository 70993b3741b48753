"""Qiskit's classifiers and regressors of a network, fitted by their own loss and optimiser."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np
from qiskit_machine_learning.algorithms import NeuralNetworkClassifier
from qiskit_machine_learning.neural_networks import SamplerQNN
from qiskit_machine_learning.optimizers import AQGD, NFT, QNSPSA
from qiskit_machine_learning.utils.loss_functions import L1Loss, L2Loss
from sklearn.base import ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

from qreferee.errors import ModelError
from qreferee.models.users.qiskit_models.networks import (
    CircuitNetwork,
    SwappedNetwork,
    output_range,
)
from qreferee.models.users.qiskit_models.parts import Part
from qreferee.models.users.qiskit_models.stand_ins import ClassicalNetwork, Outputs
from qreferee.models.users.qiskit_models.swap import Replacement, Swap

# A given starting point is compared with this many random ones.
_DRAWS = 199
# Noise may take targets this share of the output's range beyond it.
_OVERSHOOT = 0.15

Objective = Callable[[np.ndarray], Any]


def swapped_model(given: Any, swap: Swap) -> "Variational":
    if isinstance(given.optimizer, QNSPSA):
        raise swap.failed(
            ModelError(
                "QNSPSA runs the circuit through a sampler of its own, which no classical rival "
                "has. Use SPSA or another optimiser."
            )
        )
    is_classifier = isinstance(given, NeuralNetworkClassifier)
    if is_classifier and not swap.classifies:
        reason = f"a {type(given).__name__} is a classifier, but the target is a number."
        raise swap.failed(ModelError(reason))
    return (VariationalClassifier if is_classifier else VariationalRegressor)(given, swap)


class Variational(Replacement):
    """Its fit is that of a fresh copy of the user's model, around another network."""

    def _train(self, part: Part, X: Any, y: np.ndarray, targets: np.ndarray) -> None:
        """`targets` are `y` as the model takes them."""
        swap, rows, model = self._swap, np.asarray(X, dtype=float), self._unfitted()
        use, count, point = swap.use(part, rows), part.circuit.n_outputs, None
        # The user's own code may call `fit` once for each epoch.
        if self._given.warm_start and "model_" in vars(self):
            model.initial_point = self.model_.weights
        else:
            model.initial_point, point = self._begin(part, model.loss, rows, y)
            model.optimizer = self._minimiser(model.optimizer, point)
        weights = len(model.initial_point) if swap.arm.stand_in else part.circuit.n_weights
        network = SwappedNetwork(self._function, rows, count, weights, swap)
        model._neural_network = swap.stand_for[self._given.neural_network] = network
        self.model_ = model.fit(rows, targets)
        use.weights, use.n_parameters = np.ravel(model.weights), weights
        use.passes += network.passes
        use.executions += network.runs * len(rows) * part.settings

    def _begin(self, part: Part, loss: Any, rows: np.ndarray, y: np.ndarray) -> tuple[Any, Any]:
        """Make the network's function. Give its first weights, if Qiskit is not to draw them, and
        the point that the user gave in their place.
        """
        swap, network = self._swap, self._given.neural_network
        if swap.arm.stand_in:
            # A loss such as cross entropy has no minimum if outputs can grow without bound.
            is_bounded = not isinstance(loss, L1Loss | L2Loss)
            outputs = Outputs(part.circuit.n_outputs, self.gives_probabilities(), is_bounded)
            self._function: Any = ClassicalNetwork(swap, part, outputs, rows, y)
            return self._function.initial, None
        optimiser = self._given.optimizer
        if swap.arm.same_size or isinstance(optimiser, AQGD | NFT):
            swap.departs(
                f"Its optimiser, {type(optimiser).__name__}, is made for the circuit's weights, so "
                "it may have trained the classical rivals less well.",
                can_flatter=True,
            )
        registers = [register.name for register in network.circuit.cregs]
        if self.gives_probabilities() and registers and "meas" not in registers:
            swap.departs(
                "It was run for each row alone. Qiskit pools the counts of all rows unless the "
                "circuit's classical register is named 'meas'."
            )
        self._function = CircuitNetwork(swap, part)
        count = part.circuit.n_weights
        point = self._given_point(count)
        if swap.request.draw:
            return swap.starting_points().random(count), None
        return None, point

    def gives_probabilities(self) -> bool:
        return isinstance(self._given.neural_network, SamplerQNN)

    def _unfitted(self) -> Any:
        """A copy without any earlier fit, and without callbacks, which would plot each of ours."""
        model = copy(self._given)
        optimiser = copy(model.optimizer)
        if hasattr(optimiser, "callback"):
            optimiser.callback = None
        if "callback" in getattr(optimiser, "_kwargs", ()):
            optimiser._kwargs = optimiser._kwargs | {"callback": None}
        model.optimizer, model.callback, model.warm_start = deepcopy(optimiser), None, False
        model._fit_result = None
        if hasattr(model, "_target_encoder"):
            model._target_encoder, model._num_classes = clone(model._target_encoder), None
        return model

    def _given_point(self, count: int) -> np.ndarray | None:
        """Where the user's own fit would start, unless an earlier fit chose that."""
        given = self._given
        point = given.initial_point
        if given._fit_result is not None and not self._swap.arm.weights_from:
            self._swap.departs("It had been fitted already, so each fit began from a new draw.")
            return None
        if given._fit_result is not None and given.warm_start:
            point = given.weights
        if point is not None and np.size(point) != count:
            raise ModelError(f"its initial point has {np.size(point)} values, for {count} weights.")
        return None if point is None else np.ravel(point).astype(float)

    def _minimiser(self, optimiser: Any, point: np.ndarray | None) -> Callable[..., Any]:
        """The optimiser, started from `point`, or from Qiskit's draw if that knows the labels."""
        swap = self._swap

        def minimise(fun: Objective, x0: np.ndarray, jac: Objective) -> Any:
            if point is not None and not swap.arm.weights_from and _stands_out(point, fun):
                swap.departs(
                    "Its initial point stood out among random ones, as if it had been fitted on "
                    "these rows, so a new one was drawn."
                )
            elif point is not None:
                x0 = point
            run = optimiser if callable(optimiser) else optimiser.minimize
            return run(fun=fun, x0=swap.arm.initial_scale * x0, jac=jac)

        return minimise

    def _outputs(self, X: Any) -> np.ndarray:
        return self.model_.neural_network.forward(X, self.model_.weights)


def _stands_out(point: np.ndarray, loss: Objective) -> bool:
    """Whether its loss is the least or the greatest among draws with its mean and spread.

    A point that was fitted with the classes the other way round has the greatest.
    """
    if not np.ptp(point):
        return False
    draws = np.random.default_rng(0).normal(point.mean(), point.std(), (_DRAWS, len(point)))
    own = loss(point)
    first = loss(draws[0]) > own
    return all((loss(draw) > own) == first for draw in draws[1:])


class VariationalClassifier(ClassifierMixin, Variational):
    def fit(self, X: Any, y: Any) -> Self:
        self._is_one_hot = np.ndim(y) == 2 and np.shape(y)[1] > 1
        labels = np.argmax(y, axis=1) if self._is_one_hot else np.ravel(y)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        classes = len(self.classes_)
        part = self._swap.part_of(self._given, classes)
        outputs = part.circuit.n_outputs
        if outputs == 1 and classes != 2:
            raise ModelError(f"its one output tells 2 classes apart, not {classes}.")
        if outputs > classes:
            self._swap.departs(
                f"Its network has {outputs} outputs for {classes} classes, so only the first "
                f"{classes} could be predicted."
            )
        self._train(part, X, codes, 2.0 * codes - 1 if outputs == 1 else codes)
        return self

    def _scores(self, X: Any) -> np.ndarray:
        outputs, classes = self._outputs(X), len(self.classes_)
        if outputs.shape[1] == 1:
            return np.hstack([-outputs, outputs]) / 2
        lacking = max(0, classes - outputs.shape[1])
        return np.pad(outputs[:, :classes], ((0, 0), (0, lacking)), constant_values=outputs.min())

    def predict(self, X: Any) -> np.ndarray:
        codes = self._scores(X).argmax(axis=1)
        return np.eye(len(self.classes_))[codes] if self._is_one_hot else self.classes_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """As in Qiskit, an EstimatorQNN gives its outputs, which are no probabilities."""
        return self._scores(X) if self.gives_probabilities() else self._outputs(X)

    @available_if(lambda self: not self.gives_probabilities())
    def decision_function(self, X: Any) -> np.ndarray:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


class VariationalRegressor(RegressorMixin, Variational):
    def fit(self, X: Any, y: Any) -> Self:
        part, y = self._swap.part_of(self._given), np.asarray(y, dtype=float).ravel()
        if (outputs := part.circuit.n_outputs) != 1:
            raise ModelError(f"its network has {outputs} outputs, but the target is one number.")
        if not (self._given.warm_start and "model_" in vars(self)):
            self._shift, self._scale = self._rescaling(y)
        self._train(part, X, y, (y - self._shift) / self._scale)
        return self

    def _rescaling(self, y: np.ndarray) -> tuple[float, float]:
        """The shift and scale that let the network's output reach the targets."""
        low, high = output_range(self._given.neural_network)
        if not high > low or np.abs(y - y.clip(low, high)).max() <= _OVERSHOOT * (high - low):
            return 0.0, 1.0
        self._swap.departs(
            f"Its output lies between {low:g} and {high:g}, so the target was rescaled to that "
            "range in each fit, for its twins and matched rivals too."
        )
        scale = float(np.ptp(y) or 1) / (high - low)
        return float(y.min()) - low * scale, scale

    def predict(self, X: Any) -> np.ndarray:
        return self._shift + self._scale * self._outputs(X).ravel()
