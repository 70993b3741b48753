"""Instructions on real registers. In this folder, `op` points at an instruction's words."""
# ruff: noqa: E701

import numpy as np

from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.machine.memory import Pointer, pointer, register, unless_zero
from qreferee.simulators.lanes import LANES, broadcast, inlined, load, store, subroutine


@subroutine
def _function(which: int, a: float, b: float, c: float) -> float:
    # fmt: off
    if which == codes.ABSOLUTE: return abs(a)
    if which == codes.SIGN: return np.sign(a)
    if which == codes.FLOOR: return np.floor(a)
    if which == codes.CEIL: return np.ceil(a)
    if which == codes.RINT: return np.rint(a)
    if which == codes.TRUNC: return np.trunc(a)
    if which == codes.CBRT: return np.cbrt(a)
    if which == codes.EXP: return np.exp(a)
    if which == codes.EXPM1: return np.expm1(a)
    if which == codes.LOG: return np.log(a)
    if which == codes.LOG2: return np.log2(a)
    if which == codes.LOG10: return np.log10(a)
    if which == codes.LOG1P: return np.log1p(a)
    if which == codes.TAN: return np.tan(a)
    if which == codes.ARCSIN: return np.arcsin(a)
    if which == codes.ARCCOS: return np.arccos(a)
    if which == codes.ARCTAN: return np.arctan(a)
    if which == codes.SINH: return np.sinh(a)
    if which == codes.COSH: return np.cosh(a)
    if which == codes.TANH: return np.tanh(a)
    if which == codes.ARCSINH: return np.arcsinh(a)
    if which == codes.ARCCOSH: return np.arccosh(a)
    if which == codes.ARCTANH: return np.arctanh(a)
    if which == codes.POWER: return a**b
    if which == codes.ARCTAN2: return np.arctan2(a, b)
    if which == codes.HYPOT: return np.hypot(a, b)
    if which == codes.MINIMUM: return np.minimum(a, b)
    if which == codes.MAXIMUM: return np.maximum(a, b)
    if which == codes.MOD: return np.mod(a, b)
    if which == codes.LESS: return 1.0 * (a < b)
    if which == codes.LESS_EQUAL: return 1.0 * (a <= b)
    if which == codes.EQUAL: return 1.0 * (a == b)
    # fmt: on
    return b if a != 0 else c


@subroutine
def function(memory: Pointer, op: Pointer) -> None:
    """One of `FUNCTIONS`, a lane at a time."""
    out, a, b, c, which = op[1] * LANES, op[2] * LANES, op[3] * LANES, op[4] * LANES, op[5]
    for lane in range(LANES):
        memory[out + lane] = _function(which, memory[a + lane], memory[b + lane], memory[c + lane])


@inlined
def constants(memory: Pointer, op: Pointer, code: Pointer) -> None:
    out, count, values = op[1], op[2], register(pointer(code, op[3]), 0)
    for index in range(count):
        store(memory, out + index, values[index])


@inlined
def clear(memory: Pointer, start: int, count: int) -> None:
    for index in range(start, start + count):
        store(memory, index, 0.0)


@inlined
def add_scaled(memory: Pointer, op: Pointer) -> None:
    """out += scale · source. A scale of 0 adds nothing, so an unused branch may hold NaN."""
    out, source, scale, count = op[1], op[2], load(memory, op[3]), op[4]
    for index in range(count):
        term = unless_zero(scale, scale * load(memory, source + index))
        store(memory, out + index, load(memory, out + index) + term)


@subroutine
def add_dot(memory: Pointer, op: Pointer) -> None:
    """out += Σ left · right, over an even count."""
    out, left, right, count = op[1], op[2], op[3], op[4]
    even, odd = load(memory, out), broadcast(0.0)
    for index in range(0, count, 2):
        even += load(memory, left + index) * load(memory, right + index)
        odd += load(memory, left + index + 1) * load(memory, right + index + 1)
    store(memory, out, even + odd)


@subroutine
def collect(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """Copy the listed registers into one run, and scale them."""
    out, count, listed, scale = op[1], op[2], pointer(code, op[3]), load(memory, op[4])
    for index in range(count):
        store(memory, out + index, scale * load(memory, listed[index]))


@subroutine
def add_collected(memory: Pointer, op: Pointer, code: Pointer) -> None:
    """Add one run to the listed registers."""
    source, count, listed = op[1], op[2], pointer(code, op[3])
    for index in range(count):
        store(memory, listed[index], load(memory, listed[index]) + load(memory, source + index))
