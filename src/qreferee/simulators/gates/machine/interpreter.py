"""The loop over groups of rows, and the loop over instructions."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import types

from qreferee.simulators.compiled import kernel
from qreferee.simulators.gates.machine import layers, numbers, passes, readings, turns
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.machine.memory import Pointer, across, pointer, register, root
from qreferee.simulators.lanes import LANES, load, store, subroutine

CACHE_LINE = 8  # doubles; an amplitude of a group fills one


@subroutine
def _execute(memory: Pointer, code: Pointer, start: int, stop: int) -> None:
    while start < stop:
        op = pointer(code, start)
        start += codes.WORDS
        opcode = op[0]
        if opcode == codes.ADD:
            store(memory, op[1], load(memory, op[2]) + load(memory, op[3]))
        elif opcode == codes.SUBTRACT:
            store(memory, op[1], load(memory, op[2]) - load(memory, op[3]))
        elif opcode == codes.MULTIPLY:
            store(memory, op[1], load(memory, op[2]) * load(memory, op[3]))
        elif opcode == codes.DIVIDE:
            store(memory, op[1], load(memory, op[2]) / load(memory, op[3]))
        elif opcode == codes.SUM_OF_PRODUCTS:
            first = load(memory, op[2]) * load(memory, op[3])
            store(memory, op[1], first + load(memory, op[4]) * load(memory, op[5]))
        elif opcode == codes.DIFFERENCE_OF_PRODUCTS:
            first = load(memory, op[2]) * load(memory, op[3])
            store(memory, op[1], first - load(memory, op[4]) * load(memory, op[5]))
        elif opcode == codes.FUNCTION:
            numbers.function(memory, op)
        elif opcode == codes.CONSTANTS:
            numbers.constants(memory, op, code)
        elif opcode == codes.CLEAR:
            numbers.clear(memory, op[1], op[2])
        elif opcode == codes.ADD_SCALED:
            numbers.add_scaled(memory, op)
        elif opcode == codes.ADD_DOT:
            numbers.add_dot(memory, op)
        elif opcode == codes.COLLECT:
            numbers.collect(memory, op, code)
        elif opcode == codes.ADD_COLLECTED:
            numbers.add_collected(memory, op, code)
        elif opcode == codes.AXIS:
            turns.axis(memory, op)
        elif opcode == codes.COMPOSE:
            turns.compose(memory, op)
        elif opcode == codes.ADD_TURNED_BACK:
            turns.add_turned_back(memory, op)
        elif opcode == codes.ADD_TANGENT:
            turns.add_tangent(memory, op)
        elif opcode == codes.OUTER:
            passes.outer(memory, op)
        elif opcode == codes.OUTER_BACK:
            passes.outer_back(memory, op)
        elif opcode == codes.SWEEP:
            turns.sweep(memory, op, code)
        elif opcode == codes.SWEEP_BACK:
            turns.sweep_back(memory, op, code)
        elif opcode == codes.PERMUTE:
            passes.permute(memory, op, code)
        elif opcode == codes.SPARSE:
            passes.sparse(memory, op, code)
        elif opcode == codes.DAMP:
            passes.damp(memory, op)
        elif opcode == codes.SPREAD:
            passes.spread(memory, op)
        elif opcode == codes.PHASES:
            passes.phases(memory, op)
        elif opcode == codes.PHASES_BACK:
            passes.phases_back(memory, op)
        elif opcode == codes.SQUARES:
            readings.squares(memory, op)
        elif opcode == codes.SQUARES_BACK:
            readings.squares_back(memory, op)
        elif opcode == codes.FOLD:
            readings.fold(memory, op)
        elif opcode == codes.UNFOLD:
            readings.unfold(memory, op)
        elif opcode == codes.ADD_GATHERED:
            readings.add_gathered(memory, op, code)
        elif opcode == codes.ADD_SCATTERED:
            readings.add_scattered(memory, op, code)
        elif opcode == codes.OVERLAP:
            readings.overlap(memory, op)
        elif opcode == codes.OVERLAP_BACK:
            readings.overlap_back(memory, op)
        elif opcode == codes.ROOT:
            store(memory, op[1], root(load(memory, op[2])))
        elif opcode == codes.SPLIT:
            layers.split(memory, op)
        elif opcode == codes.DIAGONAL:
            layers.diagonal(memory, op, code)


@kernel(error_model="numpy")
def _run(
    words: np.ndarray,
    space: np.ndarray,
    x: np.ndarray,
    weights: np.ndarray,
    cotangent: np.ndarray,
    out: np.ndarray,
    gradient: np.ndarray,
) -> None:
    code, cleared = pointer(words, 0), words[codes.CLEARED]
    to_line = -np.int64(space.ctypes.data >> 3) % CACHE_LINE
    memory = register(pointer(space, to_line), cleared)
    outputs, cotangents = pointer(code, code[codes.OUTPUTS]), pointer(code, code[codes.COTANGENTS])
    (rows, n_inputs), n_outputs = x.shape, out.shape[1]
    for index in range(len(weights)):
        store(memory, n_inputs + index, weights[index])
    _execute(memory, code, code[codes.BEFORE_ROWS], code[codes.EACH_GROUP])
    for first in range(0, rows, LANES):
        # Lanes past the end repeat the last row, with a cotangent of 0.
        second, third = min(first + 1, rows - 1), min(first + 2, rows - 1)
        fourth = min(first + 3, rows - 1)
        a, b = pointer(x, first * n_inputs), pointer(x, second * n_inputs)
        c, d = pointer(x, third * n_inputs), pointer(x, fourth * n_inputs)
        for index in range(n_inputs):
            store(memory, index, across(a[index], b[index], c[index], d[index]))
        numbers.clear(memory, -cleared, cleared)
        for lane in range(min(LANES, len(cotangent) - first)):
            row = pointer(cotangent, (first + lane) * cotangent.shape[1])
            for index in range(cotangent.shape[1]):
                memory[cotangents[index] * LANES + lane] += row[index]
        _execute(memory, code, code[codes.EACH_GROUP], code[codes.AFTER_ROWS])
        a, b = pointer(out, first * n_outputs), pointer(out, second * n_outputs)
        c, d = pointer(out, third * n_outputs), pointer(out, fourth * n_outputs)
        for index in range(n_outputs):
            lanes = register(memory, outputs[index])
            d[index], c[index], b[index], a[index] = lanes[3], lanes[2], lanes[1], lanes[0]
    _execute(memory, code, code[codes.AFTER_ROWS], code[codes.END])
    for index in range(len(gradient)):
        lanes = register(memory, code[codes.WEIGHT_ADJOINTS] + index)
        gradient[index] = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])


@cache
def compiled_interpreter() -> Callable[..., None]:
    """The interpreter, which checks nothing: its arrays must be C-contiguous and fit the code.

    One signature serves read-only arrays too, and calling it directly spares the type dispatch.
    """
    run, table = types.float64[::1], types.float64[:, ::1]
    return _run.compile((types.int64[::1], run, table, run, table, table, run))
