"""The partial derivatives of the operations in `expressions`, as formulas in those operations."""

from math import log
from typing import Any

# A formula is a number, one of the arguments "a" and "b", the result "y", or a tuple of an
# operation and its formulas.
Formula = Any


def _over(denominator: Formula, numerator: Formula = 1) -> Formula:
    return "divide", numerator, denominator


def _square(value: Formula) -> Formula:
    return "multiply", value, value


def _picked(winner: str, loser: str) -> Formula:
    """1 if the winner is the greater, and a half if they tie."""
    return "multiply", 0.5, ("add", ("less", loser, winner), ("less_equal", loser, winner))


_COSINE_OF_ARCSINE = "sqrt", ("subtract", 1, _square("a"))
_SQUARED_RADIUS = "add", _square("a"), _square("b")

# One formula for each argument. An operation that is absent is a step, whose derivative is 0.
PARTIALS: dict[str, tuple[Formula, ...]] = {
    "negative": (-1,),
    "absolute": (("sign", "a"),),
    "sqrt": (_over("y", 0.5),),
    "cbrt": (_over(_square("y"), 1 / 3),),
    "exp": ("y",),
    "expm1": (("add", "y", 1),),
    "log": (_over("a"),),
    "log2": (_over("a", 1 / log(2)),),
    "log10": (_over("a", 1 / log(10)),),
    "log1p": (_over(("add", "a", 1)),),
    "sin": (("cos", "a"),),
    "cos": (("negative", ("sin", "a")),),
    "tan": (("add", 1, _square("y")),),
    "arcsin": (_over(_COSINE_OF_ARCSINE),),
    "arccos": (_over(_COSINE_OF_ARCSINE, -1),),
    "arctan": (_over(("add", 1, _square("a"))),),
    "sinh": (("cosh", "a"),),
    "cosh": (("sinh", "a"),),
    "tanh": (("subtract", 1, _square("y")),),
    "arcsinh": (_over(("hypot", "a", 1)),),
    "arccosh": (_over(("sqrt", ("subtract", _square("a"), 1))),),
    "arctanh": (_over(("subtract", 1, _square("a"))),),
    "add": (1, 1),
    "subtract": (1, -1),
    "multiply": ("b", "a"),
    "divide": (_over("b"), ("negative", _over("b", "y"))),
    "power": (
        ("where", "b", ("multiply", "b", ("power", "a", ("subtract", "b", 1))), 0),
        ("where", "a", ("multiply", "y", ("log", "a")), 0),
    ),
    "arctan2": (_over(_SQUARED_RADIUS, "b"), _over(_SQUARED_RADIUS, ("negative", "a"))),
    "hypot": (_over("y", "a"), _over("y", "b")),
    "minimum": (_picked("b", "a"), _picked("a", "b")),
    "maximum": (_picked("a", "b"), _picked("b", "a")),
    "mod": (1, ("rint", _over("b", ("subtract", "y", "a")))),
    "where": (0, ("where", "a", 1, 0), ("where", "a", 0, 1)),
}
