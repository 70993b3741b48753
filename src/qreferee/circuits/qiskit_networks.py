"""Read an EstimatorQNN or a SamplerQNN of Qiskit Machine Learning as a `Circuit`."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any

import numpy as np
from qiskit.circuit import ClassicalRegister
from qiskit.quantum_info import SparsePauliOp
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from qiskit_machine_learning.primitives import QMLEstimator, QMLSampler
from scipy.sparse import csr_array

from qreferee.circuits.circuit import Circuit
from qreferee.circuits.qiskit_layouts import noise_on, with_noise, with_roles, without_idle_qubits
from qreferee.circuits.qiskit_primitives import Execution, of_estimator, of_sampler
from qreferee.circuits.source import describe
from qreferee.errors import ModelError
from qreferee.simulators.gates.program import MAX_QUBITS

# Past this, Qiskit takes more than a second to give one row's outputs.
_MOST_QUBITS_CHECKED = 12


class Interpreted(Circuit):
    """A circuit whose outputs are sums of the probabilities of its outcomes.

    Outcome k counts toward output `columns[k]`.
    """

    def __init__(self, source: Any, columns: np.ndarray, n_outputs: int, **options: Any) -> None:
        super().__init__(source, observables="probs", **options)
        count = len(columns)
        self._columns, self.n_outputs = columns, n_outputs
        self._sums = csr_array((np.ones(count), (columns, np.arange(count))), (n_outputs, count))

    def features(self, X: Any, weights: Any = None, **options: Any) -> np.ndarray:
        return self._summed(super().features(X, weights, **options))

    def flat_features(self, X: np.ndarray, flat: np.ndarray) -> np.ndarray:
        return self._summed(super().flat_features(X, flat))

    def flat_gradient(
        self, X: np.ndarray, cotangent: np.ndarray, flat: np.ndarray, inputs: bool = False
    ) -> tuple[np.ndarray, Any]:
        return super().flat_gradient(X, cotangent[:, self._columns], flat, inputs)

    def _summed(self, probabilities: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self._sums @ probabilities.T).T)


def execution_of(network: Any) -> Execution:
    if isinstance(network, EstimatorQNN):
        return of_estimator(network.estimator, network.default_precision)
    if isinstance(network, SamplerQNN):
        return of_sampler(network.sampler)
    raise ModelError(
        f"A {type(network).__name__} is neither an EstimatorQNN nor a SamplerQNN, so its circuit "
        "cannot be found."
    )


def read_network(network: Any, ideal: bool = False, **options: Any) -> Circuit:
    """The network as a function of its `input_params` and `weight_params`, each in their order.

    The outputs are those of `network.forward`, dense and flattened for each row, under the noise
    of its backend unless `ideal` is set. `options` go to `Circuit`.
    """
    execution = execution_of(network)
    read = _read_estimator if isinstance(network, EstimatorQNN) else _read_sampler
    circuit = read(network, None, options)
    changing = ("observables", "arguments", "inputs", "bond", "noise")
    if network.circuit.num_qubits <= _MOST_QUBITS_CHECKED and not any(map(options.get, changing)):
        _check_against_forward(circuit, network)
    if execution.noise is not None and not ideal:
        circuit = read(network, execution.noise, options)
    circuit.shots = execution.shots
    return circuit


def _prepared(
    network: Any, needed: Iterable[int], noise: Any, options: dict[str, Any]
) -> tuple[Any, list[int], dict[str, Any]]:
    """The network's gates, the qubits that they keep, and the keywords for `Circuit`."""
    gates, kept = without_idle_qubits(network.circuit, needed)
    gates, keywords = with_roles(gates, network.input_params, network.weight_params, options)
    if noise is not None:
        keywords = with_noise(keywords, noise_on(network.circuit, kept, noise))
    return gates, kept, keywords


def _read_estimator(network: Any, noise: Any, options: dict[str, Any]) -> Circuit:
    terms = [SparsePauliOp(observable).to_sparse_list() for observable in network.observables]
    observed = {qubit for each in terms for _, qubits, _ in each for qubit in qubits}
    gates, kept, keywords = _prepared(network, observed, noise, options)
    observables = keywords.pop("observables", None) or [
        SparsePauliOp.from_sparse_list(
            [(word, [*map(kept.index, qubits)], factor) for word, qubits, factor in each], len(kept)
        )
        for each in terms
    ]
    return Circuit(gates, observables=observables, **keywords)


def _read_sampler(network: Any, noise: Any, options: dict[str, Any]) -> Circuit:
    measured, columns = interpretation(network)
    gates, kept, keywords = _prepared(network, measured, noise, options)
    if keywords.pop("observables", None) is not None:
        raise ModelError("A SamplerQNN says what it measures, so it takes no `observables`.")
    gates.add_register(register := ClassicalRegister(len(measured)))
    gates.measure([*map(kept.index, measured)], register)
    n_outputs = int(np.prod(network.output_shape))
    if np.array_equal(columns, np.arange(n_outputs)):
        return Circuit(gates, observables="probs", **keywords)
    return Interpreted(gates, columns, n_outputs, **keywords)


def interpretation(network: Any) -> tuple[list[int], np.ndarray]:
    """The qubits that a SamplerQNN reads, and the output toward which each outcome counts."""
    sources = _qubit_of_each_bit(network)
    measured = list(dict.fromkeys(sources.values()))
    if not measured:
        raise ModelError(
            "Qiskit reads none of this SamplerQNN's measurements, so its output is constant. "
            "If the circuit is transpiled, transpile it without its measurements."
        )
    if len(measured) > MAX_QUBITS:
        raise ModelError(
            f"The SamplerQNN measures {len(measured)} qubits, and the limit is {MAX_QUBITS}. "
            "Measure fewer, or use an EstimatorQNN."
        )
    outcomes = np.arange(2 ** len(measured))
    keys = sum((outcomes >> measured.index(qubit) & 1) << bit for bit, qubit in sources.items())
    return measured, _columns(network.interpret, np.asarray(keys), tuple(network.output_shape))


def _qubit_of_each_bit(network: Any) -> dict[int, int]:
    """For each bit of the number that `interpret` is given, the qubit whose measurement sets it."""
    circuit = network.circuit
    if circuit.clbits:
        bits = next((list(r) for r in circuit.cregs if r.name == "meas"), circuit.clbits)
        recorded = {
            bits.index(step.clbits[0]): circuit.find_bit(step.qubits[0]).index
            for step in circuit.data
            if step.name == "measure" and step.clbits[0] in bits
        }
    else:
        recorded = {qubit: qubit for qubit in range(circuit.num_qubits)}
    if circuit.layout is None:
        return dict(sorted(recorded.items()))
    places = circuit.layout.final_index_layout(filter_ancillas=True)
    return {bit: recorded[place] for bit, place in enumerate(places) if place in recorded}


def _columns(
    interpret: Callable[[int], Any], keys: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """The flat position of the output toward which each key counts."""
    try:
        answers = np.array([interpret(key) for key in keys.tolist()], dtype=int)
        return np.arange(np.prod(shape)).reshape(shape)[*answers.reshape(len(keys), -1).T]
    except Exception as error:
        raise ModelError(
            "The SamplerQNN's `interpret` must send each outcome to a place in its "
            f"`output_shape`, which is {shape}: {describe(error)}."
        ) from error


def _check_against_forward(circuit: Circuit, network: Any) -> None:
    """Refuse a network whose `forward` does more than was read, as that of a subclass may."""
    exact = copy(network)
    exact.sampler, exact.estimator = QMLSampler(), QMLEstimator()
    rng = np.random.default_rng(0)
    row, weights = rng.uniform(0.05, 0.95, circuit.n_inputs), rng.uniform(0, 1, circuit.n_weights)
    ours = circuit.flat_features(row[None], weights).ravel()
    if not np.isfinite(ours).all():
        return
    try:
        theirs = exact.forward(row, weights)
    except Exception as error:
        raise ModelError(f"The network does not run in Qiskit: {describe(error)}.") from error
    theirs = np.ravel(theirs.todense() if network.sparse else theirs)
    if theirs.shape != ours.shape or not np.allclose(ours, theirs, atol=1e-6):
        raise ModelError(
            f"The `forward` of this {type(network).__name__} gives other values than its circuit "
            "does, so the circuit cannot stand for it."
        )
