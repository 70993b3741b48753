"""The shape of a curve on a grid: its end slopes, its curvature and whether it has one peak."""

from typing import Literal

from qreferee.claims.settings.curve import Curve
from qreferee.statistics.gap import Gap


def differences(curve: Curve) -> dict[str, Gap]:
    """The first slope, each second difference as a second derivative, and the last slope.

    The grid need not be even. Scaling comes last, since an interval's allowance for unseen rows
    is in units of score.
    """
    grid = curve.values

    def slope(start: int) -> Gap:
        return curve.gain(start + 1, start).rescaled(1 / (grid[start + 1] - grid[start]))

    def curvature(at: int) -> Gap:
        left, right = grid[at] - grid[at - 1], grid[at + 1] - grid[at]
        chord = {at - 1: right / (left + right), at + 1: left / (left + right)}
        return curve.combine(chord | {at: -1}).rescaled(2 / (left * right))

    curvatures = {f"curvature at {grid[at]}": curvature(at) for at in curve.interior}
    return {"first slope": slope(0), **curvatures, "last slope": slope(len(grid) - 2)}


def conditions(terms: dict[str, Gap]) -> Literal["hold", "fail", "unclear"]:
    """Whether those `differences` show a curve that rises, falls and is concave throughout.

    All must be shown at once, so holding needs no adjustment. Any one can fail, so that does.
    """
    rising, *falling = terms.values()
    if rising.ci_low > 0 and all(gap.ci_high < 0 for gap in falling):
        return "hold"
    confidence = 1 - 0.05 / len(terms)
    contradicted = rising.interval(confidence)[1] < 0 or any(
        gap.interval(confidence)[0] > 0 for gap in falling
    )
    return "fail" if contradicted else "unclear"
