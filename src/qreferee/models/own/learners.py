"""A user's circuit as a layer of the shared training loop."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.symbols import plain
from qreferee.circuits.weights import leaves
from qreferee.errors import ModelError
from qreferee.models.abilities import Cost
from qreferee.models.contract import Request
from qreferee.models.own.use import Use
from qreferee.models.training.layers import Activation, Body, Dense, Layer
from qreferee.models.training.loop import Learner
from qreferee.models.training.schedule import Schedule

# Weights that are all 0 often sit where every gradient is 0, so they start this far from there.
_NUDGE = 0.01


@dataclass(frozen=True, eq=False)
class CircuitLayer:
    """A circuit's outputs. With `options`, such as shots, it is run but not trained."""

    circuit: Circuit
    initial: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def decays(self) -> np.ndarray:
        return np.zeros(len(self.initial), dtype=bool)

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.options:
            return self.circuit.features(x, weights=weights, **self.options)
        return self.circuit.flat_features(x, weights)

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        return self.circuit.flat_gradient(x, cotangent, weights, inputs=to_inputs)


def _shuffled_weights(circuit: Circuit, rng: np.random.Generator) -> np.ndarray:
    """Each array's values in a new order, which keeps the scale that its author chose.

    The weights may have been trained already, on rows that this study will score.
    """
    ends = np.cumsum([plain(leaf).size for leaf in leaves(circuit.weights)], dtype=int)
    return np.concatenate([rng.permutation(part) for part in np.split(circuit.flat_weights, ends)])


def _forgetting(layers: Sequence[Layer], rng: np.random.Generator) -> list[Layer]:
    """Classical layers with their weights shuffled, for the same reason."""
    return [
        replace(layer, initial=rng.permutation(layer.initial))
        if isinstance(layer, Dense)
        else layer
        for layer in layers
    ]


@dataclass
class CircuitLearner:
    """The shared loop around a circuit, which is layer number `position` of its body."""

    use: Use
    learner: Learner
    position: int
    inputs: int

    @classmethod
    def of(
        cls, use: Use, schedule: Schedule, request: Request, front: bool, initial_scale: float
    ) -> Self:
        reading, rng = use.reading, np.random.default_rng(request.seed)
        if reading.circuit.takes_two_rows:
            raise ModelError("it takes two rows, so it is a kernel. Use `model: circuit_kernel`.")
        before, after = (_forgetting(layers, rng) for layers in (reading.before, reading.after))
        if front:
            dense = Dense.drawn(request.shape.inputs, reading.inputs, rng, 0.5, 0)
            before = [dense, Activation("tanh", np.pi / 2), *before]
        initial = initial_scale * _shuffled_weights(reading.circuit, rng)
        if not initial.any():
            initial = rng.normal(0, _NUDGE, len(initial))
        trained = CircuitLayer(use.circuit, initial)
        deployed = replace(trained, options=use.options)
        body = Body([*before, trained, *after])
        if len(body.initial) == 0:
            raise ModelError(
                "it has no weights to train. Use it as features, or give it an argument for them "
                "and set `weight_shapes` in its file."
            )
        learner = Learner(
            lambda inputs, scores: body,
            schedule,
            request.task == "classification",
            request.seed,
            Body([*before, deployed, *after]),
        )
        return cls(use, learner, len(before), request.shape.inputs if front else reading.inputs)

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        learner = self.learner.fit(self.use.rows(z, self.inputs), y)
        self.n_parameters_, self.training_ = learner.n_parameters_, learner.training_
        if learner.classifies:
            self.classes_ = learner.classes_
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict(self.use.rows(z, self.inputs))

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict_proba(self.use.rows(z, self.inputs))

    @property
    def body(self) -> Body:
        return self.learner.make_body(self.inputs, 1)

    def cost(self, training_rows: int) -> Cost:
        classical = len(self.body.initial) - self.use.circuit.n_weights
        return self.use.cost(self.use.settings, classical + self.use.circuit.n_outputs)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        learner, circuit, rows = self.learner, self.use.circuit, self.use.rows(z, self.inputs)
        reaching = self.body.forward(rows, learner.weights_)[self.position]
        weights = learner.weights_[self.body.places[self.position]]
        # A device finds each gradient from two shifted runs.
        shifted = circuit.n_weights + (circuit.n_inputs if self.position else 0)
        seen = learner.steps_ * min(learner.schedule.batch_size, len(z))
        executions = self.use.settings * (seen * (1 + 2 * shifted) + len(z))
        found = self.use.diagnostics(reaching, "outputs", executions, weights=weights)
        if "drawing" in found and len(self.body.layers) > 1:
            chain = " → ".join(map(_named, self.body.layers))
            found["drawing"] += f"\n\nIt is trained within this model: {chain}"
        return learner.diagnostics(rows) | found


def _named(layer: Layer) -> str:
    if isinstance(layer, Dense):
        return f"linear ({layer.inputs} to {layer.outputs})"
    if isinstance(layer, CircuitLayer):
        return "circuit"
    return layer.name if isinstance(layer, Activation) else "activation"
