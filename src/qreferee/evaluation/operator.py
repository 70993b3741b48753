"""The limits on the weighted policy. `operator_weights` solves the problem that they pose."""

from math import sqrt
from typing import Annotated

from pydantic import Field

from qreferee.strict import Strict

Limit = Annotated[float, Field(gt=0, le=1e3)]
# The axes of a protocol's sweep that move a limit, and the limit that each moves.
LIMIT_AXES = {"l1_limit": "l1", "l2_limit": "l2"}


class OperatorLimits(Strict):
    """Norms are stated relative to those of `width` unit weights, so they suit any width."""

    l1: Limit = Field(1.0, description="‖a‖₁ is at most this times the width.")
    l2: Limit = Field(1.0, description="‖a‖₂ is at most this times √width.")
    cost_weight: float = Field(
        1e-3, ge=0, le=1, description="γ: the share of target variance that `width` columns cost."
    )
    penalty: float = Field(
        0.1, ge=1e-6, le=1e3, description="λ while weights are sought; the readout tunes its own."
    )
    jitter: float = Field(1e-6, gt=0, le=1, description="ε, added to the kernel's diagonal.")

    def radii(self, width: int) -> tuple[float, float]:
        """A₁ and A₂, the limits on ‖a‖₁ and ‖a‖₂."""
        return self.l1 * width, self.l2 * sqrt(width)
