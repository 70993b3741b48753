"""A circuit of Qiskit Machine Learning, cut down to the qubits that matter and ready to be read."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import Any

from qiskit.circuit import ParameterVector, ParameterVectorElement, QuantumCircuit

from qreferee.errors import ModelError


def without_idle_qubits(circuit: Any, needed: Iterable[int] = ()) -> tuple[Any, list[int]]:
    """The circuit without final measurements, and the qubits of the original that it keeps.

    A transpiled circuit holds every qubit of a device. It loses those that no gate touches and
    that are not `needed`. Any other circuit keeps all its qubits.
    """
    bare = circuit.remove_final_measurements(inplace=False)
    if circuit.layout is None:
        return bare, list(range(circuit.num_qubits))
    steps = [
        (step, [bare.find_bit(qubit).index for qubit in step.qubits])
        for step in bare.data
        if step.name not in ("barrier", "delay")
    ]
    kept = sorted({*needed, *(qubit for _, qubits in steps for qubit in qubits)})
    narrow = QuantumCircuit(len(kept), global_phase=bare.global_phase)
    narrow.add_bits(bare.clbits)
    for step, qubits in steps:
        narrow.append(step.operation, [kept.index(qubit) for qubit in qubits], step.clbits)
    return narrow, kept


def with_roles(
    circuit: Any, inputs: Sequence[Any], weights: Sequence[Any], options: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The circuit and the keywords with which `Circuit` takes inputs and weights in this order."""
    # `Circuit` orders weights by name, which suits the members of one vector as they come.
    places = [
        (weight.vector.name, weight.index)
        for weight in weights
        if isinstance(weight, ParameterVectorElement)
    ]
    in_order = len(places) == len(weights) and places == sorted(places)
    by_name = isinstance(options.get("weights"), Mapping) or options.get("arguments")
    if not (by_name or (in_order and len({name for name, _ in places}) <= 1)):
        ordered = ParameterVector("weights_in_order", len(weights))
        circuit = circuit.assign_parameters(dict(zip(weights, ordered, strict=True)))
    fixed = options.get("arguments") or ()
    row = [parameter.name for parameter in inputs if parameter.name not in fixed]
    return circuit, {"inputs": row} | dict(options)


def noise_on(circuit: Any, kept: Sequence[int], noise: Any) -> Any:
    """A noise model that acts on the `kept` qubits, renumbered, as Aer's does on this circuit."""
    if circuit.layout is not None and "delay" in circuit.count_ops():
        raise ModelError("The noise of a scheduled circuit's delays cannot be simulated here.")

    def renumbered(errors: dict[tuple[int, ...], Any]) -> dict[tuple[int, ...], Any]:
        return {tuple(map(kept.index, at)): errors[at] for at in errors if {*at} <= {*kept}}

    own, local = copy(noise), noise._local_quantum_errors
    own._local_quantum_errors = {name: renumbered(local[name]) for name in local}
    own._local_readout_errors = renumbered(noise._local_readout_errors)
    # Aer runs gates as they come, so they must not be translated into those that have errors.
    own._basis_gates = {*noise.basis_gates, *circuit.count_ops()}
    return own


def with_noise(keywords: dict[str, Any], noise: Any) -> dict[str, Any]:
    if keywords.get("noise") is not None:
        raise ModelError("Its Qiskit backend has noise already, so it takes no other `noise`.")
    return keywords | {"noise": noise}
