"""The keys of an arm that is a Torch module, and of the loop that trains it."""

from math import ceil
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from qreferee.models.abilities import Channel
from qreferee.models.contract import Choice, Predictor, Range, Shelled
from qreferee.models.users.circuits import SHOTS_UNDER_NOISE, Twin
from qreferee.models.users.code import Code

Returns = Literal[
    "logits", "log_probabilities", "probabilities", "expectation", "value", "unit_value"
]  # fmt: skip
Feeding = Literal["batch", "layers_by_row", "batch_of_one", "row", "predict"]
RowType = Literal["float32", "float64", "int64"]
StandInName = Literal["bypass", "network", "fourier", "products"]
Start = Literal["own", "small", "wide"]

USUAL_BATCH = 32
_LEAST_STEPS, _LEAST_EPOCHS = 360, 4
_RATE = Range(low=0.15, high=3.5, log=True)
_DECAY = Choice(choices=[0.0, 0.05])


class TorchSchedule(Predictor):
    """The settings of the loop that trains a Torch module."""

    rate_factor: float = Field(1.0, gt=0, description="Multiplies the optimiser's learning rate.")
    weight_decay: float = Field(0.0, ge=0, description="Adam's decay of the classical matrices.")
    epochs: int | None = Field(
        None, ge=1, le=100_000, description=f"By default, enough for {_LEAST_STEPS} steps."
    )
    batch_size: int = Field(USUAL_BATCH, ge=1, description="Rows in each step.")

    libraries = ("Torch",)
    search: ClassVar[dict[str, Range | Choice]] = {"rate_factor": _RATE, "weight_decay": _DECAY}

    def batches_for(self, rows: int) -> int:
        """In one epoch. None is left with a lone row, which a batch norm would refuse."""
        return max(1, min(ceil(rows / self.batch_size), rows // min(2, self.batch_size)))

    def steps_for(self, rows: int) -> int:
        batches = self.batches_for(rows)
        return self.epochs * batches if self.epochs else max(_LEAST_STEPS, _LEAST_EPOCHS * batches)


class ModuleSettings(Shelled, TorchSchedule, Code):
    """`init` fills in `returns`, `feeding`, `row_type` and `step_seconds` by running the module."""

    twin: Twin | None = Field(None, description="Each quantum part becomes this twin of itself.")
    stand_in: StandInName | None = Field(None, description="Each becomes this classical part.")
    returns: Returns | None = Field(None, description="What its outputs are.")
    feeding: Feeding = Field("batch", description="How `forward` takes its rows.")
    row_type: RowType = Field("float32", description="The type of the tensor that it is given.")
    start: Start = Field("own", description="The spread of its quantum parts' first weights.")
    factors: Literal["waves", "inputs", "unit_length"] = Field(
        "waves", description="What the products of that stand-in are made of."
    )
    components: bool = Field(
        False, description="A stand-in with few weights for its inputs gets principal components."
    )
    optimiser: str | None = Field(
        None, description="The variable that holds an optimiser, or makes one of the parameters."
    )
    loss: str | None = Field(None, description="The variable that holds loss(outputs, targets).")
    training: str | None = Field(
        None, description="The variable that holds a function that trains: training(module, X, y)."
    )
    shots: int | None = Field(
        None, ge=1, le=10**9, description="Per setting. If absent, those of each circuit's device."
    )
    exact: bool = Field(False, description="Take no shots, even under noise.")
    noise_channel: Channel | None = None
    noise_strength: float = Field(0.0, ge=0, le=1, description="Per gate and qubit.")
    noise_model: str | None = Field(
        None, description="The variable that holds a library's noise model, or a fake backend."
    )
    step_seconds: float = Field(1e-3, gt=0, description="A rough time for a step.")

    def shots_for(self, own: int | None) -> int | None:
        """The shots of a part whose device takes `own`."""
        if self.exact or self.twin:
            return None
        return self.shots or own or (SHOTS_UNDER_NOISE if self.adds_noise else None)

    @property
    def adds_noise(self) -> bool:
        return bool(self.noise_strength or self.noise_model)

    @model_validator(mode="after")
    def _check_keys_that_go_together(self) -> Self:
        if self.twin and self.stand_in:
            raise ValueError("give either 'twin' or 'stand_in'")
        if self.noise_strength and not self.noise_channel:
            raise ValueError("'noise_strength' needs a 'noise_channel'")
        if self.training and (self.optimiser or self.loss):
            raise ValueError("'training' is the whole loop, so it takes no 'optimiser' or 'loss'")
        return self
