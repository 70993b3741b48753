"""Fusing gates into few passes over the state.

In order of time, a fuser holds: the steps that are settled; then one open block, of rotations
about strings of Z followed by a move of the amplitudes; then each bit's waiting spins. The spins
that come before any other gate on their bit go into the product with which the state begins.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import takewhile
from math import pi

import numpy as np

from qreferee.simulators.channels import Damping
from qreferee.simulators.gates.affine import Affine, bits_of, mask_of
from qreferee.simulators.gates.arithmetic import Arithmetic, Spin
from qreferee.simulators.gates.assembler import Register
from qreferee.simulators.gates.machine.opcodes import ABOUT_X, ABOUT_Y, ABOUT_Z
from qreferee.simulators.gates.matrices import MAX_EXAMINED_BITS, Monomial, Spins, structure_of
from qreferee.simulators.gates.products import Factor
from qreferee.simulators.gates.program import Controls
from qreferee.simulators.gates.state_code import StateCode
from qreferee.simulators.gates.sweeps import Turn

_MAX_EXPANDED_CONTROLS = 3  # k controls make 2^k strings of Z
_MAX_DIRECT_LETTERS = 4  # a Pauli string of k letters makes 2^(k − 1) turns
_CNOT = Affine((0b11, 0b10))
_ONTO_Z = {"X": (ABOUT_Y, -pi / 2), "Y": (ABOUT_X, pi / 2)}


class Fuser:
    """Takes gates on the bits of a state. An angle is a register and a scale for it."""

    def __init__(self, code: Arithmetic, n_bits: int, keep_phase: bool) -> None:
        self.code, self.state = code, StateCode(code, n_bits)
        self._keep_phase = keep_phase
        self._unmoved = Affine.identity(n_bits)
        self._factors: dict[tuple[int, ...], Factor] = {}
        self._started = 0  # the bits whose first state is known
        self._steps: list[list[Turn] | Callable[[], None]] = []
        self._strings: dict[int, dict[Register, float]] = {}
        self._move, self._in_block = self._unmoved, 0
        self._waiting: list[list[Spin]] = [[] for _ in range(n_bits)]
        self._global_phase: dict[Register, float] = defaultdict(float)

    def prepare(self, bits: tuple[int, ...], amplitudes: Register) -> None:
        """Begin these bits in a state of its own, whose bit j is `bits[j]`."""
        if self._started & mask_of(bits) or any(self._waiting[bit] for bit in bits):
            raise ValueError("A state can be prepared only on wires that no gate has touched.")
        self._factors[bits] = Factor(amplitudes, 2 ** len(bits))
        self._started |= mask_of(bits)

    def rotate(
        self, paulis: str, bits: Sequence[int], angle: Register, scale: float, controls: Controls
    ) -> None:
        if not bits:
            self.phase(angle, -scale / 2, controls)
        elif len(bits) == 1 and not controls:
            self._waiting[bits[0]].append(Spin("XYZ".index(paulis), angle, scale))
        elif set(paulis) == {"Z"} and len(controls) <= _MAX_EXPANDED_CONTROLS:
            self._rotate_about_z(mask_of(bits), angle, scale, controls)
        elif len(bits) == 1 or (set(paulis) != {"Z"} and len(bits) <= _MAX_DIRECT_LETTERS):
            self._make_way([*bits, *dict(controls)])
            self._turn_about(paulis, bits, angle, scale, controls)
        elif set(paulis) == {"Z"}:
            for bit in bits[1:]:
                self.move(_CNOT, (bit, bits[0]))
            self.rotate("Z", bits[:1], angle, scale, controls)
            for bit in bits[1:]:
                self.move(_CNOT, (bit, bits[0]))
        else:
            self._turn_onto_z(paulis, bits, 1)
            self.rotate("Z" * len(bits), bits, angle, scale, controls)
            self._turn_onto_z(paulis, bits, -1)

    def phase(self, angle: Register, scale: float, controls: Controls) -> None:
        """Multiply by exp(i·angle) where the controls hold."""
        while controls:
            (bit, value), controls = controls[0], controls[1:]
            self.rotate("Z", [bit], angle, scale if value else -scale, controls)
            scale /= 2
        self._global_phase[angle] += scale

    def multiply(
        self, matrix: np.ndarray, bits: Sequence[int], controls: Controls, sign: int = 1
    ) -> None:
        """Apply a complex matrix whose bit j is `bits[j]`, or its conjugate if `sign` is −1.

        The conjugate takes the same form, so that the global phases of the two cancel.
        """
        every_bit, one = [*bits, *dict(controls)], self.code.one
        small = len(every_bit) <= MAX_EXAMINED_BITS
        form = structure_of(matrix, tuple(dict(controls).values())) if small else None
        if isinstance(form, Spins):
            self._waiting[every_bit[0]] += [
                Spin(axis, one, angle if axis == ABOUT_Y else sign * angle)
                for axis, angle in form.turns
            ]
            self._global_phase[one] += sign * form.phase
        elif isinstance(form, Monomial):
            self._join_block(every_bit, diagonal=bool(form.rotations))
            for mask, angle in form.rotations:
                self._add_string(Affine.placing(every_bit).linear(mask), one, sign * angle)
            if form.move != Affine.identity(len(every_bit)):
                self._move = self._move.then(form.move, every_bit)
        else:
            self._make_way(every_bit)
            matrix = matrix if sign == 1 else matrix.conj()
            self._steps.append(partial(self.state.multiply, matrix, bits, *_fixing(controls)))

    def move(self, local: Affine, bits: Sequence[int]) -> None:
        self._join_block(bits, diagonal=False)
        self._move = self._move.then(local, bits)

    def damp(self, damping: Damping, bit: int) -> None:
        self._make_way([bit, bit + 1])
        self._steps.append(partial(self.state.damp, damping, bit))

    def transform(self, matrix: np.ndarray, bits: Sequence[int]) -> None:
        """Apply a matrix that need not be unitary, whose bit j is `bits[j]`."""
        self._make_way(bits)
        self._steps.append(partial(self.state.transform, matrix, bits))

    def settle(self) -> StateCode:
        """Emit all that is held, so that the state can be read."""
        self._close_block()
        self._make_way(range(self.state.n_bits))
        if self._factors:
            self._emit_start()
        for step in self._steps:
            self.state.turn(step) if isinstance(step, list) else step()
        if self._keep_phase and self._global_phase:
            angles = {angle: -2 * scale for angle, scale in self._global_phase.items()}
            self.state.phase({0: self.code.matrix([self._about_z(angles)])})
        self._steps.clear()
        self._global_phase.clear()
        return self.state

    def _emit_start(self) -> None:
        groups = sorted(self._factors)
        self.state.start([self._factors.pop(bits) for bits in groups])
        if (move := Affine.placing([bit for bits in groups for bit in bits])) != self._unmoved:
            self.state.move(move)

    def _turn_onto_z(self, paulis: str, bits: Sequence[int], direction: int) -> None:
        for letter, bit in zip(paulis, bits, strict=True):
            if letter != "Z":
                axis, angle = _ONTO_Z[letter]
                self._waiting[bit].append(Spin(axis, self.code.one, direction * angle))

    def _rotate_about_z(self, mask: int, angle: Register, scale: float, controls: Controls) -> None:
        """Each control is a projector, (1 ± Z)/2, and so doubles the strings."""
        fixed, value = _fixing(controls)
        self._join_block(list(bits_of(mask | fixed)), diagonal=True)
        strings = [0]
        for bit in bits_of(fixed):
            strings += [string | 1 << bit for string in strings]
        for string in strings:
            sign = (-1) ** (string & value).bit_count()
            self._add_string(mask | string, angle, sign * scale / len(strings))

    def _turn_about(
        self, paulis: str, bits: Sequence[int], angle: Register, scale: float, controls: Controls
    ) -> None:
        """A Pauli rotation is a spin on each kind of pair that the values of its bits make."""
        letters = dict(zip(bits, paulis, strict=True))
        flip = mask_of(bit for bit in bits if letters[bit] != "Z")
        signed = mask_of(bit for bit in bits if letters[bit] != "X")
        n_y = paulis.count("Y")
        axis = (ABOUT_Y if n_y % 2 else ABOUT_X) if flip else ABOUT_Z
        flip = flip or 1 << min(bits)
        fixed, value = _fixing(controls)
        values = [value]
        for bit in bits_of(mask_of(bits) & ~(flip & -flip)):
            values += [each | 1 << bit for each in values]
        for each in values:
            spin = Spin(axis, angle, scale * (-1) ** (n_y // 2 + (each & signed).bit_count()))
            self._add_turn(Turn(flip, fixed | mask_of(bits), each, [spin]))

    def _add_turn(self, turn: Turn) -> None:
        """Fuse it with an earlier turn of the same pairs, or put it among those of its span."""
        if not self._steps or not isinstance(self._steps[-1], list):
            self._steps.append([])
        turns = self._steps[-1]
        assert isinstance(turns, list)
        place = len(turns)
        for index in range(len(turns) - 1, -1, -1):
            other = turns[index]
            same_bits = (other.flip, other.fixed) == (turn.flip, turn.fixed)
            if same_bits and other.value == turn.value:
                other.spins += turn.spins
                return
            if other.fixed & turn.fixed and (
                not same_bits or other.value == turn.value ^ turn.flip
            ):
                break
            if other.span > turn.span and place == index + 1:
                place = index
        turns.insert(place, turn)

    def _make_way(self, bits: Iterable[int]) -> None:
        """Settle all that has happened on these bits."""
        bits = list(bits)
        if self._in_block & mask_of(bits):
            self._close_block()
        for bit in bits:
            self._settle_spins(bit, len(self._waiting[bit]))

    def _settle_spins(self, bit: int, count: int) -> None:
        spins, self._waiting[bit] = self._waiting[bit][:count], self._waiting[bit][count:]
        if not self._started >> bit & 1:
            self._started |= 1 << bit
            column = self.code.first_column(self.code.matrix(spins))
            self._factors[(bit,)] = Factor(column, 2, "state")
        elif spins:
            self._add_turn(Turn(1 << bit, 1 << bit, 0, spins))

    def _join_block(self, bits: Sequence[int], diagonal: bool) -> None:
        """Ready these bits for a gate in the open block. Their last spins about Z may join too."""
        if any(self._in_block >> bit & 1 and _tilts(self._waiting[bit]) for bit in bits):
            self._close_block()
        for bit in bits:
            spins = self._waiting[bit]
            before = len(spins) - _leading_z(spins[::-1])
            cheaper = diagonal or len({spin.axis for spin in spins[:before]}) <= 1
            self._settle_spins(bit, before if cheaper and self._started >> bit & 1 else len(spins))
        for bit in bits:
            self._absorb(bit)
        self._in_block |= mask_of(bits)

    def _absorb(self, bit: int) -> None:
        """Take a bit's first waiting spins about Z into the block."""
        spins = self._waiting[bit]
        for _ in range(_leading_z(spins)):
            _, angle, scale = spins.pop(0)
            self._add_string(1 << bit, angle, scale)

    def _add_string(self, mask: int, angle: Register, scale: float) -> None:
        if not mask:
            self._global_phase[angle] -= scale / 2
            return
        mask, sign = self._move.parity_before(mask)
        angles = self._strings.setdefault(mask, {})
        angles[angle] = angles.get(angle, 0.0) + sign * scale

    def _close_block(self) -> None:
        if len(self._strings) > 1 and self._move == self._unmoved:
            for bit in bits_of(self._started):
                self._absorb(bit)
        spins = {mask: self._about_z(angles) for mask, angles in self._strings.items()}
        if len(spins) == 1 and min(spins).bit_count() <= 2:
            ((mask, spin),) = spins.items()
            self._turn_about("Z" * mask.bit_count(), [*bits_of(mask)], spin.angle, spin.scale, ())
        elif spins:
            matrices = {mask: self.code.matrix([spin]) for mask, spin in spins.items()}
            self._steps.append(partial(self.state.phase, matrices))
        if self._move != self._unmoved:
            self._steps.append(partial(self.state.move, self._move))
        self._strings, self._move, self._in_block = {}, self._unmoved, 0

    def _about_z(self, angles: dict[Register, float]) -> Spin:
        terms = list(angles.items())
        return Spin(ABOUT_Z, *(terms[0] if len(terms) == 1 else (self.code.weighted_sum(terms), 1)))


def _fixing(controls: Controls) -> tuple[int, int]:
    """The mask of the controls, and the value that it must have."""
    return mask_of(dict(controls)), mask_of(bit for bit, value in controls if value)


def _leading_z(spins: Sequence[Spin]) -> int:
    return len(list(takewhile(lambda spin: spin.axis == ABOUT_Z, spins)))


def _tilts(spins: Sequence[Spin]) -> bool:
    return any(spin.axis != ABOUT_Z for spin in spins)
