"""From whatever a user's `code` names to a `Circuit`, read once in each process."""

import inspect
from contextlib import suppress
from typing import Any

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.opening import is_circuit
from qreferee.circuits.torch_layers import has_its_own_forward
from qreferee.errors import ModelError
from qreferee.models.contract import Request
from qreferee.models.users.code import Code, is_from
from qreferee.models.users.origins import InProgram

_MOST_KEPT = 64
# What `referee` may have been handed beside a circuit, for `Circuit` to take.
_CIRCUIT_OPTIONS = (
    "weights", "weight_shapes", "n_inputs", "inputs", "observables", "input_state", "outputs",
    "detectors",
)  # fmt: skip
_ADVICE = (
    "it must be a QNode, made by @qml.qnode(device), a Qiskit or Perceval circuit, or a function "
    "that returns one"
)


class NotACircuit(ModelError):
    """The object is no circuit. It may still be a model of another kind."""


class ReadCircuit:
    """A user's circuit with its twins, kept true to its library on the rows that it meets."""

    def __init__(self, circuit: Circuit, is_kernel: bool = False) -> None:
        self.circuit, self.is_kernel = circuit, is_kernel or circuit.takes_two_rows
        self._twins: dict[str, Circuit] = {}
        self._low, self._high = np.inf, -np.inf

    def twin(self, name: str | None) -> Circuit:
        if name and name not in self._twins:
            self._twins[name] = self.circuit.twin(name)
        return self._twins[name] if name else self.circuit

    def check_on(self, rows: np.ndarray) -> None:
        """Compare it with its library, if these rows reach well beyond those compared so far."""
        low, high = rows.min(), rows.max()
        if self._low <= low and high <= self._high:
            return
        margin = (high - low) / 2
        self._low, self._high = min(self._low, low - margin), max(self._high, high + margin)
        if (checked := self.circuit.checked_on(rows)) is not self.circuit:
            self.circuit, self._twins = checked, {}


def read_once(model: Code, request: Request, options: dict[str, Any]) -> ReadCircuit:
    """The circuit in a model's code. `options` go to `Circuit`.

    A width or a task that the code never asks for does not make another reading. Nor does
    another seed, for a circuit that was handed over with its weights.
    """
    origin, offered = model.origin(request), model.offered(request)
    asked: set[str] = origin.kept.setdefault("asked for", set())
    readings: dict[Any, ReadCircuit] = origin.kept.setdefault("circuits", {})

    def key(seed: int | None = request.seed) -> Any:
        values = [offered.get(name) for name in sorted(asked)]
        noise = options.get("noise")
        named = options | {"noise": noise if isinstance(noise, float) else noise is not None}
        return seed, repr([model.model_extra, named, sorted(asked), values])

    if key(None) in origin.lasting:
        return origin.lasting[key(None)]
    if key() not in readings:
        found = model.named(request)
        function = getattr(found, "func", found) if is_from(found, "pennylane") else found
        given = model.model_extra or {}
        if inspect.isroutine(function) or _is_plain_callable(function):
            asked |= set(inspect.signature(function).parameters) & {*offered, "shots"}
            given = model.arguments(function, request)
        stated = {name: origin.options[name] for name in origin.options.keys() & _CIRCUIT_OPTIONS}
        usual = {"variables": model.variables(request), "seed": request.seed}
        readings[key()] = reading = _read(found, given, usual | stated | options)
        is_made_anew = _is_plain_callable(found) or reading.circuit.weights_drawn or "seed" in asked
        if isinstance(origin, InProgram) and not is_made_anew and not model.model_extra:
            origin.lasting[key(None)] = reading
        if len(readings) > _MOST_KEPT:
            del readings[next(iter(readings))]
    return readings[key()]


def _is_plain_callable(value: Any) -> bool:
    return callable(value) and not is_from(value, "pennylane") and not is_from(value, "torch")


def _read(found: Any, given: dict[str, Any], options: dict[str, Any]) -> ReadCircuit:
    if getattr(found, "__name__", None) == "evaluate" and inspect.ismethod(found):
        found = found.__self__
    if isinstance(found, Circuit):
        return ReadCircuit(found)
    if is_from(found, "qiskit_machine_learning", "NeuralNetwork", "BaseKernel"):
        return _read_qiskit_part(found, options | {"arguments": given})
    if _is_plain_callable(found) and (isinstance(found, type) or not hasattr(found, "fit")):
        return _read_function(found, given, options)
    if is_circuit(found) and not has_its_own_forward(found):
        return ReadCircuit(Circuit(found, arguments=given, **options))
    if is_from(found, "torch", "Module"):
        raise NotACircuit("it is a whole Torch module, so its arm needs `model: torch_module`.")
    raise NotACircuit(f"{_ADVICE}, not {type(found).__name__}.")


def _read_function(function: Any, given: dict[str, Any], options: dict[str, Any]) -> ReadCircuit:
    """A function that makes the circuit, wraps a kernel's QNode, or builds a circuit of a row."""
    try:
        inspect.signature(function).bind(**given)
    except TypeError as error:
        if reading := _read_wrapped_kernel(function, given, options):
            return reading
        if not is_circuit(function):
            raise NotACircuit(f"{_ADVICE}. Calling it failed: {error}.") from None
        try:
            return ReadCircuit(Circuit(function, arguments=given, **options))
        except ModelError as refusal:
            raise NotACircuit(str(refusal)) from refusal.__cause__
    return _read(function(**given), {}, options)


def _read_qiskit_part(found: Any, options: dict[str, Any]) -> ReadCircuit:
    """The circuit within a network or a fidelity kernel of Qiskit Machine Learning."""
    from qreferee.circuits import qiskit_kernels
    from qreferee.circuits.qiskit_networks import read_network

    if is_from(found, "qiskit_machine_learning", "NeuralNetwork"):
        return ReadCircuit(read_network(found, **options))
    qiskit_kernels.execution_of(found)  # refuses a real device, which must not be called either
    if reason := qiskit_kernels.why_no_fidelity(found):
        raise NotACircuit(f"{reason}. Use `model: kernel_function`.")
    return ReadCircuit(qiskit_kernels.read_kernel(found, **options), is_kernel=True)


def _read_wrapped_kernel(
    function: Any, given: dict[str, Any], options: dict[str, Any]
) -> ReadCircuit | None:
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
            a[-1] *= 30  # so that a function which clips or normalises its rows is no match
            theirs = np.reshape([function(x, y, **given) for x in a for y in b], (3, 3))
            if circuit.takes_two_rows and np.allclose(circuit.kernel(a, b), theirs, atol=1e-8):
                return ReadCircuit(circuit)
    return None
