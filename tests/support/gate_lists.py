"""Seeded random gate lists, and a plain simulation of them with whole matrices."""

from functools import reduce

import numpy as np
import pennylane as qml
from numpy.testing import assert_allclose
from scipy.stats import unitary_group

from qreferee.simulators.gates.expressions import Expressions
from qreferee.simulators.gates.program import (
    Amplitudes,
    Channel,
    Flip,
    Gate,
    Hermitian,
    Matrix,
    PauliSum,
    Permutation,
    Phase,
    Probabilities,
    Program,
    Rotation,
    State,
    bloch_outputs,
    wires_of,
)

N_INPUTS, N_WEIGHTS = 3, 5
FIXED = [qml.X, qml.Y, qml.Z, qml.H, qml.S, qml.T, qml.SX, qml.CNOT, qml.CNOT, qml.CNOT, qml.CZ]
FIXED += [qml.CY, qml.CH, qml.SWAP, qml.ISWAP, qml.Toffoli, qml.CCZ, qml.CSWAP]
PENNYLANE_CHANNELS = {
    "depolarising": qml.DepolarizingChannel,
    "dephasing": qml.PhaseFlip,
    "amplitude_damping": qml.AmplitudeDamping,
}


def program_of(n_qubits, graph, parts, outputs=None, n_inputs=N_INPUTS, n_weights=N_WEIGHTS):
    gates = tuple(Gate(type(part).__name__, (part,)) for part in parts)
    outputs = bloch_outputs(n_qubits) if outputs is None else tuple(outputs)
    return Program(n_qubits, n_inputs, n_weights, graph, gates, outputs)


def random_rows(seed, rows=5):
    rng = np.random.default_rng([seed, 1])
    return rng.normal(size=(rows, N_INPUTS)), rng.normal(size=N_WEIGHTS)


def random_program(seed, n_qubits, n_gates=30, with_state=False, widest=6):
    rng, graph = np.random.default_rng(seed), Expressions()

    def wires(most):
        count = rng.integers(1, min(most, n_qubits, widest) + 1)
        return tuple(rng.permutation(n_qubits)[:count].tolist())

    def letters(count):
        return "".join(rng.choice(list("XYZ" if rng.random() < 0.6 else "Z"), count))

    def angle():
        x, w = graph.input(rng.integers(N_INPUTS)), graph.weight(rng.integers(N_WEIGHTS))
        mixed = [graph.apply("multiply", x, w), graph.apply("add", graph.apply("sin", x), w)]
        return int(rng.choice([x, w, w, graph.constant(rng.normal()), *mixed]))

    def controlled(least):
        chosen = wires(rng.choice([1, 2, 3, 6]))
        cut = rng.integers(least, len(chosen) + 1)
        return chosen[:cut], tuple((wire, int(rng.integers(2))) for wire in chosen[cut:])

    def part():
        kind = rng.random()
        if kind < 0.5:
            targets, controls = controlled(1) if kind < 0.25 else (wires(1), ())
            return Rotation(letters(len(targets)), targets, angle(), controls)
        if kind < 0.58:
            return Phase(angle(), controlled(0)[1])
        if kind < 0.65:
            targets, controls = controlled(1)
            matrix = unitary_group.rvs(2 ** len(targets[:3]), random_state=rng)
            return Matrix(matrix, targets[:3], controls)
        if kind < 0.69:
            moved = wires(4)
            return Permutation(moved, tuple(rng.permutation(moved).tolist()))
        if kind < 0.72:
            return Flip(graph.apply("less", graph.input(0), graph.constant(0)), wires(1))
        gate = rng.choice([gate for gate in FIXED if gate.num_wires <= n_qubits])
        chosen = rng.permutation(n_qubits)[: gate.num_wires]
        return Matrix(gate.compute_matrix(), tuple(chosen.tolist()))

    parts = [part() for _ in range(n_gates)]
    if rng.random() < 0.4:
        on = wires(4)
        real, imaginary = (tuple(angle() for _ in range(2 ** len(on))) for _ in range(2))
        parts.insert(0, Amplitudes(real, imaginary if rng.random() < 0.5 else (), on, True))
    strings = [wires(4) for _ in range(4)]
    terms = [(rng.normal(), letters(len(on)), on) for on in strings] + [(0.3, "", ())]
    on = wires(2)
    matrix = unitary_group.rvs(2 ** len(on), random_state=rng)
    outputs = [
        *bloch_outputs(n_qubits)[:: rng.integers(1, 4)],
        PauliSum(tuple(terms)),
        Probabilities(wires(6)),
        Hermitian(matrix + matrix.conj().T, on),
        Hermitian(np.diag([0.5, -2.0]), wires(1)),
    ]
    if with_state:
        outputs.insert(1, State(tuple(rng.permutation(n_qubits).tolist())))
    return program_of(n_qubits, graph, parts, outputs)


def values_of(graph, row, weights):
    values = []
    for operation, arguments, value in graph.terms:
        if operation in ("input", "weight"):
            value = (row if operation == "input" else weights)[int(value)]
        elif arguments:
            value = getattr(np, operation)(*(values[each] for each in arguments))
        values.append(float(value))
    return values


def pauli_matrix(letters):
    return reduce(np.kron, [getattr(qml, letter).compute_matrix() for letter in letters], np.eye(1))


def operators_of(part, values):
    """A part's Kraus operators on `wires_of(part)`. A unitary part has one."""
    size = 2 ** len(part.wires)
    if isinstance(part, Channel):
        return PENNYLANE_CHANNELS[part.kind].compute_kraus_matrices(float(part.strength))
    if isinstance(part, Rotation):
        half = values[part.angle] / 2
        matrix = np.cos(half) * np.eye(size) - 1j * np.sin(half) * pauli_matrix(part.paulis)
    elif isinstance(part, Phase):
        matrix = np.exp(1j * values[part.angle]) * np.eye(1)
    elif isinstance(part, Flip):
        matrix = pauli_matrix("X") if values[part.bit] else np.eye(2)
    elif isinstance(part, Permutation):
        order = [part.wires.index(source) for source in part.sources]
        matrix = np.eye(size).reshape(*[2] * len(order), size).transpose(*order, -1)
    elif isinstance(part, Amplitudes):
        state = np.array([values[node] for node in part.real], complex)
        state += 1j * np.array([values[node] for node in part.imaginary] or 0)
        matrix = np.outer(state / np.linalg.norm(state), np.eye(size)[0])
    else:
        matrix = part.matrix
    whole = np.eye(2 ** len(wires_of(part)), dtype=complex)
    at = size * int("0" + "".join(str(value) for _, value in getattr(part, "controls", ())), 2)
    whole[at : at + size, at : at + size] = np.reshape(matrix, (size, size))
    return [whole]


def applied(matrix, tensor, axes):
    front = np.moveaxis(tensor, axes, range(len(axes)))
    changed = (matrix @ front.reshape(len(matrix), -1)).reshape(front.shape)
    return np.moveaxis(changed, range(len(axes)), axes)


def conjugated(operators, density, axes):
    columns = [axis + density.ndim // 2 for axis in axes]
    return sum(applied(k.conj(), applied(k, density, axes), columns) for k in operators)


def final_state(program, row, weights):
    """A tensor with an axis for each wire, or two if the program is noisy."""
    values = values_of(program.expressions, row, weights)
    state = np.zeros([2] * program.n_qubits * (1 + program.noisy), complex)
    state.flat[0] = 1
    for part in program.parts:
        operators, axes = operators_of(part, values), list(wires_of(part))
        mixed = state.ndim > program.n_qubits
        state = conjugated(operators, state, axes) if mixed else applied(*operators, state, axes)
    return state


def reduced(state, n_qubits, wires):
    """The density matrix of some wires."""
    kept = [*wires, *(wire + n_qubits for wire in wires)]
    rows = list(range(n_qubits))
    columns = [wire + n_qubits * (wire in wires) for wire in rows]
    operands = (
        (state, rows + columns) if state.ndim > n_qubits else (state, rows, state.conj(), columns)
    )
    return np.einsum(*operands, kept).reshape(2 ** len(wires), -1)


def outputs_of(program, state):
    def mean(matrix, wires):
        return np.trace(matrix @ reduced(state, program.n_qubits, wires)).real

    columns = []
    for output in program.outputs:
        if isinstance(output, PauliSum):
            columns.append(sum(c * mean(pauli_matrix(p), on) for c, p, on in output.terms))
        elif isinstance(output, Hermitian):
            columns.append(mean(output.matrix, output.wires))
        elif isinstance(output, Probabilities):
            columns.append(reduced(state, program.n_qubits, output.wires).diagonal().real)
        else:
            amplitudes = state.transpose(output.wires).ravel()
            columns += [amplitudes.real, amplitudes.imag]
    return np.hstack(columns)


def features_of(program, x, weights):
    return np.array([outputs_of(program, final_state(program, row, weights)) for row in x])


def check_gradients(simulator, x, weights):
    """Against fourth-order differences of the features, which other tests check."""
    cotangent = np.random.default_rng(0).normal(size=(len(x), simulator.n_outputs))

    def slopes(moved, step=2e-4):
        at = [(simulator.features(*moved(k * step)) * cotangent).sum(1) for k in (-2, -1, 1, 2)]
        return np.dot([1, -8, 8, -1], at) / (12 * step)

    by_weight = [slopes(lambda h, e=e: (x, weights + h * e)).sum() for e in np.eye(len(weights))]
    by_input = [slopes(lambda h, e=e: (x + h * e, weights)) for e in np.eye(x.shape[1])]
    both = simulator.gradients(x, weights, cotangent)
    assert_allclose(both[0], by_weight, rtol=1e-8, atol=1e-8)
    assert_allclose(both[1], np.transpose(by_input), rtol=1e-8, atol=1e-8)
    assert_allclose(simulator.gradient(x, weights, cotangent), both[0], rtol=0, atol=1e-11)
