"""The Ising reservoir as an arm, and the controls that each remove one ingredient from it."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.abilities import (
    Channel,
    Coupled,
    Emulated,
    Emulator,
    Entangling,
    Noisy,
    Sampled,
)
from qreferee.models.contract import Choice, Comparison, FeatureMap, Model, Range, Request, Shape
from qreferee.simulators.ising import counts

if TYPE_CHECKING:
    import numpy as np

_GAIN = Range(low=0.05, high=1.5, log=True)


class Encoded(FeatureMap, Sampled, Entangling):
    """Inputs rotate qubits, and Pauli strings of weight 1 and 2 are read."""

    n_qubits: int = Field(8, ge=counts.MIN_QUBITS, le=counts.MAX_QUBITS)
    gain: float = Field(0.5, gt=0, description="Radians of rotation per unit of input.")
    shots: int | None = Field(
        None, ge=1, le=counts.MAX_SHOTS, description="Per setting; exact if absent."
    )

    dynamics: ClassVar[str]
    separate_columns = True
    search: ClassVar[dict[str, Range | Choice]] = {"gain": _GAIN}

    def build(self, request: Request) -> Any:
        from qreferee.models.ising_reservoir import IsingReservoir

        return IsingReservoir(
            **self.model_dump(),
            dynamics=self.dynamics,
            observables="pool" if request.shape.pooled else "fixed",
            random_state=request.seed,
        )

    def own_width(self, shape: Shape) -> int:
        return (counts.pool_count if shape.pooled else counts.fixed_count)(self.n_qubits)

    def multiply_adds(self, shape: Shape) -> float:
        return counts.multiply_adds(self.n_qubits, shape.inputs, 0, shape.width, True)

    def _settings(self, shape: Shape) -> int:
        """A policy's columns are read from the settings of the whole pool."""
        from qreferee.simulators.ising.observables import measurement_settings, pauli_pool

        paulis = pauli_pool(self.n_qubits)[: self.own_width(shape)]
        return len(measurement_settings(paulis, self.n_qubits)[0])

    def shots_per_row(self, shape: Shape) -> int:
        return self._settings(shape) * self.shots if self.shots else 0

    def seconds(self, shape: Shape) -> float:
        tables = self._settings(shape) * 2**self.n_qubits if self.shots else 0
        sampling = tables * 8e-9 + self.shots_per_row(shape) * 2e-9
        return shape.rows * (self.multiply_adds(shape) / 4e10 + sampling + 3e-7)

    def without_shots(self) -> Self:
        return self.model_copy(update={"shots": None})

    def largest_outcome(self, fitted: Any, z: "np.ndarray") -> float:
        return 1.0

    def shot_records(self, fitted: Any, z: "np.ndarray") -> "list[np.ndarray]":
        return [fitted.shot_record(z, setting) for setting in range(fitted.n_settings_)]

    def entropy(self, fitted: Any, z: "np.ndarray", cut: str) -> float | None:
        return None if fitted.noise else float(fitted.entanglement(z, cut).mean())


class NoEvolution(Encoded):
    label = "encoding without evolution"
    dynamics = "none"


class Haar(Encoded):
    n_qubits: int = Field(8, ge=counts.MIN_QUBITS, le=counts.MAX_HAAR_QUBITS)

    label = "Haar-random unitary"
    dynamics = "haar"

    def multiply_adds(self, shape: Shape) -> float:
        unitaries = 4 * 4**self.n_qubits * counts.layer_count(shape.inputs, self.n_qubits)
        return unitaries + counts.multiply_adds(self.n_qubits, shape.inputs, 0, shape.width, False)


class Evolving(Encoded, Coupled):
    """Encoded qubits, or spins in their place, that evolve under an Ising Hamiltonian."""

    coupling: float = Field(0.5, ge=0, description="Scales every ZZ interaction.")
    time: float = Field(1.0, ge=0, description="Evolution time of each layer.")
    steps: int = Field(4, ge=1, le=1000, description="Steps into which the evolution is cut.")
    family: Literal["all_to_all", "chain", "long_range"] = "all_to_all"
    channel: Channel | None = None
    noise: float = Field(0.0, ge=0, le=1, description="The channel's strength per qubit and step.")

    search: ClassVar[dict[str, Range | Choice]] = {
        "gain": _GAIN,
        "time": Range(low=0.25, high=2, log=True),
        "coupling": Range(low=0, high=1),
    }

    @model_validator(mode="after")
    def _check_noise(self) -> Self:
        if self.noise and not self.channel:
            raise ValueError("'noise' needs a 'channel'")
        if self.noise and self.n_qubits > counts.MAX_NOISY_QUBITS:
            raise ValueError(f"with 'noise', 'n_qubits' is at most {counts.MAX_NOISY_QUBITS}")
        return self

    def interaction_time(self, inputs: int) -> float:
        return self.coupling * self.time * counts.layer_count(inputs, self.n_qubits)


class Ising(Evolving, Noisy, Emulated):
    label = "Ising reservoir"
    dynamics = "quantum"

    def multiply_adds(self, shape: Shape) -> float:
        return counts.multiply_adds(
            self.n_qubits, shape.inputs, self.steps, shape.width, self.coupling == 0
        )

    def described(self) -> str:
        return f"{self.label} without coupling" if self.coupling == 0 else self.label

    def comparisons(self) -> list[Comparison]:
        return [
            Comparison("uncoupled", "unentangled", {"coupling": 0}),
            Comparison("spins", "unentangled", {"model": "classical_spins"}),
        ]

    def under_noise(self, channel: Channel, strength: float) -> Self:
        return self.model_copy(update={"channel": channel, "noise": strength})

    def noise_fault(self) -> str | None:
        if self.noise:
            return "is noisy already. Remove its 'noise'."
        if self.n_qubits > counts.MAX_NOISY_QUBITS:
            return f"is too large: noise is simulated on at most {counts.MAX_NOISY_QUBITS} qubits"
        return None

    def noisy_seconds(self, shape: Shape) -> float:
        steps = self.steps * counts.layer_count(shape.inputs, self.n_qubits)
        return shape.rows * (3e-6 + (1.5e-9 * steps * 4**self.n_qubits if self.coupling else 0))

    def emulators(self) -> dict[Emulator, Model]:
        return {"mean_field": ClassicalSpins(**self.without_shots().model_dump())}

    @property
    def is_product(self) -> bool:
        return self.coupling == 0

    def on_whole_state(self) -> Model:
        return _OnWholeState(**self.model_dump())


class _OnWholeState(Ising):
    """The Ising reservoir on a state vector, even where one Bloch vector a qubit would do."""

    def build(self, request: Request) -> Any:
        return super().build(request).set_params(force_state_vector=True)


class ClassicalSpins(Evolving):
    label = "classical spins"
    dynamics = "spins"

    def multiply_adds(self, shape: Shape) -> float:
        steps = self.steps * counts.layer_count(shape.inputs, self.n_qubits)
        mean_fields = steps * self.n_qubits * (self.n_qubits + 4)
        rotations = counts.multiply_adds(self.n_qubits, shape.inputs, self.steps, shape.width, True)
        return mean_fields + rotations
