"""Objects that were defined in a running program, such as a notebook, in place of a file."""

import inspect
import io
from dataclasses import dataclass
from pickle import PicklingError
from typing import Any
from uuid import uuid4

from qreferee.errors import ModelError

PREFIX = "live:"


@dataclass(frozen=True, eq=False)
class Live:
    """A registered object. `variables` stand for a file's, and `options` go to `Circuit`."""

    value: Any
    variables: dict[str, Any]
    options: dict[str, Any]


_REGISTERED: dict[str, Live] = {}


def register(value: Any, **options: Any) -> str:
    """The `code` by which an arm names a circuit, kernel function, transformer or estimator.

    A forked process inherits what is registered. Any other needs `snapshot` and `restore`.
    """
    name = getattr(value, "__name__", type(value).__name__)
    code = f"{PREFIX}{uuid4().hex[:8]}:{name}"
    given = {key: option for key, option in options.items() if option is not None}
    _REGISTERED[code] = Live(value, _variables_asked_for(value), given)
    return code


def _variables_asked_for(value: Any) -> dict[str, Any]:
    """The variables around a QNode that share a name with one of its arguments."""
    function = getattr(value, "func", None)
    if not inspect.isfunction(function):
        return {}
    around = inspect.unwrap(function).__globals__
    names = [*inspect.signature(function).parameters, "weight_shapes"]
    return {name: around[name] for name in names if name in around}


def release(code: str) -> None:
    _REGISTERED.pop(code, None)


def lookup(code: str) -> Live:
    if code not in _REGISTERED:
        raise ModelError(
            f"'{code}' names an object of a Python session that is not this one. Put it in a "
            "file, and name it as FILE.py:NAME."
        )
    return _REGISTERED[code]


def snapshot() -> bytes:
    """Everything that is registered, for another process of the same program."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            # A Lightning device that has run holds a state in C++. Without one, it makes another.
            if type(value).__name__ == "LightningStateVector":
                return type(None), ()
            return super().reducer_override(value)

    buffer = io.BytesIO()
    try:
        Pickler(buffer).dump(_REGISTERED)
    except (TypeError, PicklingError) as error:
        raise ModelError(
            f"The model cannot be sent to other processes ({error}). Pass `cores=1`."
        ) from error
    return buffer.getvalue()


def restore(registered: bytes) -> None:
    import cloudpickle

    _REGISTERED.update(cloudpickle.loads(registered) | _REGISTERED)
