"""Recognise what a user has handed over. A library is imported only for its own circuits."""

import inspect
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


def open_source(source: Any, given: Given) -> Source:
    if isinstance(source, partial) and not source.args:
        return open_source(
            source.func, replace(given, arguments={**source.keywords, **given.arguments})
        )
    if type(source).__name__ == "PjitFunction":
        return open_source(source.__wrapped__, given)
    kinds = {kind.__name__ for kind in type(source).__mro__}
    if "QNode" in kinds or is_quantum_layer(source):
        from qreferee.circuits.pennylane_source import QNodeSource

        if given.observables is not None:
            raise ModelError("A QNode says what it measures, so it takes no `observables`.")
        if is_quantum_layer(source):
            check_runs_only_its_qnode(source)
        return QNodeSource(source, given)
    if "QuantumCircuit" in kinds or isinstance(source, str | PathLike):
        try:
            from qreferee.circuits.qiskit_source import QiskitSource
        except ModuleNotFoundError as error:
            raise ModelError(
                f"Reading OpenQASM needs {error.name}. Run: pip install 'qreferee[qiskit]'"
            ) from None
        return QiskitSource(source, given)
    if uses_qiskit(source):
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
        "QuantumCircuit or a function that builds one, or OpenQASM, but this is a "
        f"{type(source).__name__}."
    )


def uses_qiskit(function: Any) -> bool:
    """Whether this is a function that imports Qiskit, or has something of Qiskit's around it."""
    while isinstance(function, partial) and not function.args:
        function = function.func
    if not inspect.isfunction(function):
        return False
    around = [*function.__globals__.values(), *inspect.getclosurevars(function).nonlocals.values()]
    homes = [
        value.__name__ if inspect.ismodule(value) else value.__module__
        for value in around
        if inspect.ismodule(value) or inspect.isclass(value) or inspect.isfunction(value)
    ]
    return any(
        str(name).partition(".")[0] == "qiskit" for name in (*homes, *function.__code__.co_names)
    )
