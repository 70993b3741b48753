"""From whatever a user's `code` names to a `Circuit`, read once in each process."""

import inspect
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.opening import uses_qiskit
from qreferee.errors import ModelError
from qreferee.models.abilities import Emulator
from qreferee.models.contract import Request
from qreferee.models.own import live
from qreferee.models.own.code import Code
from qreferee.models.training.layers import Dense, Layer

_MOST_KEPT = 64
_ADVICE = (
    "it must be a QNode, made by @qml.qnode(device), a Qiskit circuit, or a function that "
    "returns one"
)


class NotACircuit(ModelError):
    """The object holds no circuit that can be read. It may still be a model of another kind."""

    def __init__(self, message: str, found: Any = None) -> None:
        super().__init__(message)
        self.found = found


@dataclass(frozen=True, eq=False)
class Reading:
    """A circuit, with the classical layers before and after it in a hybrid model."""

    circuit: Circuit
    before: tuple[Layer, ...] = ()
    after: tuple[Layer, ...] = ()
    is_hybrid: bool = False
    is_kernel: bool = False
    _twins: dict[Emulator, Circuit] = field(default_factory=dict)

    @property
    def inputs(self) -> int:
        """How many values its first linear layer takes, or else the circuit itself."""
        dense = (layer.inputs for layer in self.before if isinstance(layer, Dense))
        return next(dense, self.circuit.n_inputs)

    def twin(self, name: Emulator | None) -> Circuit:
        if name and name not in self._twins:
            self._twins[name] = self.circuit.twin(name)
        return self._twins[name] if name else self.circuit


_READINGS: OrderedDict[Any, Reading] = OrderedDict()
# For each piece of code, the offered values that its functions have asked for.
_ASKED: dict[Any, set[str]] = {}


def read_once(model: Code, request: Request, options: dict[str, Any]) -> Reading:
    """The reading of a model's code. `options` go to `Circuit`.

    A width or a task that the code never asks for does not make another reading.
    """
    code, offered = (model.place(request), model.code), model.offered(request)
    asked = _ASKED.setdefault(code, set())

    def key() -> Any:
        values = [offered.get(name) for name in sorted(asked)]
        return code, request.seed, repr([model.model_extra, options, sorted(asked), values])

    if key() not in _READINGS:
        found = model.named(request)
        function = getattr(found, "func", found) if is_from(found, "pennylane") else found
        given = model.model_extra or {}
        if inspect.isroutine(function) or _is_plain_callable(function):
            asked |= set(inspect.signature(function).parameters) & {*offered, "shots"}
            given = model.arguments(function, request)
        stated = live.lookup(model.code).options if model.is_live else {}
        usual = {"variables": model.variables(request), "seed": request.seed}
        _READINGS[key()] = _read(found, given, usual | stated | options)
        if len(_READINGS) > _MOST_KEPT:
            _READINGS.popitem(last=False)
    return _READINGS[key()]


def forget_readings() -> None:
    _READINGS.clear()


def is_from(value: Any, package: str, *names: str) -> bool:
    """Whether its class, or a base, is one of a package's. The package need not be installed."""
    return any(
        base.__module__.partition(".")[0] == package and (not names or base.__name__ in names)
        for base in type(value).__mro__
    )


def _is_plain_callable(value: Any) -> bool:
    return callable(value) and not is_from(value, "pennylane") and not is_from(value, "torch")


def _read(found: Any, given: dict[str, Any], options: dict[str, Any]) -> Reading:
    if getattr(found, "__name__", None) == "evaluate" and inspect.ismethod(found):
        found = found.__self__
    if isinstance(found, Circuit):
        return Reading(found, is_kernel=found.takes_two_rows)
    if is_from(found, "qiskit_machine_learning"):
        return _read_qiskit_model(found, given, options)
    if (
        isinstance(found, str | Path)
        or is_from(found, "pennylane", "QNode", "TorchLayer")
        or is_from(found, "qiskit", "QuantumCircuit")
    ):
        circuit = Circuit(found, arguments=given, **options)
        return Reading(circuit, is_kernel=circuit.takes_two_rows)
    if is_from(found, "torch", "Module"):
        from qreferee.models.own.hybrids import split_module

        before, layer, after, inputs = split_module(found)
        sized = options | {"n_inputs": inputs} if inputs else options
        return Reading(Circuit(layer, arguments=given, **sized), before, after, is_hybrid=True)
    if not _is_plain_callable(found) or (hasattr(found, "fit") and not isinstance(found, type)):
        raise NotACircuit(f"{_ADVICE}, not {type(found).__name__}.", found)
    try:
        inspect.signature(found).bind(**given)
    except TypeError as error:
        if reading := _read_wrapped_kernel(found, given, options):
            return reading
        if not uses_qiskit(found):
            raise NotACircuit(f"{_ADVICE}. Calling it failed: {error}.", found) from None
        try:
            return Reading(Circuit(found, arguments=given, **options))
        except ModelError as refusal:
            raise NotACircuit(str(refusal), found) from refusal.__cause__
    return _read(found(**given), {}, options)


def _read_qiskit_model(found: Any, given: dict[str, Any], options: dict[str, Any]) -> Reading:
    """The circuit within a fidelity kernel or an `EstimatorQNN` of Qiskit Machine Learning."""
    kind = type(found).__name__
    if kind == "EstimatorQNN":
        row = [parameter.name for parameter in found.input_params]
        options = {"inputs": row, "observables": list(found.observables)} | options
        circuit = Circuit(found.circuit, arguments=given, **options)
        circuit.shots = _network_shots(found)
        return Reading(circuit)
    if kind.removeprefix("Trainable") not in ("FidelityQuantumKernel", "FidelityStatevectorKernel"):
        raise NotACircuit(f"{_ADVICE}, not {kind}.", found)
    if getattr(getattr(found, "fidelity", None), "_local", False):
        raise NotACircuit(
            "its fidelity is local, which is not the overlap of two states. Use "
            "`model: kernel_function`.",
            found,
        )
    trained = {}
    if kind.startswith("Trainable"):
        trained = dict(zip(found.training_parameters, found.parameter_values, strict=True))
        if None in trained.values():
            raise ModelError("its training parameters have no values. Assign them in the file.")
    feature_map = found.feature_map.assign_parameters(trained)
    row = [parameter.name for parameter in feature_map.parameters if parameter.name not in given]
    options = {"inputs": row} | options
    circuit = Circuit(feature_map, arguments=given, **options)
    circuit.shots = _kernel_shots(found)
    return Reading(circuit, is_kernel=True)


def _network_shots(network: Any) -> int | None:
    """The shots that Qiskit takes for an `EstimatorQNN`'s precision, unless it is exact."""
    precision = network.default_precision
    if not precision or getattr(network.estimator, "_exact_mode", False):
        return None
    return ceil(1 / precision**2)


def _kernel_shots(kernel: Any) -> int | None:
    """A fidelity kernel's shots. Qiskit has no public way to ask for them."""
    if not hasattr(kernel, "fidelity"):
        return getattr(kernel, "_shots", None)
    sampler = getattr(kernel.fidelity, "_sampler", None)
    if getattr(sampler, "_exact_mode", False):
        return None
    stated = (
        getattr(getattr(kernel.fidelity, "_default_options", None), "shots", None),
        getattr(sampler, "default_shots", None),
        getattr(getattr(sampler, "options", None), "default_shots", None),
    )
    return next((shots for shots in stated if isinstance(shots, int)), None)


def _read_wrapped_kernel(
    function: Any, given: dict[str, Any], options: dict[str, Any]
) -> Reading | None:
    """The QNode of two rows behind a function such as `lambda a, b: qnode(a, b)[0]`.

    It stands for the function only if the two agree on some pairs of rows.
    """
    if not inspect.isfunction(function):
        return None
    around = inspect.getclosurevars(function)
    for value in (*around.nonlocals.values(), *around.globals.values()):
        if not is_from(value, "pennylane", "QNode"):
            continue
        # A QNode that cannot be read, or a function of other arguments, is just no match.
        with suppress(Exception):
            circuit = Circuit(value, **options)
            a, b = np.random.default_rng(0).uniform(-1, 1, (2, 3, circuit.n_inputs))
            theirs = np.reshape([function(x, y, **given) for x in a for y in b], (3, 3))
            if circuit.takes_two_rows and np.allclose(circuit.kernel(a, b), theirs, atol=1e-8):
                return Reading(circuit, is_kernel=True)
    return None
