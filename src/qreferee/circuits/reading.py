"""Read a circuit in the fastest way that gives what its own library gives."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from textwrap import shorten
from typing import Any

import numpy as np

from qreferee.circuits.row_by_row import RowByRow, RowReader, read_row
from qreferee.circuits.source import REDRAWN, Source, describe
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.through_library import ThroughLibrary
from qreferee.circuits.translation import RunOptions, Translation
from qreferee.circuits.twins import backend_of
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend
from qreferee.simulators.gates.program import Program

# A misreading changes outputs by far more, and gates in single precision by far less.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-5, 1e-7
# A circuit is built again and again for one row, for this long, to catch rare random gates.
_REPEAT_SECONDS, _MOST_REPEATS = 0.02, 40
# For a longer row, which is a state, it is quicker to compare outputs than gates.
_LONGEST_ROW = 1024


@dataclass(frozen=True)
class _Example:
    row: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray


def read(source: Source, rows: np.ndarray | None = None) -> Translation:
    """Translate a circuit, and check it against its library on these rows, or on made-up ones."""
    if (own := source.own_translation(rows)) is not None:
        return own
    rows = source.made_up_rows(6) if rows is None else rows[:6]
    _check_repeats(source, rows[0])
    examples = list(_examples(source, rows))
    n_outputs, reason = len(examples[0].outputs), None
    for attempt in (_traced, partial(_by_rows, True), partial(_by_rows, False)):
        try:
            make, programs = attempt(source, rows)
            translation = Translation(make, programs, n_outputs, reason)
            if all(_agrees(translation.backend(RunOptions()), example) for example in examples):
                return translation
            last = f"its gate list gives other outputs than {source.library} does"
        except Untraceable as error:
            last = str(error)
        except ModelError:
            raise
        except Exception as error:
            last = f"it does something that cannot be followed ({shorten(describe(error), 120)})"
        reason = reason or last
    return Translation(partial(ThroughLibrary, source, n_outputs, last), (), n_outputs, last)


def is_fidelity_of(half: Translation, pair: Source) -> bool:
    """Whether the first output of a circuit of two rows is the kernel of this feature map."""
    rows = pair.made_up_rows(_rows_to_check(pair))
    # Distant rows have a fidelity near 0 in any large circuit, so close ones are tried too.
    first, second = np.split(rows[0], 2)
    close = np.append(first, 0.95 * first + 0.05 * second)
    backend = half.backend(RunOptions())
    for example in _examples(pair, np.array([close, *rows]) if pair.accepts(close) else rows):
        x, y = np.split(example.row[None], 2, axis=1)
        if not _close(backend.kernel(x, y, example.weights)[0], example.outputs[:1]):
            return False
    return True


def _traced(source: Source, rows: np.ndarray) -> tuple[Any, tuple[Program, ...]]:
    trace = Trace()
    try:
        program = source.program(
            trace, trace.inputs(source.row_length), trace.weights(len(source.layout.flat))
        )
    finally:
        if trace.refusal:
            raise Untraceable(trace.refusal)
    return partial(backend_of, program), (program,)


def _by_rows(
    traces_weights: bool, source: Source, rows: np.ndarray
) -> tuple[Any, tuple[Program, ...]]:
    weights = None if traces_weights else source.layout.flat
    programs = tuple(read_row(source, row, weights)[0] for row in rows)
    largest = max(programs, key=lambda program: len(program.gates))
    return partial(RowByRow, RowReader(source, traces_weights), largest), programs


def _rows_to_check(source: Source) -> int:
    """The library takes a tenth of a second for a row of 16 qubits."""
    return 4 if source.n_qubits <= 8 else 2 if source.n_qubits <= 13 else 1


def _examples(source: Source, rows: np.ndarray) -> Iterator[_Example]:
    """The library's outputs on a few rows. Weights are moved, since zeros would hide gates."""
    rng, held = np.random.default_rng(0), source.layout.flat
    found, failure = 0, None
    for row in rows:
        for weights in (held + rng.uniform(0.05, 0.5, len(held)), held.copy()):
            try:
                outputs = source.outputs(row, weights)
            except Exception as error:
                failure = failure or error
                continue
            if np.isfinite(outputs).all():
                yield _Example(row, weights, outputs)
                found += 1
                break
        if found == (1 if source.samples_outputs else _rows_to_check(source)):
            return
    if not found:
        cause = describe(failure) if failure else "its outputs are not finite numbers"
        raise ModelError(f"The circuit does not run in {source.library}: {cause}.") from failure


def _close(found: np.ndarray, expected: np.ndarray) -> bool:
    tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * np.abs(expected).max()
    return found.shape == expected.shape and bool(np.all(np.abs(found - expected) <= tolerance))


def _agrees(backend: Backend, example: _Example) -> bool:
    return _close(backend.features(example.row[None], example.weights)[0], example.outputs)


def _check_repeats(source: Source, row: np.ndarray) -> None:
    if not source.may_be_random:
        return
    tests = [_gates_repeat, _outputs_repeat] if len(row) <= _LONGEST_ROW else [_outputs_repeat]
    for test in tests:
        try:
            repeats = test(source, row)
        except Exception:
            # It has no gate list, or does not run at all, which the check against its library says.
            continue
        if not repeats:
            raise ModelError(REDRAWN)
        return


def _gates_repeat(source: Source, row: np.ndarray) -> bool:
    def gates() -> Any:
        _, key, numbers = read_row(source, row, source.layout.flat)
        return key, numbers.tobytes()

    first, stop = gates(), time.process_time() + _REPEAT_SECONDS
    for _ in range(_MOST_REPEATS):
        if gates() != first:
            return False
        if time.process_time() > stop:
            break
    return True


def _outputs_repeat(source: Source, row: np.ndarray) -> bool:
    run = partial(source.outputs, row, source.layout.flat)
    return source.samples_outputs or _close(run(), run())
