"""Read a fidelity kernel of Qiskit Machine Learning as a `Circuit`."""

from typing import Any

import numpy as np
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_layouts import refuse_noise, with_roles, without_idle_qubits
from qreferee.circuits.qiskit_primitives import Execution, of_sampler
from qreferee.errors import ModelError

_FIDELITIES = ("qiskit_machine_learning.", "qiskit_algorithms.")
_AS_A_FUNCTION = "Judge it as a function of two rows, with `model: kernel_function`."


def execution_of(kernel: Any) -> Execution:
    """Qiskit has no public way to ask a kernel for its shots or its sampler."""
    if isinstance(kernel, FidelityStatevectorKernel):
        return Execution(kernel._shots)
    if hasattr(fidelity := getattr(kernel, "fidelity", None), "_sampler"):
        asked = getattr(getattr(fidelity, "_default_options", fidelity), "shots", None)
        return of_sampler(fidelity._sampler, asked)
    return Execution()


def why_no_fidelity(kernel: Any) -> str | None:
    """Why a kernel may be something other than the overlap of its feature map's states, or None."""
    name = type(kernel).__name__
    if not isinstance(kernel, FidelityQuantumKernel | FidelityStatevectorKernel):
        return f"a {name} is not one of Qiskit's fidelity kernels"
    if changed := _overridden(kernel):
        return f"{name} has a `{changed}` of its own"
    if isinstance(kernel, FidelityQuantumKernel):
        kind = type(kernel.fidelity)
        if kind.__name__ != "ComputeUncompute" or not kind.__module__.startswith(_FIDELITIES):
            return f"its fidelity is a {kind.__name__}, and not Qiskit's ComputeUncompute"
        if kernel.fidelity._local:
            return "its fidelity is local, which is not the overlap of two states"
    return None


def _overridden(value: Any) -> str | None:
    """A method of Qiskit's that a subclass from elsewhere replaces."""
    kinds = type(value).__mro__
    theirs = [kind for kind in kinds if kind.__module__.startswith("qiskit_machine_learning")]
    for kind in kinds[: kinds.index(theirs[0])]:
        for name, member in vars(kind).items():
            if callable(member) and not name.startswith("__") and hasattr(theirs[0], name):
                return name
    return None


def read_kernel(kernel: Any, **options: Any) -> Circuit:
    """The feature map, whose `kernel` is the kernel's `evaluate`. `options` go to `Circuit`.

    The training parameters of a trainable kernel are its weights. They keep any values that they
    have been assigned, and are drawn if they have none.
    """
    execution = execution_of(kernel)
    refuse_noise(execution)
    if reason := why_no_fidelity(kernel):
        raise ModelError(f"The kernel's circuit cannot stand for it: {reason}. {_AS_A_FUNCTION}")
    gates, _ = without_idle_qubits(kernel.feature_map)
    trained = list(getattr(kernel, "training_parameters", ()))
    if (values := assigned_weights(kernel)) is not None and options.get("weights") is None:
        options |= {"weights": values}
    inputs = [parameter for parameter in gates.parameters if parameter not in set(trained)]
    gates, keywords = with_roles(gates, inputs, trained, options)
    circuit = Circuit(gates, **keywords)
    circuit.shots = execution.shots
    return circuit


def assigned_weights(kernel: Any) -> np.ndarray | None:
    """The values of a kernel's training parameters, or None unless all have one."""
    values = list(getattr(kernel, "parameter_values", ()))
    return np.array(values, dtype=float) if values and None not in values else None
