"""The gate list: what a circuit does and what it measures, whichever library it was written in.

Wires are numbered from 0 and start in |0⟩. Wherever wires are listed, the first is the most
significant bit of an index, as in PennyLane. Global phases are kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from qreferee.simulators.gates.expressions import Expressions, Node

MAX_QUBITS = 22
MAX_NOISY_QUBITS = 10
MOST_PROCESS_WIRES = 4

Wires = tuple[int, ...]
Controls = tuple[tuple[int, int], ...]  # each a wire, and the bit that it must hold


@dataclass(frozen=True)
class Rotation:
    """exp(−i·angle·P/2), where P has the letter `paulis[k]` (X, Y or Z) on `wires[k]`."""

    paulis: str
    wires: Wires
    angle: Node
    controls: Controls = ()


@dataclass(frozen=True)
class Phase:
    """A factor exp(i·angle) where the controls hold. With none, it is a global phase."""

    angle: Node
    controls: Controls = ()
    wires: Wires = ()


@dataclass(frozen=True, eq=False)
class Matrix:
    """A fixed unitary. Permutations, diagonals and controls within it are found and used."""

    matrix: np.ndarray
    wires: Wires
    controls: Controls = ()


@dataclass(frozen=True)
class Permutation:
    """A relabelling of wires, such as a SWAP: `wires[k]` takes the state that `sources[k]` had."""

    wires: Wires
    sources: Wires


@dataclass(frozen=True)
class Amplitudes:
    """A state of 2^k amplitudes for k wires that no gate has touched. `imaginary` may be empty.

    Unless it is to be normalised, a state whose norm is not 1 gives NaN.
    """

    real: tuple[Node, ...]
    imaginary: tuple[Node, ...]
    wires: Wires
    normalise: bool = False


@dataclass(frozen=True)
class Flip:
    """An X on one wire if `bit` is 1, and nothing if it is 0. Any other value gives NaN."""

    bit: Node
    wires: Wires


@dataclass(frozen=True)
class Channel:
    """Noise on one wire: "depolarising", "dephasing" or "amplitude_damping"."""

    kind: str
    strength: float
    wires: Wires


@dataclass(frozen=True, eq=False)
class Process:
    """Any noise on a few wires: a matrix that acts on their density matrix, read row by row.

    For Kraus operators it is Σ K ⊗ K*. It must keep the trace. `may_entangle` is false for the
    error of a device's gate.
    """

    superoperator: np.ndarray
    wires: Wires
    may_entangle: bool = False


Noise = Channel | Process
Part = Rotation | Phase | Matrix | Permutation | Amplitudes | Flip | Noise
# The name of a gate that stands for the error of a measurement. Nothing follows it.
READOUT = "readout"


def wires_of(part: Part) -> Wires:
    """The wires that a part touches, controls first."""
    return (*(wire for wire, _ in getattr(part, "controls", ())), *part.wires)


@dataclass(frozen=True)
class Gate:
    """One gate as its author wrote it, made of parts in order of time. Twins act on whole gates."""

    name: str
    parts: tuple[Part, ...]

    @property
    def wires(self) -> Wires:
        return tuple(dict.fromkeys(wire for part in self.parts for wire in wires_of(part)))


@dataclass(frozen=True)
class PauliSum:
    """The expectation of a sum of (coefficient, letters, wires). No letters mean the identity."""

    terms: tuple[tuple[float, str, Wires], ...]


@dataclass(frozen=True, eq=False)
class Hermitian:
    """The expectation of a Hermitian matrix."""

    matrix: np.ndarray
    wires: Wires


@dataclass(frozen=True)
class Probabilities:
    """The 2^k probabilities of k wires."""

    wires: Wires


@dataclass(frozen=True)
class State:
    """The amplitudes of all the wires, in this order: their real parts, then their imaginary."""

    wires: Wires


Output = PauliSum | Hermitian | Probabilities | State


def width_of(output: Output) -> int:
    """How many columns of the features an output fills."""
    if isinstance(output, Probabilities):
        return 2 ** len(output.wires)
    return 2 * 2 ** len(output.wires) if isinstance(output, State) else 1


@dataclass(frozen=True, eq=False)
class Program:
    """A circuit: its gates in order of time, and its outputs in order of columns."""

    n_qubits: int
    n_inputs: int
    n_weights: int
    expressions: Expressions
    gates: tuple[Gate, ...]
    outputs: tuple[Output, ...]

    @property
    def n_outputs(self) -> int:
        return sum(map(width_of, self.outputs))

    @property
    def parts(self) -> list[Part]:
        return [part for gate in self.gates for part in gate.parts]

    @property
    def noisy(self) -> bool:
        return any(isinstance(part, Noise) for part in self.parts)

    def with_noise(self, kind: str, strength: float) -> "Program":
        """The same circuit with a channel after each gate, on each wire that the gate touches."""
        gates = []
        for gate in self.gates:
            wires = () if gate.name == READOUT else gate.wires
            gates += with_errors(gate, [Channel(kind, strength, (wire,)) for wire in wires])
        return replace(self, gates=tuple(gates))


def with_errors(gate: Gate, errors: Sequence[Noise]) -> list[Gate]:
    """A gate with its errors as its last parts, so that a twin without the gate has none of them.

    A state's preparation may be too wide for a density matrix, so its errors stand alone.
    """
    if any(isinstance(part, Amplitudes) for part in gate.parts):
        return [gate, *(Gate("noise", (error,)) for error in errors)]
    return [Gate(gate.name, (*gate.parts, *errors))]


def bloch_outputs(n_qubits: int) -> tuple[Output, ...]:
    """X, Y and Z on the first qubit, then on the second, and so on."""
    return tuple(PauliSum(((1.0, axis, (wire,)),)) for wire in range(n_qubits) for axis in "XYZ")


def nodes_of(part: Part) -> tuple[Node, ...]:
    """The expressions that a part reads."""
    if isinstance(part, Rotation | Phase):
        return (part.angle,)
    if isinstance(part, Amplitudes):
        return part.real + part.imaginary
    return (part.bit,) if isinstance(part, Flip) else ()
