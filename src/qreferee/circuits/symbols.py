"""Stand-ins for numbers, which record the arithmetic that a user's function does on them.

A symbol has no value. Code that needs one, such as `float(x)` or `if x > 0`, therefore stops the
trace, and can never fix one row's value into the gate list. So does any function or type that is
not known to mean for symbols what it means for double-precision numbers.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, Literal, NoReturn

import numpy as np

from qreferee.circuits import callers
from qreferee.circuits import known_functions as known
from qreferee.simulators.gates.expressions import ARITY, Expressions, Node

# What NumPy would hold the value as: a float64, an int64 or a bool.
Kind = Literal["real", "whole", "truth"]

_COMPARISONS = ("less", "less_equal", "equal")
# These give integers for integers. Powers may overflow, so they are refused.
_KEEPING_WHOLE = (
    "negative", "absolute", "sign", "floor", "ceil", "trunc", "add", "subtract", "multiply",
    "minimum", "maximum", "mod", "where",
)  # fmt: skip
# These give a finite number for any others, and so never raise an error.
_NEVER_FAILING = ("add", "subtract", "multiply", "negative", "sin", "cos", "arctan", "tanh")


class Untraceable(Exception):
    """The circuit does something that a gate list cannot hold. The message says what."""


class Trace:
    """The expressions of one reading. It remembers a refusal, which users' code might catch."""

    def __init__(self, expressions: Expressions | None = None) -> None:
        self.expressions = Expressions() if expressions is None else expressions
        self.refusal: str | None = None
        # Whether the function expects tensors. An entry of one is a view, and a symbol is not.
        self.as_tensors = False
        # A library whose gates accept only its own parameters puts a maker of those here.
        self.symbol: Callable[[Node, Kind], Symbol] = partial(Symbol, self)

    def inputs(self, count: int) -> "Symbols":
        return symbols([self.symbol(self.expressions.input(i), "real") for i in range(count)])

    def weights(self, count: int) -> "Symbols":
        return symbols([self.symbol(self.expressions.weight(i), "real") for i in range(count)])

    def node(self, value: Any) -> Node:
        """The node of a symbol or a real number, which may be alone in an array."""
        while not isinstance(value, _Scalar | float | int | complex):
            array = plain(value)
            if (item := array.item()) is value:
                raise TypeError(f"{value!r} is not a number")
            value = item
        if not known.is_zero(value.imag):
            self.refuse("it has a complex number where a real one is needed")
        real = value.real
        return real.node if isinstance(real, Symbol) else self.expressions.constant(real)

    def refuse(self, reason: str) -> NoReturn:
        self.refusal = self.refusal or reason
        raise Untraceable(reason)


def plain(value: Any) -> np.ndarray:
    """Any library's array as NumPy's."""
    return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)


def symbols(items: list[Any]) -> "Symbols":
    return np.fromiter(items, dtype=object, count=len(items)).view(Symbols)


def is_symbolic(value: Any) -> bool:
    return any(True for _ in _scalars(value))


def refuse(value: Any, reason: str) -> NoReturn:
    """Stop the trace that the symbols in this value belong to."""
    for scalar in _scalars(value):
        scalar.trace.refuse(reason)
    raise Untraceable(reason)


def _scalars(value: Any) -> Iterator["_Scalar"]:
    if isinstance(value, _Scalar):
        yield value
    elif isinstance(value, dict):
        yield from _scalars(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _scalars(item)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        yield from _scalars(list(plain(value).flat))


def _holds_integers(value: Any) -> bool:
    return any(getattr(scalar, "kind", "real") != "real" for scalar in _scalars(value))


def _stands_for_tensor(value: Any) -> bool:
    return any(scalar.trace.as_tensors for scalar in islice(_scalars(value), 1))


def _check_write(target: Any) -> None:
    """An entry that was taken from a tensor would change with it, and change it in turn."""
    is_shared = any(scalar.was_taken and scalar.trace.as_tensors for scalar in _scalars(target))
    if is_shared and callers.is_called_by_user():
        refuse(target, "it changes a tensor in place, whose entries it has read")


def _check_integers(values: tuple[Any, ...]) -> None:
    """Among integers and truths, NumPy keeps a narrow type, whose sums then wrap around."""
    kinds = (value.dtype for value in values if isinstance(value, np.ndarray | np.generic))
    if any(kind.kind in "iu" and kind != np.int64 for kind in kinds) and _holds_integers(values):
        refuse(values, "it computes with a narrow type of integer")


class _Dispatch:
    """Sends the functions of NumPy and Torch to those that are known, and tells no one its type."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this before it answers no."""
        asks = callers.asks_for("isinstance", "isscalar", "is_tensor")
        if asks and (isinstance(self, _Scalar) or _stands_for_tensor(self)):
            refuse(self, "it tests the type of an input or a weight")
        return type(self)

    @property
    def dtype(self) -> np.dtype:
        if callers.asks_for("dtype"):
            refuse(self, "it tests the type of an input or a weight")
        return np.dtype(object)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        (target,) = options.pop("out", (None,))
        dtype, where = options.pop("dtype", None), options.pop("where", True)
        if dtype not in (None, object, float, np.float64) or where is not True or method == "at":
            refuse(inputs, f"it calls {ufunc.__name__} with a type or on chosen entries")
        _check_integers(inputs)
        if ufunc is np.matmul:
            result = np.matmul(*(plain(value).astype(object) for value in inputs), **options)
        else:
            # `identity=None` lets it reduce over several axes at once.
            each = np.frompyfunc(partial(_operate, ufunc.__name__), ufunc.nin, 1, identity=None)
            result = getattr(each, method)(*map(plain, inputs), **options)
        return _stored(_wrapped(result), target)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        name = function.__name__
        if name in _FUNCTIONS:
            options = dict(options)
            target = options.pop("out", None)
            return _stored(_called(_FUNCTIONS[name], name, *args, **options), target)
        is_known = name in known.NUMPY_FUNCTIONS or (
            name in known.NUMPY_FUNCTIONS_OF_REALS and not _holds_integers(args)
        )
        if not is_known or options.get("dtype") not in (None, object, float, np.float64):
            refuse(self, f"it calls NumPy's {name}, which cannot be followed exactly")
        return _wrapped(np.empty(0).__array_function__(function, (np.ndarray,), args, options))

    @classmethod
    def __torch_function__(cls, function: Any, types: Any, args: Any, options: Any = None) -> Any:
        name = function.__name__.removeprefix("__").removesuffix("__")
        return _called_as_in_torch(name, *args, **(options or {}))


def _called_as_in_torch(name: str, *args: Any, **options: Any) -> Any:
    if options.pop("inplace", False) or name not in known.TORCH_FUNCTIONS:
        refuse(args, f"it calls Torch's {name} in place, or in a way that cannot be followed")
    options = {key: _without_tensors(value) for key, value in options.items()}
    return _called(known.TORCH_FUNCTIONS[name], name, *map(_without_tensors, args), **options)


def _called(function: Callable[..., Any], name: str, *args: Any, **options: Any) -> Any:
    try:
        return function(*args, **options)
    except TypeError:
        refuse(args, f"it calls {name} with arguments that cannot be followed")


def _stored(result: Any, target: Any) -> Any:
    if target is None:
        return result
    target[...] = result
    return target


def _without_tensors(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_without_tensors, value))
    return plain(value) if hasattr(value, "detach") else value


def _wrapped(result: Any) -> Any:
    if not isinstance(result, np.ndarray):
        return result
    if result.dtype != object:
        return plain(result)
    return result.view(Symbols) if result.ndim or result.item() is None else result.item()


class _Scalar(_Dispatch):
    """What real and complex symbols share: a number's operators, and no value."""

    trace: Trace
    real: Any
    imag: Any
    shape, ndim, size = (), 0, 1
    was_taken = False  # from an array, by an index

    def __bool__(self) -> NoReturn:
        self.trace.refuse("it branches on the value of an input or a weight")

    def _as_number(self) -> NoReturn:
        self.trace.refuse("it turns an input or a weight into a Python number, as float() does")

    __float__ = __int__ = __index__ = __complex__ = __hash__ = __str__ = _as_number

    def __copy__(self) -> "_Scalar":
        return self

    def __deepcopy__(self, memo: Any) -> "_Scalar":
        return self

    def __getitem__(self, index: Any) -> Any:
        return _wrapped(symbols([self]).reshape(())[index])

    def __pos__(self) -> "_Scalar":
        return self

    def __round__(self, digits: int | None = None) -> Any:
        # Python rounds to decimal places by another rule than NumPy does.
        return self._as_number() if digits else _operate("rint", self.astype(float))

    def item(self) -> "_Scalar":
        return self

    def astype(self, dtype: Any, **_: Any) -> Any:
        dtype, trace = np.dtype(dtype), self.trace
        if dtype.kind == "O":
            return self
        if dtype == np.complex128:
            return ComplexSymbol(trace, self.real, self.imag)
        if dtype == np.float64:
            return trace.symbol(trace.node(self.real), "real")
        if dtype == np.int64:
            return trace.symbol(trace.expressions.apply("trunc", trace.node(self.real)), "whole")
        if dtype != np.bool_:
            trace.refuse(f"it converts an input or a weight to {dtype}, which holds fewer numbers")
        return _operate("not_equal", self, 0)


class Symbol(_Scalar):
    """A real number that depends on inputs or weights."""

    imag = 0.0
    real = property(lambda self: self)

    def __init__(self, trace: Trace, node: Node, kind: Kind) -> None:
        self.trace, self.node, self.kind = trace, node, kind

    def __repr__(self) -> str:
        return f"Symbol({self.node})"


class ComplexSymbol(_Scalar):
    """A complex number whose two parts are symbols or numbers."""

    def __init__(self, trace: Trace, real: Any, imag: Any) -> None:
        self.trace, self.real, self.imag = trace, real, imag


class Symbols(_Dispatch, np.ndarray):
    """An array of symbols."""

    def astype(self, dtype: Any, *_: Any, **options: Any) -> Any:
        def cast(item: Any) -> Any:
            return (item if isinstance(item, _Scalar) else np.array(item)).astype(dtype).item()

        may_share = not options.get("copy", True) and np.dtype(dtype) == np.float64
        if may_share and not _holds_integers(self):
            return self
        return _wrapped(np.frompyfunc(cast, 1, 1)(plain(self)))

    def round(self, decimals: int = 0, out: Any = None) -> Any:  # type: ignore[override]
        return np.round(self, decimals, out=out)

    def std(self, *args: Any, **options: Any) -> Any:
        return self._spread("std", *args, **options)

    def var(self, *args: Any, **options: Any) -> Any:
        return self._spread("var", *args, **options)

    def _spread(self, name: str, *args: Any, **options: Any) -> Any:
        """A tensor's method divides by one less than an array's."""
        if callers.is_called_by_user() and _stands_for_tensor(self):
            return _called_as_in_torch(name, self, *args, **options)
        return getattr(super(), name)(*args, **options)

    def flatten(self, *args: Any) -> Any:
        """A tensor's is a view."""
        return self.ravel() if _stands_for_tensor(self) else super().flatten(*args)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(item := super().__getitem__(index), _Scalar):
            item.was_taken = True
        return item

    def __setitem__(self, index: Any, value: Any) -> None:
        _check_write(plain(self)[index])
        if _holds_integers(plain(self)[index]):
            refuse(self, "it writes into an array of integers or truths")
        super().__setitem__(index, value)

    def __getattr__(self, name: str) -> Any:
        """A tensor's methods, such as `clamp` and `sin`. Its `where` has another order."""
        if name not in known.TORCH_FUNCTIONS or name == "where":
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
    if name not in _NEVER_FAILING and callers.may_catch_errors():
        trace.refuse(f"it may catch an error of {name}")
    if any(isinstance(value, ComplexSymbol | complex | np.complexfloating) for value in values):
        if name not in known.COMPLEX:
            trace.refuse(f"it takes {name} of a complex number")
        result = known.COMPLEX[name](*values)
        return ComplexSymbol(trace, *result) if isinstance(result, tuple) else result
    name = "mod" if name == "remainder" else name
    kinds = set(map(_kind_of, values[1:] if name == "where" else values))
    if kinds == {"truth"}:
        if name not in known.LOGIC:
            trace.refuse(f"it takes {name} of comparisons")
        return trace.symbol(trace.node(known.LOGIC[name](*(1.0 * v for v in values))), "truth")
    is_whole = "real" not in kinds
    by_symbol = name in ("mod", "floor_divide") and isinstance(values[1], Symbol)
    if is_whole and (by_symbol or name in ("power", "reciprocal")):
        trace.refuse(f"it takes {name} of integers")
    if name in known.DERIVED:
        return known.DERIVED[name](*values)
    if name not in ARITY:
        trace.refuse(f"it calls {name}, which the simulator does not have")
    node = trace.expressions.apply(name, *map(trace.node, values))
    if name in _COMPARISONS:
        return trace.symbol(node, "truth")
    return trace.symbol(node, "whole" if is_whole and name in _KEEPING_WHOLE else "real")


def _kind_of(value: Any) -> Kind:
    if isinstance(value, Symbol):
        return value.kind
    if isinstance(value, bool | np.bool_):
        return "truth"
    return "whole" if isinstance(value, int | np.integer) else "real"


def _elementwise(name: str, *arrays: Any) -> Any:
    _check_integers(arrays)
    return _wrapped(np.frompyfunc(partial(_operate, name), len(arrays), 1)(*map(plain, arrays)))


def _are_the_same(a: Any, b: Any, *_: Any, **__: Any) -> bool:
    """`allclose`, with which PennyLane compares gates. Only a symbol and itself are known."""
    if not (isinstance(a, Symbol) and isinstance(b, Symbol) and a.node == b.node):
        refuse((a, b), "it branches on the value of an input or a weight")
    return True


_FUNCTIONS: dict[str, Callable[..., Any]] = known.REWRITTEN | {
    "where": lambda condition, a, b: _elementwise("where", condition, a, b),
    "real": partial(_elementwise, "real"),
    "imag": partial(_elementwise, "imag"),
    "iscomplexobj": lambda a: any(isinstance(item, ComplexSymbol) for item in _scalars(a)),
    "allclose": _are_the_same,
}
_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power",
    "mod": "remainder", "floordiv": "floor_divide", "and": "bitwise_and", "or": "bitwise_or",
}  # fmt: skip
_METHODS = {
    "__neg__": "negative", "__abs__": "absolute", "__invert__": "invert", "__lt__": "less",
    "__le__": "less_equal", "__gt__": "greater", "__ge__": "greater_equal", "__eq__": "equal",
    "__ne__": "not_equal", "conj": "conjugate", "abs": "absolute",
}  # fmt: skip


def _method(name: str, reflected: bool = False) -> Callable[..., Any]:
    def method(*values: Any) -> Any:
        if all(isinstance(value, _Scalar | int | float | complex) for value in values):
            return _operate(name, *(values[::-1] if reflected else values))
        if all(hasattr(value, "shape") for value in values):
            return _elementwise(name, *(values[::-1] if reflected else values))
        # Python would answer that a symbol equals no Fraction, Decimal or list.
        if name in ("equal", "not_equal") and not isinstance(values[1], str | None):
            refuse(values, "it branches on the value of an input or a weight")
        return NotImplemented  # such as an operator, which knows how to scale itself

    return method


def _in_place(self: _Scalar, other: Any) -> Any:
    """Python goes on to the plain operator, as it does for a number."""
    _check_write(self)
    return NotImplemented


for _operator, _name in _OPERATORS.items():
    setattr(_Scalar, f"__i{_operator}__", _in_place)
    setattr(_Scalar, f"__{_operator}__", _method(_name))
    setattr(_Scalar, f"__r{_operator}__", _method(_name, reflected=True))
# On a plain array of objects, np.sin calls each object's method `sin`.
_BY_NAME = {
    name: name for name in (*ARITY, *known.DERIVED) if name not in ("real", "imag", "where")
}
for _attribute, _name in (_BY_NAME | _METHODS).items():
    setattr(_Scalar, _attribute, _method(_name))
