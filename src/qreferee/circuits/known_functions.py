"""The functions that may be called on symbols, because they are known to give the exact value.

Any other function stops the trace. NumPy would run it on an array of objects, often without
complaint and with another meaning: `nan_to_num`, for one, would do nothing.
"""

from collections.abc import Callable
from functools import reduce
from numbers import Number
from typing import Any

import numpy as np

# NumPy's own code for these only moves entries about, or calls ufuncs on them.
NUMPY_FUNCTIONS = frozenset(
    """
    shape ndim size result_type copy reshape ravel squeeze expand_dims transpose swapaxes moveaxis
    atleast_1d atleast_2d atleast_3d broadcast_to broadcast_arrays concatenate stack hstack vstack
    dstack column_stack block split array_split hsplit vsplit unstack tile repeat resize roll flip
    fliplr flipud rot90 take append delete diag diagonal triu tril meshgrid
    sum prod cumsum cumprod mean average std var max min amax amin ptp diff trace norm
    dot inner outer kron tensordot einsum cross polyval
    """.split()  # noqa: SIM905
)
# These give new entries the type of the old ones, so they are exact only among real numbers.
NUMPY_FUNCTIONS_OF_REALS = frozenset(
    ["zeros_like", "ones_like", "empty_like", "full_like", "pad", "insert", "copyto"]
)


def _clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    a = np.positive(a) if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


def _round(a: Any, decimals: int = 0) -> Any:
    scale = 10.0 ** abs(decimals)
    return np.rint(a * scale) / scale if decimals >= 0 else np.rint(a / scale) * scale


REWRITTEN: dict[str, Callable[..., Any]] = {"clip": _clip, "round": _round, "around": _round}

# Ufuncs in terms of the operations that a gate list has.
DERIVED: dict[str, Callable[..., Any]] = {
    "positive": lambda a: a,
    "conjugate": lambda a: a,
    "real": lambda a: a,
    "imag": lambda a: 0.0,
    "fabs": np.absolute,
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1.0 / a,
    "exp2": lambda a: 2.0**a,
    "deg2rad": lambda a: a * (np.pi / 180),
    "radians": np.deg2rad,
    "rad2deg": lambda a: a * (180 / np.pi),
    "degrees": np.rad2deg,
    "expit": lambda a: 1 / (1 + np.exp(-np.maximum(a, -709.0))),
    "float_power": lambda a, b: np.power(1.0 * a, b),
    "floor_divide": lambda a, b: np.rint((a - a % b) / b),
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: ~np.equal(a, b),
    "clip": _clip,
}
# What these ufuncs do to truths alone. NumPy's sum of two is their `or`, and Python's is a count.
LOGIC: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["invert", "logical_not"], lambda a: 1 - a),
    **dict.fromkeys(["bitwise_and", "logical_and", "multiply", "minimum"], np.minimum),
    **dict.fromkeys(["bitwise_or", "logical_or", "maximum"], np.maximum),
    **dict.fromkeys(["positive", "conjugate", "real"], lambda a: a),
    "where": np.where,
    "equal": np.equal,
    "not_equal": np.not_equal,
}


def is_zero(value: Any) -> bool:
    """Whether this is the number 0, and no symbol."""
    return isinstance(value, Number) and value == 0


def _dot(*pairs: tuple[Any, Any]) -> Any:
    """A sum of products without its zero terms, so that 1j·x has the real part 0."""
    terms = [a * b for a, b in pairs if not is_zero(a) and not is_zero(b)]
    return reduce(lambda total, term: total + term, terms) if terms else 0.0


# Ufuncs of complex numbers. Each gives a real number, or a real and an imaginary part.
COMPLEX: dict[str, Callable[..., Any]] = {
    "real": lambda a: a.real,
    "imag": lambda a: a.imag,
    "absolute": lambda a: np.hypot(a.real, a.imag),
    "negative": lambda a: (-a.real, -a.imag),
    "conjugate": lambda a: (a.real, -a.imag),
    "add": lambda a, b: (a.real + b.real, a.imag + b.imag),
    "subtract": lambda a, b: (a.real - b.real, a.imag - b.imag),
    "multiply": lambda a, b: (
        _dot((a.real, b.real), (-a.imag, b.imag)),
        _dot((a.real, b.imag), (a.imag, b.real)),
    ),
    "divide": lambda a, b: COMPLEX["multiply"](a, b.conjugate() * (1 / abs(b) ** 2)),
    "exp": lambda a: (np.exp(a.real) * np.cos(a.imag), np.exp(a.real) * np.sin(a.imag)),
}


def _reduction(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, dim=None, keepdim=False: function(a, axis=dim, keepdims=keepdim)


def _spread(function: Callable[..., Any]) -> Callable[..., Any]:
    def spread(a: Any, *, dim: Any = None, correction: int = 1, keepdim: bool = False) -> Any:
        return function(a, axis=dim, ddof=correction, keepdims=keepdim)

    return spread


def _norm(
    a: Any,
    p: Any = None,
    dim: Any = None,
    keepdim: bool = False,
    out: Any = None,
    dtype: Any = None,
) -> Any:
    if p not in (None, "fro") or out is not None or dtype is not None:
        raise TypeError("only the Euclidean norm is known")
    return np.linalg.norm(a, axis=dim, keepdims=keepdim)


def _unary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a: function(a)


def _binary(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda a, b: function(a, b)


_UNARY_IN_BOTH = """
    abs absolute negative floor ceil trunc sqrt square reciprocal exp exp2 expm1 log log2 log10
    log1p sin cos tan asin acos atan arcsin arccos arctan sinh cosh tanh asinh acosh atanh arcsinh
    arccosh arctanh deg2rad rad2deg real imag conj ravel zeros_like ones_like max min
"""
_BINARY_IN_BOTH = """
    add subtract multiply divide true_divide pow remainder atan2 arctan2 hypot minimum maximum
    matmul dot inner outer kron reshape logical_and logical_or
"""
_BINARY_RENAMED = {
    "sub": np.subtract, "mul": np.multiply, "div": np.divide, "truediv": np.divide, "mv": np.matmul,
    "mm": np.matmul, "gt": np.greater, "ge": np.greater_equal, "lt": np.less, "le": np.less_equal,
    "eq": np.equal, "ne": np.not_equal,
}  # fmt: skip
# Each takes only the arguments whose meaning in Torch it has. None works in place.
TORCH_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _unary(getattr(np, name)) for name in _UNARY_IN_BOTH.split()},
    **{name: _binary(getattr(np, name)) for name in _BINARY_IN_BOTH.split()},
    **{name: _binary(function) for name, function in _BINARY_RENAMED.items()},
    **{name: _reduction(getattr(np, name)) for name in ("sum", "mean", "prod", "amax", "amin")},
    **{name: _spread(getattr(np, name)) for name in ("std", "var")},
    **dict.fromkeys(["clamp", "clip"], lambda a, min=None, max=None: _clip(a, min, max)),
    **dict.fromkeys(["cat", "concat"], lambda tensors, dim=0: np.concatenate(tensors, dim)),
    "neg": _unary(np.negative),
    "flatten": _unary(np.ravel),
    "hstack": _unary(np.hstack),
    "round": lambda a, *, decimals=0: _round(a, decimals),
    "where": lambda condition, a, b: np.where(condition, a, b),
    "stack": lambda tensors, dim=0: np.stack(tensors, dim),
    "squeeze": lambda a, dim=None: np.squeeze(a, dim),
    "unsqueeze": lambda a, dim: np.expand_dims(a, dim),
    "cumsum": lambda a, dim: np.cumsum(a, dim),
    "einsum": np.einsum,
    "norm": _norm,
    "linalg_norm": _unary(np.linalg.norm),
    "sigmoid": DERIVED["expit"],
    "sign": lambda a: 1.0 * (a > 0) - (a < 0),  # 0 for NaN
    "relu": lambda a: np.maximum(a, 0.0),
    "linear": lambda a, weight, bias=None: a @ weight.T + (0.0 if bias is None else bias),
}
