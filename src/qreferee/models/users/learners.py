"""A user's circuit as a layer of the shared training loop."""

from dataclasses import dataclass, field, replace
from typing import Any, Self
from zlib import crc32

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.models.abilities import Cost
from qreferee.models.contract import Request
from qreferee.models.training.layers import Activation, Body, Dense, Layer
from qreferee.models.training.loop import Learner
from qreferee.models.training.schedule import Schedule
from qreferee.models.users.circuit_runs import CircuitRun, weight_arrays

# Weights that are all 0 often sit where every gradient is 0, so they start this far from there.
_NUDGE = 0.01
_SHUFFLED = "Its given weights were shuffled before training, as they may have seen these rows."


@dataclass(frozen=True, eq=False)
class CircuitLayer:
    """A circuit's outputs under `options`, such as shots. Its gradients are exact."""

    circuit: Circuit
    initial: np.ndarray
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def decays(self) -> np.ndarray:
        return np.zeros(len(self.initial), dtype=bool)

    def forward(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.options:
            # Each step has new weights, and so draws new shots.
            seed = crc32(weights.tobytes(), self.options["seed"] % 2**32)
            options: dict[str, Any] = self.options | {"seed": seed}
            return self.circuit.features(x, weights=weights, **options)
        return self.circuit.flat_features(x, weights)

    def backward(
        self, x: np.ndarray, weights: np.ndarray, cotangent: np.ndarray, to_inputs: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        return self.circuit.flat_gradient(x, cotangent, weights, inputs=to_inputs)


def _shuffled_weights(circuit: Circuit, rng: np.random.Generator) -> np.ndarray:
    """Each array's values in a new order, which keeps the scale that its author chose.

    The weights may have been trained already, on rows that this study will score.
    """
    return np.concatenate([np.empty(0), *map(rng.permutation, weight_arrays(circuit))])


@dataclass
class CircuitLearner:
    """The shared loop around a circuit, which has a trained layer before it if `front` is set."""

    run: CircuitRun
    schedule: Schedule
    request: Request
    front: bool
    initial_scale: float
    on_device: bool = False

    def __post_init__(self) -> None:
        circuit = self.run.circuit
        if circuit.takes_two_rows:
            raise ModelError("it takes two rows, so it is a kernel. Use `model: circuit_kernel`.")
        if not (circuit.n_weights or self.front):
            raise ModelError(
                "it has no weights to train. Use it as features, or give it an argument for them "
                "and set `weight_shapes` in its file."
            )

    def _rows(self, z: np.ndarray) -> np.ndarray:
        return self.run.rows(z, self.request.shape.inputs if self.front else None)

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        rows = self._rows(z) if self.front else self.run.checked_rows(z)
        circuit, request = self.run.circuit, self.request
        rng, before = np.random.default_rng(request.seed), list[Layer]()
        if self.front:
            dense = Dense.drawn(request.shape.inputs, circuit.n_inputs, rng, 0.5, 0)
            before = [dense, Activation("tanh", np.pi / 2)]
        initial = self.initial_scale * _shuffled_weights(circuit, rng)
        if not initial.any():
            initial = rng.normal(0, _NUDGE, len(initial))
        sampling = {"shots": self.run.shots, "seed": self.run.seed}
        trained = CircuitLayer(
            circuit, initial, sampling if self.on_device and self.run.shots else {}
        )
        self.body = Body([*before, trained])
        self.learner = learner = Learner(
            lambda inputs, scores: self.body,
            self.schedule,
            request.task == "classification",
            request.seed,
            Body([*before, replace(trained, options=self.run.options)]),
            request.tuned_rows,
        ).fit(rows, y)
        self.n_parameters_, self.training_ = learner.n_parameters_, learner.training_
        if learner.classifies:
            self.classes_ = learner.classes_
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict(self._rows(z))

    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self.learner.predict_proba(self._rows(z))

    def cost(self, training_rows: int) -> Cost:
        circuit = self.run.circuit
        front = self.front * (self.request.shape.inputs + 1) * circuit.n_inputs
        return self.run.cost("outputs", self.run.settings, front + circuit.n_outputs)

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        learner, circuit, rows = self.learner, self.run.circuit, self._rows(z)
        reaching = self.body.forward(rows, learner.weights_)[-2]
        weights = learner.weights_[self.body.places[-1]]
        # A device finds each gradient from two shifted runs.
        shifted = circuit.n_weights + circuit.n_inputs * self.front
        seen = learner.steps_ * min(learner.schedule.batch_size, len(z))
        executions = self.run.settings * (seen * (1 + 2 * shifted) + len(z))
        found = self.run.diagnostics(reaching, "outputs", executions, trained=weights)
        if "departures" in found and not circuit.weights_drawn:
            found["departures"].append({"sentence": _SHUFFLED})
        return learner.diagnostics(rows) | found
