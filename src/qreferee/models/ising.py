"""The Ising reservoir as an arm, and the controls that each remove one ingredient from it."""

from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.contract import Choice, FeatureMap, Range, Request, Shape
from qreferee.simulators.ising import counts

_GAIN = Range(low=0.05, high=1.5, log=True)


class Encoded(FeatureMap):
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


class Ising(Encoded):
    coupling: float = Field(0.5, ge=0, description="Scales every ZZ interaction.")
    time: float = Field(1.0, ge=0, description="Evolution time of each layer.")
    steps: int = Field(4, ge=1, le=1000, description="Steps into which the evolution is cut.")
    family: Literal["all_to_all", "chain", "long_range"] = "all_to_all"
    channel: Literal["depolarising", "dephasing", "amplitude_damping"] | None = None
    noise: float = Field(0.0, ge=0, le=1, description="The channel's strength per qubit and step.")

    label = "Ising reservoir"
    dynamics = "quantum"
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

    def multiply_adds(self, shape: Shape) -> float:
        return counts.multiply_adds(
            self.n_qubits, shape.inputs, self.steps, shape.width, self.coupling == 0
        )


class ClassicalSpins(Ising):
    label = "classical spins"
    dynamics = "spins"

    def multiply_adds(self, shape: Shape) -> float:
        steps = self.steps * counts.layer_count(shape.inputs, self.n_qubits)
        mean_fields = steps * self.n_qubits * (self.n_qubits + 4)
        rotations = counts.multiply_adds(self.n_qubits, shape.inputs, self.steps, shape.width, True)
        return mean_fields + rotations
