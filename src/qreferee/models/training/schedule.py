"""The settings that every trained arm shares."""

from math import ceil
from typing import ClassVar

from pydantic import Field

from qreferee.models.contract import Choice, Range, Trained

_LEAST_EPOCHS = 5


def head_outputs(classes: int) -> int:
    """The scores that the head gives: one for a number or two classes, else one for each class."""
    return classes if classes > 2 else 1


class Schedule(Trained):
    """A model that the shared loop trains, and the settings of that loop."""

    learning_rate: float = Field(0.05, gt=0, description="Adam's first rate, which falls to 0.")
    weight_decay: float = Field(
        1e-3, gt=0, description="The penalty on classical weights. Angles have none."
    )
    steps: int = Field(
        400, ge=1, le=10**7, description="Steps of Adam. The default is raised to make 5 epochs."
    )
    starts: int = Field(4, ge=1, le=1000, description="Starting points, of which the best goes on.")
    batch_size: int = Field(32, ge=1, description="Rows in each step.")

    search: ClassVar[dict[str, Range | Choice]] = {
        # Angles escape a poor minimum best at rates that would ruin a network.
        "learning_rate": Range(low=0.01, high=0.8, log=True),
        "weight_decay": Range(low=1e-5, high=3e-2, log=True),
    }

    def steps_for(self, rows: int) -> int:
        if self.steps != Schedule.model_fields["steps"].default:
            return self.steps
        return max(self.steps, ceil(_LEAST_EPOCHS * rows / self.batch_size))
