"""Stand-ins for numbers, which record the arithmetic that a user's function does on them.

A symbol has no value. Code that needs one, such as `float(x)` or `if x > 0`, therefore stops the
trace, and can never fix one row's value into the gate list.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NoReturn

import numpy as np

from qreferee.simulators.gates.expressions import ARITY, Expressions, Node


class Untraceable(Exception):
    """The circuit does something that a gate list cannot hold. The message says what."""


class Trace:
    """The expressions of one reading. It remembers a refusal, which users' code might catch."""

    def __init__(self, expressions: Expressions | None = None) -> None:
        self.expressions = Expressions() if expressions is None else expressions
        self.refusal: str | None = None

    def inputs(self, count: int) -> "Symbols":
        return symbols([Symbol(self, self.expressions.input(i)) for i in range(count)])

    def weights(self, count: int) -> "Symbols":
        return symbols([Symbol(self, self.expressions.weight(i)) for i in range(count)])

    def node(self, value: Any) -> Node:
        """The node of a symbol or a real number, which may be alone in an array."""
        while not isinstance(value, _Scalar | float | int | complex):
            array = plain(value)
            if (item := array.item()) is value:
                raise TypeError(f"{value!r} is not a number")
            value = item
        if isinstance(value, Symbol):
            return value.node
        if isinstance(value, ComplexSymbol) or value.imag:
            self.refuse("it has a complex number where a real one is needed")
        return self.expressions.constant(value.real)

    def refuse(self, reason: str) -> NoReturn:
        self.refusal = self.refusal or reason
        raise Untraceable(reason)


def plain(value: Any) -> np.ndarray:
    """Any library's array as NumPy's."""
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def is_symbolic(value: Any) -> bool:
    array = plain(value)
    return array.dtype == object and any(
        is_symbolic(item) if isinstance(item, np.ndarray) else isinstance(item, _Scalar)
        for item in array.flat
    )


def symbols(items: Any) -> "Symbols":
    return np.array(items, dtype=object).view(Symbols)


class _Dispatch:
    """Sends the functions of NumPy and Torch to the operations below."""

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc is np.matmul:
            return _wrapped(np.matmul(*(plain(value).astype(object) for value in inputs)))
        targets = options.pop("out", None)
        options.pop("dtype", None)
        if options.pop("where", True) is not True:
            return NotImplemented
        # `identity=None` lets it reduce over several axes at once.
        each = np.frompyfunc(partial(_operate, ufunc.__name__), ufunc.nin, 1, identity=None)
        result = _wrapped(getattr(each, method)(*map(plain, inputs), **options))
        if targets is None:
            return result
        targets[0][...] = result
        return targets[0]

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function.__name__ in _FUNCTIONS:
            return _FUNCTIONS[function.__name__](*args, **options)
        # NumPy's own implementation treats symbols as it does any objects.
        return _wrapped(np.empty(0).__array_function__(function, (np.ndarray,), args, options))

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, options: Any = None) -> Any:
        name = function.__name__.strip("_").removeprefix("linalg_")
        return _called_as_in_torch(name, *args, **(options or {}))


def _numpy_twin(name: str) -> Any:
    name = _TORCH_NAMES.get(name, name)
    return _FUNCTIONS.get(name) or vars(np).get(name) or vars(np.linalg).get(name)


def _called_as_in_torch(name: str, *args: Any, **options: Any) -> Any:
    if (twin := _numpy_twin(name)) is None:
        raise Untraceable(f"it calls Torch's {name}, which the simulator does not have")
    options = {_TORCH_NAMES.get(key, key): value for key, value in options.items()}
    if name in ("std", "var"):
        options.setdefault("correction", 1)  # Torch's default, where NumPy's is 0
    return twin(*map(_without_tensors, args), **options)


def _without_tensors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_without_tensors(item) for item in value]
    return plain(value) if hasattr(value, "detach") else value


def _wrapped(result: Any) -> Any:
    if isinstance(result, np.ndarray) and result.dtype == object:
        return result.view(Symbols) if result.ndim or result.item() is None else result.item()
    return result


class _Scalar(_Dispatch):
    """What real and complex symbols share: a number's operators, and no value."""

    trace: Trace
    real: Any
    imag: Any
    shape, ndim, size, dtype = (), 0, 1, np.dtype(object)

    def __bool__(self) -> NoReturn:
        self.trace.refuse("it branches on the value of an input or a weight")

    def _as_number(self) -> NoReturn:
        self.trace.refuse("it turns an input or a weight into a Python number, as float() does")

    __float__ = __int__ = __index__ = __complex__ = __hash__ = _as_number

    def __copy__(self) -> "_Scalar":
        return self

    def __deepcopy__(self, memo: Any) -> "_Scalar":
        return self

    def __getitem__(self, index: Any) -> Any:
        return _wrapped(np.array(self, dtype=object)[index])

    def __pos__(self) -> "_Scalar":
        return self

    def __round__(self, digits: int | None = None) -> Any:
        # Python rounds to decimal places by another rule than NumPy does.
        return self._as_number() if digits else _operate("rint", self)

    def item(self) -> "_Scalar":
        return self

    def astype(self, dtype: Any, **_: Any) -> Any:
        kind = np.dtype(dtype).kind
        if kind == "b":
            return _operate("not_equal", self, 0)
        return _operate("multiply", 1.0, _operate("trunc", self) if kind in "iu" else self)


class Symbol(_Scalar):
    """A real number that depends on inputs or weights. `is_truth` marks a comparison's 0 or 1."""

    imag = 0.0
    real = property(lambda self: self)

    def __init__(self, trace: Trace, node: Node, is_truth: bool = False) -> None:
        self.trace, self.node, self.is_truth = trace, node, is_truth

    def __repr__(self) -> str:
        return f"Symbol({self.node})"


class ComplexSymbol(_Scalar):
    """A complex number whose two parts are symbols or numbers."""

    def __init__(self, trace: Trace, real: Any, imag: Any) -> None:
        self.trace, self.real, self.imag = trace, real, imag


class Symbols(_Dispatch, np.ndarray):
    """An array of symbols."""

    def astype(self, dtype: Any, *_: Any, **__: Any) -> Any:
        def cast(item: Any) -> Any:
            return (item if isinstance(item, _Scalar) else np.array(item)).astype(dtype).item()

        return _wrapped(np.frompyfunc(cast, 1, 1)(plain(self)))

    def round(self, decimals: int = 0, out: None = None) -> Any:  # type: ignore[override]
        return _round(self, decimals)

    def __getattr__(self, name: str) -> Any:
        """A tensor's methods, such as `clamp` and `sin`."""
        function = None if name.startswith("_") else _numpy_twin(name)
        if not isinstance(function, np.ufunc) and name not in (*_FUNCTIONS, *_TORCH_NAMES):
            raise AttributeError(name)
        return partial(_called_as_in_torch, name, self)

    # NumPy takes an array of objects to be real.
    real = property(lambda self: _elementwise("real", self))
    imag = property(lambda self: _elementwise("imag", self))


def _operate(name: str, *values: Any) -> Any:
    """NumPy's function of this name, on scalars of which any may be symbols."""
    trace = next((value.trace for value in values if isinstance(value, _Scalar)), None)
    if trace is None:
        return getattr(np, name)(*values)
    if any(isinstance(value, ComplexSymbol | complex | np.complexfloating) for value in values):
        if name not in _COMPLEX:
            trace.refuse(f"it takes {name} of a complex number")
        real, imag = _COMPLEX[name](*values)
        return ComplexSymbol(trace, real, imag) if _is_nonzero(imag) else real
    truths = [getattr(value, "is_truth", isinstance(value, bool | np.bool_)) for value in values]
    if name in _LOGIC and all(truths):
        result = _LOGIC[name](*(1.0 * value for value in values))
        return Symbol(trace, result.node, is_truth=True)
    if name in _DERIVED:
        return _DERIVED[name](*values)
    if name not in ARITY:
        trace.refuse(f"it calls {name}, which the simulator does not have")
    # For NumPy the sum of two truths is their `or`, and for Python it is a count.
    if name == "add" and all(truths):
        trace.refuse("it adds two comparisons")
    node = trace.expressions.apply(name, *map(trace.node, values))
    return Symbol(trace, node, is_truth=name in ("less", "less_equal", "equal"))


def _elementwise(name: str, *arrays: Any) -> Any:
    return _wrapped(np.frompyfunc(partial(_operate, name), len(arrays), 1)(*map(plain, arrays)))


def _is_nonzero(value: Any) -> bool:
    return isinstance(value, _Scalar) or value != 0


def _dot(*pairs: tuple[Any, Any]) -> Any:
    """A sum of products without its zero terms, so that 1j·x has the real part 0."""
    terms = [a * b for a, b in pairs if _is_nonzero(a) and _is_nonzero(b)]
    return reduce(lambda total, term: total + term, terms) if terms else 0.0


def _round(a: Any, decimals: int = 0) -> Any:
    return np.rint(a * 10.0**decimals) / 10.0**decimals


def _clip(a: Any, min: Any = None, max: Any = None, **limits: Any) -> Any:
    low, high = limits.get("a_min", min), limits.get("a_max", max)
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


_DERIVED: dict[str, Callable[..., Any]] = {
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
    "expit": lambda a: (1 + np.tanh(a / 2)) / 2,
    "float_power": np.power,
    "remainder": partial(_operate, "mod"),
    "floor_divide": lambda a, b: np.rint((a - a % b) / b),
    "greater": lambda a, b: np.less(b, a),
    "greater_equal": lambda a, b: np.less_equal(b, a),
    "not_equal": lambda a, b: ~np.equal(a, b),
    "clip": _clip,
}
_LOGIC: dict[str, Callable[..., Any]] = {
    "invert": lambda a: 1 - a,
    "logical_not": lambda a: 1 - a,
    "bitwise_and": np.minimum,
    "logical_and": np.minimum,
    "bitwise_or": np.maximum,
    "logical_or": np.maximum,
}
_COMPLEX: dict[str, Callable[..., tuple[Any, Any]]] = {
    "real": lambda a: (a.real, 0.0),
    "imag": lambda a: (a.imag, 0.0),
    "negative": lambda a: (-a.real, -a.imag),
    "conjugate": lambda a: (a.real, -a.imag),
    "absolute": lambda a: (np.hypot(a.real, a.imag), 0.0),
    "add": lambda a, b: (a.real + b.real, a.imag + b.imag),
    "subtract": lambda a, b: (a.real - b.real, a.imag - b.imag),
    "multiply": lambda a, b: (
        _dot((a.real, b.real), (-a.imag, b.imag)),
        _dot((a.real, b.imag), (a.imag, b.real)),
    ),
    "divide": lambda a, b: _COMPLEX["multiply"](a, b.conjugate() * (1 / abs(b) ** 2)),
    "exp": lambda a: (np.exp(a.real) * np.cos(a.imag), np.exp(a.real) * np.sin(a.imag)),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": partial(_elementwise, "where"),
    "real": partial(_elementwise, "real"),
    "imag": partial(_elementwise, "imag"),
    "sigmoid": partial(_elementwise, "expit"),
    "relu": lambda a, inplace=False: np.maximum(a, 0.0),
    "linear": lambda a, weight, bias=None: a @ weight.T + (0.0 if bias is None else bias),
    "clip": _clip,
    "round": _round,
    "around": _round,
}
_TORCH_NAMES = {
    "mul": "multiply", "sub": "subtract", "div": "divide", "truediv": "divide", "neg": "negative",
    "clamp": "clip", "cat": "concatenate", "unsqueeze": "expand_dims", "flatten": "ravel",
    "dim": "axis", "keepdim": "keepdims",
}  # fmt: skip
_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power",
    "mod": "remainder", "floordiv": "floor_divide", "and": "bitwise_and", "or": "bitwise_or",
}  # fmt: skip
_METHODS = {
    "__neg__": "negative", "__abs__": "absolute", "__invert__": "invert", "__lt__": "less",
    "__le__": "less_equal", "__gt__": "greater", "__ge__": "greater_equal", "__eq__": "equal",
    "__ne__": "not_equal", "conj": "conjugate",
}  # fmt: skip


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*values: Any) -> Any:
        if all(isinstance(value, _Scalar | int | float | complex) for value in values):
            return _operate(name, *(values[::-1] if reflected else values))
        if not all(hasattr(value, "shape") for value in values):
            return NotImplemented  # such as an operator, which knows how to scale itself
        return _elementwise(name, *(values[::-1] if reflected else values))

    return method


for _operator, _name in _OPERATORS.items():
    setattr(_Scalar, f"__{_operator}__", _method(_name))
    setattr(_Scalar, f"__r{_operator}__", _method(_name, reflected=True))
# On a plain array of objects, np.sin calls each object's method `sin`.
_BY_NAME = {name: name for name in (*ARITY, *_DERIVED) if name not in ("real", "imag")}
for _attribute, _name in (_BY_NAME | _METHODS).items():
    setattr(_Scalar, _attribute, _method(_name))
