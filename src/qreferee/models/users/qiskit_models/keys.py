"""The keys of an arm that is a model of Qiskit Machine Learning."""

from typing import Literal

from pydantic import Field

from qreferee.models.contract import Shelled
from qreferee.models.users.code import Code

PartKind = Literal["kernel", "trainable_kernel", "network"]


class QiskitKeys(Shelled, Code):
    """With every key at its default, the model is exactly as it was given."""

    stand_in: (
        Literal["bypass", "rbf", "laplacian", "polynomial", "products", "network", "fourier"] | None
    ) = Field(None, description="Each quantum part becomes this classical part.")
    parts: list[PartKind] = Field(
        ["kernel", "network"], description="The kinds of part that it holds, whose keys are tuned."
    )
    row_scale: float = Field(1.0, gt=0, description="Multiplies the rows that reach each part.")
    c_shift: float = Field(
        0.0,
        ge=-1,
        le=1,
        description="Moves a kernel machine's C from its own value, at 0, toward 0.1 or 300.",
    )
    initial_scale: float = Field(1.0, gt=0, description="Multiplies the starting weights.")
    gamma: float = Field(1.0, gt=0, description="A classical kernel's inverse bandwidth.")
    degree: int = Field(3, ge=1, le=20, description="That of the polynomial kernel.")
    factors: Literal["encoded", "waves", "inputs", "unit_length"] = Field(
        "encoded", description="What the sparse products multiply."
    )
    strictness: float = Field(0.6, ge=0, description="How much a product must explain to be kept.")
    same_size: bool = Field(
        False, description="A classical network has exactly as many weights as the circuit."
    )
    shots: int | None = Field(None, ge=1, description="In place of those of its primitive.")
    exact: bool = Field(False, description="Leave out its primitive's shots and noise.")
    passes: int = Field(0, ge=0, description="The optimiser's evaluations, for estimates of time.")
    row_cost: int = Field(0, ge=0, description="A row's multiply-adds, for estimates of time.")
