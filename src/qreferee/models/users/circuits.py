"""Users' circuits as arms: as features, as a kernel, or with their weights trained."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from qreferee.circuits.twin_names import TWIN_LABELS
from qreferee.findings import Departure
from qreferee.models.abilities import (
    Channel,
    Cost,
    CountedOnRows,
    Emulated,
    Emulator,
    Noisy,
    Sampled,
)
from qreferee.models.contract import Choice, FeatureMap, Kernel, Model, Range, Request, Shape
from qreferee.models.kernels import GAMMA
from qreferee.models.training.schedule import Schedule
from qreferee.models.users.code import Code
from qreferee.strict import unknown

if TYPE_CHECKING:
    import numpy as np

    from qreferee.models.users.circuit_reading import ReadCircuit
    from qreferee.models.users.circuit_runs import CircuitRun

_BANDWIDTH: dict[str, Range | Choice] = {"row_scale": Range(low=0.05, high=4, log=True)}
_MOST_SHOTS = 10**9
# Exact values would let the readout rescale the damage of noise away, which no device can.
SHOTS_UNDER_NOISE = 1024


def _known_twin(name: str) -> str:
    if name.lower() not in TWIN_LABELS:
        raise ValueError(unknown("twin", name, TWIN_LABELS))
    return name.lower()


Twin = Annotated[str, AfterValidator(_known_twin)]


class UsersCircuit(Code, Sampled, Noisy, Emulated, CountedOnRows):
    """A circuit that `Circuit` can read, or a function that returns one."""

    row_scale: float = Field(1.0, gt=0, description="Multiplies a row before the circuit gets it.")
    twin: Twin | None = Field(None, description="Run this classical twin in its place.")
    twins: list[Emulator] = Field(
        list(get_args(Emulator)), description="The twins that claims may run as its emulators."
    )
    shots: int | None = Field(
        None, ge=1, le=_MOST_SHOTS, description="Per setting. If absent, those of its device."
    )
    exact: bool = Field(False, description="Take no shots, even under noise.")
    noise_channel: Channel | None = None
    noise_strength: float = Field(0.0, ge=0, le=1, description="Per gate and qubit.")
    noise_model: str | None = Field(
        None, description="The variable that holds a library's noise model, or a fake backend."
    )
    bond: int | None = Field(
        None, ge=1, description="Approximate it by matrix product states of this bond dimension."
    )
    input_state: list[Annotated[int, Field(ge=0)]] | None = Field(
        None, min_length=2, description="For photons: how many enter each mode."
    )
    outputs: str | None = Field(None, description="For photons: which probabilities it returns.")
    detectors: str | None = Field(None, description="For photons: the kind of detector.")
    row_parameters: list[str] | None = Field(
        None, description="The arguments or parameters that take the row, where that is unclear."
    )
    observables: list[str] | Literal["probs"] | None = Field(
        None, description="For Qiskit and OpenQASM: Pauli labels. By default X, Y, Z on each qubit."
    )
    n_inputs: int | None = Field(
        None, ge=1, description="The values that it takes, if it is given another number."
    )
    window_values: Literal["latest", "projection"] | None = Field(
        None, description="On a series: how a window becomes `n_inputs` values."
    )

    has_fixed_inputs = True
    has_random_weights = True
    search: ClassVar[dict[str, Range | Choice]] = _BANDWIDTH

    @model_validator(mode="after")
    def _check_keys_that_go_together(self) -> Self:
        if self.noise_strength and not self.noise_channel:
            raise ValueError("'noise_strength' needs a 'noise_channel'")
        if self.exact and self.shots:
            raise ValueError("'exact' takes no 'shots'")
        if self.window_values and not self.n_inputs:
            raise ValueError("'window_values' needs 'n_inputs'")
        return self

    @property
    def is_twin(self) -> bool:
        return self.twin is not None

    @property
    def is_noisy(self) -> bool:
        return bool(self.noise_strength or self.noise_model)

    @property
    def built_in_noise(self) -> float | None:
        """A depolarising strength that is read into the circuit, so that gradients feel it too."""
        return None

    def described(self) -> str:
        if self.twin:
            return TWIN_LABELS[self.twin]
        if self.noise_strength:
            channel = str(self.noise_channel).replace("_", " ")
            return f"{self.label} under {channel} noise of {self.noise_strength:g}"
        if self.noise_model:
            return f"{self.label} under its noise model"
        if self.exact:
            return f"{self.label} with exact values"
        return self.label + (f" at bond dimension {self.bond}" if self.bond else "")

    def offered(self, request: Request) -> dict[str, Any]:
        given = {"n_inputs": self.n_inputs, "shots": self.shots}
        return super().offered(request) | {key: value for key, value in given.items() if value}

    def reading(self, request: Request, sized: bool = True) -> "ReadCircuit":
        """The circuit, read once for all trials. Unless `sized`, it may take fewer inputs."""
        from qreferee.models.users.circuit_reading import read_once

        inputs = self.n_inputs or request.shape.inputs
        options = {
            "inputs": self.row_parameters,
            "observables": self.observables,
            "input_state": self.input_state,
            "outputs": self.outputs,
            "detectors": self.detectors,
            "bond": self.bond,
            "noise": self.beside(request, self.noise_model)
            if self.noise_model
            else self.built_in_noise,
            "n_inputs" if sized else "most_inputs": inputs,
        }
        return read_once(self, request, {k: v for k, v in options.items() if v is not None})

    def run(self, request: Request) -> "CircuitRun":
        """The circuit as this arm runs it."""
        from qreferee.models.users.circuit_runs import CircuitRun

        reading = self.reading(request)
        is_noisy = self.is_noisy or reading.circuit.noisy
        shots = self.shots or reading.circuit.shots or SHOTS_UNDER_NOISE * is_noisy
        added = 0.0 if self.built_in_noise else self.noise_strength
        return CircuitRun(
            reading,
            twin=self.twin,
            row_scale=self.row_scale,
            window_values=self.window_values,
            shots=None if self.exact else shots or None,
            channel=self.noise_channel if added else None,
            noise=added,
            seed=request.seed,
            draw=request.draw,
        )

    def without_shots(self) -> Self:
        return self.model_copy(update={"shots": None, "exact": True})

    def largest_outcome(self, fitted: Any, z: "np.ndarray") -> float:
        return float(fitted.run.largest_outcome())

    @property
    def suffers_noise(self) -> bool:
        return self.twin != "mean_field"

    def under_noise(self, channel: Channel, strength: float) -> Self:
        return self.model_copy(update={"noise_channel": channel, "noise_strength": strength})

    def noise_fault(self) -> str | None:
        key = "noise_model" if self.noise_model else "noise_strength"
        return f"is noisy already. Remove its '{key}'." if self.is_noisy else None

    def emulators(self) -> dict[Emulator, Model]:
        return {twin: self.without_shots().model_copy(update={"twin": twin}) for twin in self.twins}

    @property
    def is_product(self) -> bool | None:
        return self.is_twin or None

    def on_whole_state(self) -> Self:
        return self

    def count(self, request: Request, z: "np.ndarray") -> Cost:
        return self.build(request).cost(len(z))


class CircuitMap(FeatureMap, UsersCircuit):
    """A circuit whose outputs are the features."""

    n_outputs: int | None = Field(
        None, ge=1, description="The values that it returns, for a series' stage to make room."
    )

    label = "the circuit"

    def make(self, request: Request) -> Any:
        from qreferee.models.users.circuit_runs import Features

        return Features(self.run(request))

    def own_width(self, shape: Shape) -> int | None:
        return self.n_outputs

    def seconds(self, shape: Shape) -> float:
        return shape.rows * 1e-5


class CircuitKernel(Kernel, UsersCircuit):
    """A kernel from a circuit: from the state that it makes of a row, or from its two rows."""

    kernel: Literal["fidelity", "aligned", "projected"] = Field(
        "fidelity",
        description="The states' overlap, at the given weights or at weights trained by alignment, "
        "or an RBF kernel of each qubit's own state.",
    )
    gamma: float = Field(1.0, gt=0, description="The projected kernel's inverse bandwidth.")

    label = "the quantum kernel"

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        return cls.search | ({"gamma": GAMMA} if fixed.get("kernel") == "projected" else {})

    def make(self, request: Request) -> Any:
        from qreferee.models.users.circuit_runs import AlignedFidelities, Fidelities, Projected

        run = self.run(request)
        if self.kernel == "aligned":
            # Given weights may have been fitted on the scored rows, so training starts from a draw.
            start = run if self.weights_from else replace(run, draw=run.draw + 1)
            return AlignedFidelities(start, request.task == "classification")
        return Fidelities(run) if self.kernel == "fidelity" else Projected(run, self.gamma)

    def seconds(self, shape: Shape) -> float:
        return shape.rows * (1e-5 + shape.rows * 5e-8) + 0.1 * (self.kernel == "aligned")


class TrainedCircuit(Schedule, UsersCircuit):
    """A circuit whose weights are trained under a linear head.

    Unless `trains_on_device` is set, it is trained without shots or added noise, and only its head
    is fitted with them.
    Each twin is trained for itself: with the circuit's weights, it would lose for that alone.
    """

    front: bool = Field(False, description="Train a layer, π/2·tanh(xW + b), before the circuit.")
    trains_on_device: bool = Field(
        False, description="Train under its shots, and under depolarising noise."
    )
    initial_scale: float = Field(
        1.0, ge=0, description="Multiplies the circuit's first weights. Small ones train sooner."
    )

    label = "the trained circuit"
    search: ClassVar[dict[str, Range | Choice]] = (
        Schedule.search | _BANDWIDTH | {"initial_scale": Choice(choices=[1.0, 0.1])}
    )

    def make(self, request: Request) -> Any:
        from qreferee.models.users.learners import CircuitLearner

        return CircuitLearner(
            self.run(request), self, request, self.front, self.initial_scale, self.trains_on_device
        )

    def seconds(self, shape: Shape) -> float:
        return self.steps_for(shape.rows) * (1e-4 + self.batch_size * shape.width * 1.3e-7)

    @property
    def built_in_noise(self) -> float | None:
        is_felt = self.trains_on_device and self.noise_channel == "depolarising"
        return self.noise_strength if is_felt and self.noise_strength else None

    def departures(self) -> list[Departure]:
        if self.trains_on_device and self.shots:
            return [
                Departure(sentence="Its outputs were sampled in training, but not its gradients.")
            ]
        is_spared = self.shots or (self.noise_strength and not self.built_in_noise)
        sentence = "Its weights were trained without shots or noise, and only its head with them."
        return [Departure(sentence=sentence)] if is_spared else []
