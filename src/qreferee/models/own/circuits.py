"""Users' gate circuits as arms: as features, as a kernel, or with their weights trained."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

from pydantic import Field, model_validator

from qreferee.errors import ModelError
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
from qreferee.models.own.code import Code
from qreferee.models.training.schedule import Schedule

if TYPE_CHECKING:
    import numpy as np

    from qreferee.models.own.sources import Reading
    from qreferee.models.own.use import Use

TWINS: tuple[Emulator, ...] = get_args(Emulator)
_BANDWIDTH: dict[str, Range | Choice] = {"row_scale": Range(low=0.05, high=4, log=True)}
_MOST_SHOTS = 10**9


class GateCircuit(Code, Sampled, Noisy, Emulated, CountedOnRows):
    """A circuit in PennyLane, Qiskit or OpenQASM, or a function that returns one."""

    row_scale: float = Field(1.0, gt=0, description="Multiplies a row before the circuit gets it.")
    twin: Emulator | None = Field(None, description="Run this unentangled twin in its place.")
    twins: list[Emulator] = Field(list(TWINS), description="The twins that can be made of it.")
    shots: int | None = Field(
        None, ge=1, le=_MOST_SHOTS, description="Per setting. If absent, those of its device."
    )
    exact: bool = Field(False, description="Take no shots, even if its device does.")
    noise_channel: Channel | None = None
    noise_strength: float = Field(0.0, ge=0, le=1, description="Per gate and qubit.")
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

    def controls(self) -> dict[str, dict[str, Any]]:
        return {} if self.is_twin else {twin: {"twin": twin} for twin in self.twins}

    def offered(self, request: Request) -> dict[str, Any]:
        given = {"n_inputs": self.n_inputs, "shots": self.shots}
        return super().offered(request) | {key: value for key, value in given.items() if value}

    def reading(self, request: Request, sized: bool = True) -> "Reading":
        """The circuit, read once for all trials. Unless `sized`, it may take fewer inputs."""
        from qreferee.models.own.sources import read_once

        inputs = self.n_inputs or request.shape.inputs
        options = {
            "inputs": self.row_parameters,
            "observables": self.observables,
            "n_inputs" if sized else "most_inputs": inputs,
        }
        return read_once(self, request, {key: value for key, value in options.items() if value})

    def use(self, request: Request) -> "Use":
        """The circuit as this arm runs it."""
        from qreferee.models.own.use import Use

        reading = self.reading(request)
        if reading.is_hybrid and self.arm_family != "trained":
            raise ModelError(
                "it has classical layers, which are meant to be trained. Use it as a trained "
                "circuit, or name its TorchLayer alone, as in FILE.py:model.layer."
            )
        return Use(
            reading,
            twin=self.twin,
            row_scale=self.row_scale,
            window_values=self.window_values,
            shots=None if self.exact else self.shots or reading.circuit.shots,
            channel=self.noise_channel if self.noise_strength else None,
            noise=self.noise_strength,
            seed=request.seed,
            is_live=self.is_live,
        )

    def without_shots(self) -> Self:
        return self.model_copy(update={"shots": None, "exact": True})

    def largest_outcome(self, fitted: Any, z: "np.ndarray") -> float:
        return float(fitted.use.largest_outcome())

    @property
    def suffers_noise(self) -> bool:
        return self.twin != "mean_field"

    def under_noise(self, channel: Channel, strength: float) -> Self:
        return self.model_copy(update={"noise_channel": channel, "noise_strength": strength})

    def noise_fault(self) -> str | None:
        return "is noisy already. Remove its 'noise_strength'." if self.noise_strength else None

    def emulators(self) -> dict[Emulator, Model]:
        return {twin: self.without_shots().model_copy(update={"twin": twin}) for twin in TWINS}

    @property
    def is_product(self) -> bool | None:
        return self.is_twin or None

    def on_whole_state(self) -> Self:
        return self

    def count(self, request: Request, z: "np.ndarray") -> Cost:
        return self.build(request).cost(len(z))

    def caveat_with(self, remark: str | None) -> str | None:
        more = Code.caveat(self)
        return more if not remark else f"{remark}; {more}" if more else f"{remark}."


class CircuitMap(FeatureMap, GateCircuit):
    """A circuit whose outputs are the features."""

    n_outputs: int | None = Field(
        None, ge=1, description="The values that it returns, for a series' stage to make room."
    )

    label = "the user's circuit"

    def make(self, request: Request) -> Any:
        from qreferee.models.own.use import Features

        return Features(self.use(request))

    def own_width(self, shape: Shape) -> int | None:
        return self.n_outputs

    def seconds(self, shape: Shape) -> float:
        return shape.rows * 1e-5

    def caveat(self) -> str | None:
        fixed = "only the readout was trained here, not the circuit's weights"
        return self.caveat_with(None if self.is_twin else fixed)


class PennyLane(CircuitMap):
    """A circuit as features, for which nothing is searched unless the arm asks."""

    entangle: bool = Field(True, description="If false, the better of its two twins is found.")

    label = "the user's PennyLane circuit"
    search: ClassVar[dict[str, Range | Choice]] = {}

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        return {} if fixed.get("entangle", True) else {"twin": Choice(choices=list(TWINS))}

    @property
    def is_twin(self) -> bool:
        return super().is_twin or not self.entangle

    def use(self, request: Request) -> "Use":
        use = super().use(request)
        # Where `entangle` is itself searched, no twin is, and this one never loses an input.
        return use if self.entangle or self.twin else replace(use, twin="mean_field")


class CircuitKernel(Kernel, GateCircuit):
    """A kernel from a circuit: from the state that it makes of a row, or from its two rows."""

    kernel: Literal["fidelity", "projected"] = Field(
        "fidelity", description="The states' overlap, or an RBF kernel of each qubit's own state."
    )
    gamma: float = Field(1.0, gt=0, description="The projected kernel's inverse bandwidth.")

    label = "the user's quantum kernel"

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        return cls.search | ({"gamma": GAMMA} if fixed.get("kernel") == "projected" else {})

    def make(self, request: Request) -> Any:
        from qreferee.models.own.use import Fidelities, Projected

        use = self.use(request)
        return Fidelities(use) if self.kernel == "fidelity" else Projected(use, self.gamma)

    def seconds(self, shape: Shape) -> float:
        return shape.rows * (1e-5 + shape.rows * 5e-8)


class TrainedCircuit(Schedule, GateCircuit):
    """A circuit whose weights are trained, with any classical layers that come with it.

    It is trained exactly. Under shots or noise it keeps those weights, and its head is fitted anew.
    Each twin is trained for itself: with the circuit's weights, it would lose for that alone.
    """

    front: bool = Field(False, description="Train a layer, π/2·tanh(xW + b), before the circuit.")
    initial_scale: float = Field(
        1.0, ge=0, description="Multiplies the circuit's first weights. Small ones train sooner."
    )

    label = "the user's trained circuit"
    search: ClassVar[dict[str, Range | Choice]] = (
        Schedule.search | _BANDWIDTH | {"initial_scale": Choice(choices=[1.0, 0.1])}
    )

    def make(self, request: Request) -> Any:
        from qreferee.models.own.learners import CircuitLearner

        return CircuitLearner.of(self.use(request), self, request, self.front, self.initial_scale)

    def seconds(self, shape: Shape) -> float:
        return self.steps_for(shape.rows) * (1e-4 + self.batch_size * shape.width * 1.3e-7)

    def caveat(self) -> str | None:
        ideal = "its weights were trained without shots or noise, and only its head with them"
        return self.caveat_with(ideal if self.shots or self.noise_strength else None)
