"""Checks on what a caller hands to a `Circuit`. Each names the argument that is at fault."""

from numbers import Integral
from typing import Any, Literal, get_args

import numpy as np

from qreferee.circuits.symbols import plain
from qreferee.circuits.weights import FLOAT
from qreferee.errors import ModelError
from qreferee.simulators.channels import CHANNELS
from qreferee.simulators.gates.mps.simulation import MOST_BOND

# What may be asked of a circuit: its outputs, its qubits' Bloch vectors, or its state for a kernel.
Asked = Literal["outputs", "bloch", "state"]


def as_rows(values: Any, name: str, n_inputs: int) -> np.ndarray:
    x = _as_floats(values, name)
    if x.ndim == 2 and x.shape[1] == n_inputs:
        return x
    if x.ndim == 1 and n_inputs == 1:
        return x[:, None]
    raise ModelError(f"{name} must have the shape (rows, {n_inputs}), but has {x.shape}.")


def as_cotangent(values: Any, shape: tuple[int, int]) -> np.ndarray:
    cotangent = _as_floats(values, "cotangent")
    if cotangent.shape != shape and (*cotangent.shape, 1) != shape:
        raise ModelError(
            f"cotangent must have the shape of the features, {shape}, but has {cotangent.shape}."
        )
    return cotangent.reshape(shape)


def check_asked(of: str) -> None:
    if of not in get_args(Asked):
        raise ModelError(f"`of` must be 'outputs', 'bloch' or 'state', but is {of!r}.")


def check_sizes(n_inputs: int | None, bond: int | None) -> None:
    _check_count("n_inputs", n_inputs, least=0)
    _check_count("bond", bond, least=1)
    if bond is not None and bond > MOST_BOND:
        raise ModelError(f"bond must be at most {MOST_BOND}, but is {bond}.")


def check_device(shots: int | None, channel: str | None, noise: float) -> None:
    _check_count("shots", shots, least=1)
    if channel not in CHANNELS and (channel is not None or noise):
        raise ModelError(f"channel must be one of {', '.join(CHANNELS)}, but is {channel!r}.")
    if not 0 <= noise <= 1:
        raise ModelError(f"noise must be from 0 to 1, but is {noise}.")


def _check_count(name: str, value: Any, least: int) -> None:
    if value is not None and (not isinstance(value, Integral) or int(value) < least):
        raise ModelError(f"{name} must be a whole number of at least {least}, but is {value!r}.")


def _as_floats(values: Any, name: str) -> np.ndarray:
    if type(values) is np.ndarray and values.dtype is FLOAT:
        return values
    try:
        if np.iscomplexobj(array := plain(values)):
            raise TypeError("they are complex")
        return np.ascontiguousarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} must hold real numbers: {error}.") from None
