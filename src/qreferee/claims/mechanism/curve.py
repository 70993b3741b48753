"""The shape of a curve on a grid: its end slopes, its curvature and whether it has one peak."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from qreferee.statistics.gap import Gap

# The gap of a weighted sum of the curve's values, given {position on the grid: weight}.
Combine = Callable[[dict[int, float]], Gap]


@dataclass(frozen=True)
class CurveShape:
    """`curvatures` are second differences at the interior points, scaled as second derivatives."""

    first_slope: Gap
    last_slope: Gap
    curvatures: list[Gap]

    @property
    def conditions(self) -> Literal["hold", "fail", "unclear"]:
        """Whether the curve rises, falls and is concave throughout, which makes its peak unique.

        All must be shown at once, so holding needs no adjustment. Any one can fail, so that does.
        """
        falling = [self.last_slope, *self.curvatures]
        if self.first_slope.ci_low > 0 and all(gap.ci_high < 0 for gap in falling):
            return "hold"
        confidence = 1 - 0.05 / (len(falling) + 1)
        contradicted = self.first_slope.interval(confidence)[1] < 0 or any(
            gap.interval(confidence)[0] > 0 for gap in falling
        )
        return "fail" if contradicted else "unclear"


def curve_shape(grid: Sequence[float], combine: Combine) -> CurveShape:
    """Finite differences on an ascending grid, which need not be even.

    Scaling comes last, since an interval's allowance for unseen rows is in units of score.
    """

    def slope(start: int) -> Gap:
        return combine({start + 1: 1, start: -1}).rescaled(1 / (grid[start + 1] - grid[start]))

    def curvature(at: int) -> Gap:
        left, right = grid[at] - grid[at - 1], grid[at + 1] - grid[at]
        chord = {at - 1: right / (left + right), at + 1: left / (left + right)}
        return combine(chord | {at: -1}).rescaled(2 / (left * right))

    return CurveShape(
        slope(0), slope(len(grid) - 2), [curvature(at) for at in range(1, len(grid) - 1)]
    )
