"""The Bloch vectors that a block of gates makes of a product state, by following Pauli strings.

Each wanted string is traced back through the gates, to a sum of strings whose means are products
of Bloch components. Only what feeds the answer is emitted: a CNOT takes four multiplications.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial, reduce
from itertools import product

import numpy as np
from scipy.linalg import block_diag

from qreferee.simulators.channels import CHANNELS
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import Register
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.program import (
    Channel,
    Flip,
    Matrix,
    Part,
    Permutation,
    Phase,
    Rotation,
    Wires,
    wires_of,
)
from qreferee.simulators.gates.qubits import CHECKED_BIT

_MAX_CONTROLS, _MAX_MATRIX_WIRES, _MAX_STRINGS = 4, 3, 256
_PAULIS = {
    "I": np.eye(2),
    "X": np.array([[0, 1], [1, 0]]),
    "Y": np.array([[0, -1j], [1j, 0]]),
    "Z": np.diag([1, -1]),
}

Value = tuple[float, Register]  # a multiple of a register, so that signs and zeros cost nothing
Bloch = dict[str, Value]  # by axis
Term = tuple[float, Register, str]  # a multiple of a register, times the mean of a string
# Some wires, and what a string on them after a gate amounts to before it.
Step = tuple[Wires, Callable[[str], list[Term]]]


def can_follow(part: Part) -> bool:
    if isinstance(part, Matrix):
        return len(wires_of(part)) <= _MAX_MATRIX_WIRES
    if isinstance(part, Rotation | Phase):
        return len(part.controls) <= _MAX_CONTROLS
    return isinstance(part, Permutation | Flip | Channel)


class Follower:
    """Emits the code that follows strings. `angles` holds the expressions' registers."""

    def __init__(self, code: Arithmetic, angles: Mapping[Node, Register]) -> None:
        self._code, self._angles = code, angles

    def after(self, parts: Sequence[Part], before: Mapping[int, Bloch]) -> dict[int, Bloch] | None:
        """The new Bloch vectors of the block's wires, or None if that takes too many strings."""
        wires = list(before)
        wanted = {
            (wire, axis): "".join(axis if each == wire else "I" for each in wires)
            for wire in wires
            for axis in "XYZ"
        }
        needed, sums = list(wanted.values()), []
        for on, earlier in [step for part in parts for step in self._steps(part)][::-1]:
            places = [wires.index(wire) for wire in on]
            sums.append({string: _traced(string, places, earlier) for string in needed})
            needed = list({term[2]: None for terms in sums[-1].values() for term in terms})
            if len(needed) > _MAX_STRINGS:
                return None
        means = {string: self.mean(string, list(before.values())) for string in needed}
        for step in reversed(sums):
            means = {string: self._sum(terms, means) for string, terms in step.items()}
        return {wire: {axis: means[wanted[wire, axis]] for axis in "XYZ"} for wire in wires}

    def mean(self, letters: str, vectors: Sequence[Bloch]) -> Value:
        """The mean of a string in a product state."""
        scale, register = 1.0, self._code.one
        for letter, vector in zip(letters, vectors, strict=True):
            if letter != "I":
                scale *= vector[letter][0]
                if scale:
                    register = self._code.apply("multiply", register, vector[letter][1])
        return scale, register

    def _sum(self, terms: Sequence[Term], means: Mapping[str, Value]) -> Value:
        code = self._code
        products = [(scale * means[s][0], a, means[s][1]) for scale, a, s in terms if means[s][0]]
        if not products:
            return 0.0, code.one
        (lead, a, b), *others = products
        for scale, c, d in others:
            c = code.apply("multiply", c, code.constant(abs(scale / lead)))
            a, b = code.two_products(a, b, 1 if scale * lead > 0 else -1, c, d), code.one
        value = code.apply("multiply", a, b)
        # Scales multiply from gate to gate, and must not drift out of range.
        return (
            (lead, value) if 1e-3 < abs(lead) < 1e3 else (1.0, code.weighted_sum([(value, lead)]))
        )

    def _steps(self, part: Part) -> Iterator[Step]:
        one = self._code.one
        if isinstance(part, Rotation | Phase):
            yield from self._rotations(part)
        elif isinstance(part, Matrix):
            table = transfers_of(part)
            yield wires_of(part), lambda string: [(scale, one, s) for scale, s in table[string]]
        elif isinstance(part, Permutation):
            order = [part.sources.index(wire) for wire in part.wires]
            yield part.wires, lambda string: [(1, one, "".join(string[at] for at in order))]
        elif isinstance(part, Flip):
            formula = "subtract", 1, ("multiply", 2, CHECKED_BIT)
            sign = self._code.formula(formula, a=self._angles[part.bit])
            yield part.wires, lambda letter: [(1, sign if letter in "YZ" else one, letter)]
        elif isinstance(part, Channel):
            across, along, shift = CHANNELS[part.kind](part.strength)
            rows = {"I": {"I": 1.0}, "X": {"X": across}, "Y": {"Y": across}}
            rows["Z"] = {"Z": along, "I": shift}
            yield part.wires, lambda letter: [(c, one, s) for s, c in rows[letter].items() if c]

    def _rotations(self, part: Rotation | Phase) -> Iterator[Step]:
        rotations = list(pauli_rotations(part))
        first = rotations[0][1]
        angle = self._code.weighted_sum([(self._angles[part.angle], first)])
        cosine, sine = (self._code.apply(function, angle) for function in ("cos", "sin"))
        for axis, share in rotations:
            yield wires_of(part), partial(self._turned, axis, cosine, share / first, sine)

    def _turned(
        self, axis: str, cosine: Register, direction: float, sine: Register, string: str
    ) -> list[Term]:
        sign, other = turned(axis, string)
        if not sign:
            return [(1, self._code.one, string)]
        return [(1, cosine, string), (direction * sign, sine, other)]


def pauli_rotations(part: Rotation | Phase) -> Iterator[tuple[str, float]]:
    """The part as rotations about strings on its wires, each by a share of its angle.

    A control is the projector (1 ± Z)/2, and so makes two commuting rotations of one.
    """
    letters, whole = (part.paulis, 1) if isinstance(part, Rotation) else ("", -2)
    for chosen in product("IZ", repeat=len(part.controls)):
        pairs = zip(chosen, part.controls, strict=True)
        sign = (-1) ** sum(value for letter, (_, value) in pairs if letter == "Z")
        yield "".join(chosen) + letters, sign * whole / 2 ** len(part.controls)


def turned(axis: str, string: str) -> tuple[float, str]:
    """Before a rotation, a string was cos·itself + sin·sign·other. If it commutes, sign is 0."""
    factor, other = _pauli_product(axis, string)
    return -factor.imag, other


def transfers_of(part: Matrix) -> dict[str, list[tuple[float, str]]]:
    """What each string on the part's wires was before it, as a sum of strings."""
    matrix = np.asarray(part.matrix, complex)
    return _transfers(matrix.tobytes(), len(matrix), tuple(dict(part.controls).values()))


def _traced(string: str, places: Sequence[int], earlier: Callable[[str], list[Term]]) -> list[Term]:
    def with_local(local: str) -> str:
        letters = list(string)
        for place, letter in zip(places, local, strict=True):
            letters[place] = letter
        return "".join(letters)

    terms = earlier("".join(string[place] for place in places))
    return [(scale, register, with_local(local)) for scale, register, local in terms]


@lru_cache(maxsize=4096)
def _pauli_product(left: str, right: str) -> tuple[complex, str]:
    factor, letters = 1 + 0j, ""
    for a, b in zip(left, right, strict=True):
        letters += "IXYZ"["IXYZ".index(a) ^ "IXYZ".index(b)]
        if a != b and "I" not in (a, b):
            factor *= 1j if a + b in "XYZX" else -1j
    return factor, letters


@lru_cache(maxsize=256)
def _transfers(
    packed: bytes, size: int, controls: tuple[int, ...]
) -> dict[str, list[tuple[float, str]]]:
    """U†PU as a sum of strings, for each string P on the controls and then the wires."""
    matrix = np.frombuffer(packed, complex).reshape(size, size)
    blocks = product((0, 1), repeat=len(controls))
    unitary = block_diag(*(matrix if values == controls else np.eye(size) for values in blocks))
    strings = ["".join(each) for each in product("IXYZ", repeat=len(unitary).bit_length() - 1)]
    paulis = np.array([reduce(np.kron, map(_PAULIS.__getitem__, each)) for each in strings])
    turned = (unitary.conj().T @ paulis @ unitary).reshape(len(paulis), -1)
    shares = (turned @ paulis.reshape(len(paulis), -1).conj().T).real / len(unitary)
    shares = np.where(abs(shares - shares.round()) < 1e-15, shares.round(), shares)
    return {
        string: [(share, other) for share, other in zip(row, strings, strict=True) if share]
        for string, row in zip(strings, shares.tolist(), strict=True)
    }
