"""Recognise what a user has handed over. A library is imported only for its own circuits."""

import inspect
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from qreferee.circuits.arguments import Given
from qreferee.circuits.source import Source
from qreferee.circuits.torch_layers import (
    check_runs_only_its_qnode,
    is_quantum_layer,
    quantum_layers,
)
from qreferee.errors import ModelError

_BUILDERS = ("qiskit", "perceval")
_PERCEVAL_KINDS = {"perceval.ACircuit", "perceval.Experiment", "perceval.AProcessor"}
# `QuantumLayer.simple` makes a SimpleSequential.
_MERLIN_KINDS = {"merlin.QuantumLayer", "merlin.SimpleSequential", "merlin.FidelityKernel"}
_CIRCUIT_KINDS = {"pennylane.QNode", "qiskit.QuantumCircuit", *_PERCEVAL_KINDS, *_MERLIN_KINDS}


def open_source(source: Any, given: Given) -> Source:
    if isinstance(source, partial) and not source.args:
        return open_source(
            source.func, replace(given, arguments={**source.keywords, **given.arguments})
        )
    if type(source).__name__ == "PjitFunction":
        return open_source(source.__wrapped__, given)
    if photonic := _open_photonic(source, given):
        return photonic
    for name in ("input_state", "outputs", "detectors"):
        if getattr(given, name) is not None:
            raise ModelError(f"`{name}` is for photonic circuits, and this is not one.")
    kinds = _kinds(source)
    if "pennylane.QNode" in kinds or is_quantum_layer(source):
        from qreferee.circuits.pennylane_source import QNodeSource

        if given.observables is not None:
            raise ModelError("A QNode says what it measures, so it takes no `observables`.")
        if is_quantum_layer(source):
            check_runs_only_its_qnode(source)
        return QNodeSource(source, given)
    if "qiskit.QuantumCircuit" in kinds or isinstance(source, str | PathLike):
        try:
            from qreferee.circuits.qiskit_source import QiskitSource
        except ModuleNotFoundError as error:
            raise ModelError(
                f"Reading OpenQASM needs {error.name}. Run: pip install 'qreferee[qiskit]'"
            ) from None
        return QiskitSource(source, given)
    if _library_of(source) == "qiskit":
        from qreferee.circuits.qiskit_functions import QiskitFunction

        return QiskitFunction(source, given)
    if layers := quantum_layers(source):
        raise ModelError(
            "This Torch module holds more than a circuit. Pass its TorchLayer, which is "
            f"`module.get_submodule({next(iter(layers))!r})`, or judge the whole module as a model."
        )
    for part in ("feature_map", "circuit"):
        if type(source).__module__.startswith("qiskit_machine_learning") and hasattr(source, part):
            raise ModelError(f"Pass the `{part}` of this {type(source).__name__}.")
    raise ModelError(
        "A circuit must be a PennyLane QNode (made by @qml.qnode(device)) or TorchLayer, a Qiskit "
        "or Perceval circuit or a function that builds one, OpenQASM, or MerLin's QuantumLayer or "
        f"FidelityKernel, but this is a {type(source).__name__}."
    )


def is_circuit(value: Any) -> bool:
    """Whether `Circuit` would try to read this, whatever its library. Nothing is imported."""
    value = _unwrapped(value)
    return (
        isinstance(value, str | PathLike)
        or is_quantum_layer(value)
        or not _kinds(value).isdisjoint(_CIRCUIT_KINDS)
        or _library_of(value) is not None
    )


def _unwrapped(value: Any) -> Any:
    while isinstance(value, partial) and not value.args:
        value = value.func
    return _unwrapped(value.__wrapped__) if type(value).__name__ == "PjitFunction" else value


def _kinds(value: Any) -> set[str]:
    """Its class and those above it, each as `library.Name`."""
    return {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(value).__mro__}


def _library_of(function: Any) -> str | None:
    """Qiskit or Perceval: that which a function uses, or else the one that is around it."""
    if not inspect.isfunction(function):
        return None
    found = inspect.getclosurevars(function)
    used = _homes([*found.nonlocals.values(), *found.globals.values()])
    used |= {name.partition(".")[0] for name in function.__code__.co_names}
    around = _homes(value for value in function.__globals__.values() if _is_code(value))
    return next((name for names in (used, around) for name in _BUILDERS if name in names), None)


def _is_code(value: Any) -> bool:
    return inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)


def _homes(values: Iterable[Any]) -> set[str]:
    """The libraries that these modules, classes, functions and objects come from."""
    owners = (value if _is_code(value) else type(value) for value in values)
    names = (each.__name__ if inspect.ismodule(each) else each.__module__ for each in owners)
    return {str(name).partition(".")[0] for name in names}


def _open_photonic(source: Any, given: Given) -> Source | None:
    kinds = _kinds(source)
    if kinds & _MERLIN_KINDS:
        from qreferee.circuits.photonic.merlin_kernels import MerlinKernel
        from qreferee.circuits.photonic.merlin_layers import MerlinLayer

        return (MerlinKernel if "merlin.FidelityKernel" in kinds else MerlinLayer)(source, given)
    is_fed = given.input_state is not None and inspect.isroutine(source)
    if kinds & _PERCEVAL_KINDS or is_fed or _library_of(source) == "perceval":
        from qreferee.circuits.photonic.perceval_functions import PercevalFunction
        from qreferee.circuits.photonic.perceval_parameters import PercevalCircuit

        return (PercevalCircuit if kinds & _PERCEVAL_KINDS else PercevalFunction)(source, given)
    return None
