"""Read a fidelity kernel of Qiskit Machine Learning as a `Circuit`."""

from typing import Any

import numpy as np
from qiskit.circuit import ClassicalRegister, ParameterVector
from qiskit_machine_learning.kernels import FidelityQuantumKernel, FidelityStatevectorKernel

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_layouts import noise_on, with_noise, with_roles, without_idle_qubits
from qreferee.circuits.qiskit_primitives import Execution, of_sampler
from qreferee.errors import ModelError

_FIDELITIES = ("qiskit_machine_learning.", "qiskit_algorithms.")
_PAIRS_CHECKED = 16
_AS_A_FUNCTION = "Judge it as a function of two rows, with `model: kernel_function`."


def execution_of(kernel: Any) -> Execution:
    """Qiskit has no public way to ask a kernel for its shots or its sampler."""
    if isinstance(kernel, FidelityStatevectorKernel):
        return Execution(kernel._shots)
    fidelity: Any = getattr(kernel, "fidelity", None)
    if hasattr(fidelity, "_sampler"):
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


def read_kernel(kernel: Any, ideal: bool = False, **options: Any) -> Circuit:
    """The feature map, whose `kernel` is the kernel's `evaluate`. `options` go to `Circuit`.

    The training parameters of a trainable kernel are its weights. They keep any values that they
    have been assigned, and are drawn if they have none. It has its backend's noise unless `ideal`.
    """
    execution = execution_of(kernel)
    if reason := why_no_fidelity(kernel):
        raise ModelError(f"The kernel's circuit cannot stand for it: {reason}. {_AS_A_FUNCTION}")
    gates, kept = without_idle_qubits(kernel.feature_map)
    trained = list(getattr(kernel, "training_parameters", ()))
    if (values := assigned_weights(kernel)) is not None and options.get("weights") is None:
        options |= {"weights": values}
    inputs = [parameter for parameter in gates.parameters if parameter not in set(trained)]
    gates, keywords = with_roles(gates, inputs, trained, options)
    if execution.noise is None or ideal:
        circuit = Circuit(gates, **keywords)
    else:
        noise = noise_on(kernel.feature_map, kept, execution.noise)
        circuit = Circuit(gates, **with_noise(keywords, noise))
        _check_under_noise(circuit, kernel, execution, [*inputs, *trained])
    circuit.shots = execution.shots
    return circuit


def _check_under_noise(
    circuit: Circuit, kernel: Any, execution: Execution, parameters: list[Any]
) -> None:
    """Refuse noise under which the overlap of two states is not what Qiskit's test of them gives.

    That test runs a circuit for each pair of rows, which no trial could afford. The two agree for
    depolarising noise, but not for errors of readout or relaxation.
    """
    count, weights = len(parameters), circuit.flat_weights
    pair = ParameterVector("pair", 2 * count)
    halves = (
        kernel.feature_map.assign_parameters(dict(zip(parameters, half, strict=True)))
        for half in (pair[:count], pair[count:])
    )
    whole = kernel.fidelity.create_fidelity_circuit(*halves)
    measured = [whole.find_bit(step.qubits[0]).index for step in whole.get_instructions("measure")]
    gates, kept = without_idle_qubits(whole, measured)
    gates.add_register(register := ClassicalRegister(len(measured)))
    gates.measure([*map(kept.index, measured)], register)
    noise = noise_on(whole, kept, execution.noise)
    test = Circuit(gates, inputs=list(gates.parameters), observables="probs", noise=noise)

    rng = np.random.default_rng(0)
    x = rng.uniform(0.05, 0.95, (_PAIRS_CHECKED, circuit.n_inputs))
    # From equal rows to distant ones.
    y = x + np.linspace(0, 1, len(x))[:, None] ** 2 * (np.roll(x, 1, axis=0) - x)
    held = np.tile(weights, (len(x), 1))
    used = [parameter.index for parameter in gates.parameters]
    theirs = test.features(np.hstack([x, held, y, held])[:, used])[:, 0]
    if np.ptp(theirs) < 1e-9:
        raise ModelError("Under its backend's noise, the kernel is the same for all pairs of rows.")
    gap = np.abs(np.diag(circuit.kernel(x, y)) - theirs).max()
    # A fifth of the largest standard error of an entry.
    if not gap <= 0.1 / np.sqrt(execution.shots or 1):
        raise ModelError(
            f"Under its backend's noise, the kernel differs by up to {gap:.2g} from the overlap of "
            "two noisy states, which is all that qreferee can simulate for a whole trial. Keep "
            "only depolarising errors, or pass the feature map as a circuit, with `noise`."
        )


def assigned_weights(kernel: Any) -> np.ndarray | None:
    """The values of a kernel's training parameters, or None unless all have one."""
    values = list(getattr(kernel, "parameter_values", ()))
    return np.array(values, dtype=float) if values and None not in values else None
