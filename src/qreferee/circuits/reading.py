"""Read a circuit in the fastest way that gives what its own library gives."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from textwrap import shorten
from typing import TypeVar

import numpy as np

from qreferee.circuits.helper_qubits import WithoutHelpers
from qreferee.circuits.row_by_row import RowByRow, RowReader, read_row
from qreferee.circuits.source import REDRAWN, Source, describe
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.telling_rows import telling_rows
from qreferee.circuits.through_library import ThroughLibrary
from qreferee.circuits.translation import RunOptions, Translation
from qreferee.circuits.twins import backend_of
from qreferee.circuits.variances import columns_returned
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend
from qreferee.simulators.gates.program import MAX_NOISY_QUBITS, MAX_QUBITS, Program

# A misreading changes outputs by far more, and gates in single precision by far less.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-5, 1e-7
# A circuit is built again and again for one row, for this long, to catch rare random gates.
_REPEAT_SECONDS, _MOST_REPEATS = 0.02, 40
# For a longer row, which is a state, it is quicker to compare outputs than gates.
_LONGEST_ROW = 1024
_REAL_ROWS_FOR_EACH_MADE_UP = 6

T = TypeVar("T")
# One way of reading: what makes its back ends, and its gate lists.
_Read = tuple[Callable[[RunOptions], Backend], tuple[Program, ...]]


@dataclass(frozen=True)
class _Example:
    row: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray


def read(source: Source, rows: np.ndarray | None = None) -> Translation:
    """Translate a circuit, and check it against its library on made-up rows.

    Of any real `rows`, those that hold the extremes and the rare values are checked too.
    """
    if (own := source.own_translation(rows)) is not None:
        return own
    if source.readings is None or source.readings.source is not source:
        source.readings = _Readings(source)
    return source.readings.fastest(rows)


class _Readings:
    """The ways of reading one circuit. Each is made, and each row is run, only once."""

    def __init__(self, source: Source) -> None:
        self.source, self._checked = source, source.for_checking()
        self._rows = source.made_up_rows(6)
        _check_repeats(source, self._checked, self._rows[0])
        self._made_up = _examples(self._checked, self._rows, _rows_to_check(source))
        self._real: dict[bytes, _Example | None] = {}
        self._attempts: dict[int, tuple[_Read, Backend] | str] = {}
        self._translations: dict[tuple[int, str | None], Translation] = {}

    def fastest(self, rows: np.ndarray | None) -> Translation:
        examples = self._made_up + ([] if rows is None else self._examples_among(rows))
        reasons: list[str] = []
        for way in range(len(_WAYS)):
            if (reason := self._fault(way, examples)) is None:
                return self._translation(way, reasons[0] if reasons else None)
            reasons.append(reason)
        make = partial(ThroughLibrary, self.source, self._library_width(reasons[-1]), reasons[-1])
        return Translation(make, (), self._n_outputs, reasons[-1])

    def _examples_among(self, rows: np.ndarray) -> list[_Example]:
        if self.source.samples_outputs:
            return []
        chosen = telling_rows(rows, _REAL_ROWS_FOR_EACH_MADE_UP * _rows_to_check(self.source))
        for row in chosen:
            if row.tobytes() not in self._real:
                found = _example(self._checked, row)
                self._real[row.tobytes()] = found if isinstance(found, _Example) else None
        return [example for row in chosen if (example := self._real[row.tobytes()])]

    def _fault(self, way: int, examples: list[_Example]) -> str | None:
        """Why this way of reading will not do, or None if it agrees with the library."""
        if way not in self._attempts:
            self._attempts[way] = _caught(partial(self._attempt, way))
        if isinstance(attempt := self._attempts[way], str):
            return attempt
        agrees = _caught(lambda: all(_agrees(attempt[1], example) for example in examples))
        if agrees is True:
            return None
        return agrees or f"its gate list gives other outputs than {self.source.library} does"

    def _attempt(self, way: int) -> tuple[_Read, Backend]:
        """The reading, and the back end by which it is checked."""
        found = _WAYS[way](self.source, self._rows)
        make, _ = found if self._checked is self.source else _WAYS[way](self._checked, self._rows)
        return found, make(RunOptions())

    def _translation(self, way: int, reason: str | None) -> Translation:
        if (way, reason) not in self._translations:
            attempt = self._attempts[way]
            assert not isinstance(attempt, str)
            make, programs = attempt[0]
            if self.source.n_helpers or self.source.collapsed:
                make = partial(WithoutHelpers, make, self.source)
            translation = Translation(make, programs, columns_returned(programs[0]), reason)
            self._translations[way, reason] = translation
        return self._translations[way, reason]

    def _library_width(self, reason: str) -> int:
        source = self.source
        most = MAX_NOISY_QUBITS if source.noisy else MAX_QUBITS
        if (count := source.n_qubits + source.n_helpers) > most:
            raise ModelError(
                f"Only {source.library} can run this circuit, because {reason}. It has {count} "
                f"qubits, and the limit for that is {most}."
            )
        return self._n_outputs

    @cached_property
    def _n_outputs(self) -> int:
        is_whole = self._checked is self.source
        return len(
            (self._made_up if is_whole else _examples(self.source, self._rows, 1))[0].outputs
        )


def _caught(attempt: Callable[[], T]) -> T | str:
    """The result, or else why the circuit cannot be read in this way."""
    try:
        return attempt()
    except Untraceable as error:
        return str(error)
    except ModelError:
        raise
    except Exception as error:
        return f"it does something that cannot be followed ({shorten(describe(error), 120)})"


def is_fidelity_of(half: Source, pair: Source) -> bool:
    """Whether the first output of a circuit of two rows is the kernel of this feature map."""
    count, backend = _rows_to_check(pair), read(half.for_checking()).backend(RunOptions())
    rows = pair.made_up_rows(count)
    # Distant rows have a fidelity near 0 in any large circuit, so close ones are tried too.
    first, second = np.split(rows[0], 2)
    close = np.append(first, 0.95 * first + 0.05 * second)
    rows = np.array([close, *rows]) if pair.accepts(close) else rows
    for example in _examples(pair.for_checking(), rows, count):
        x, y = np.split(example.row[None], 2, axis=1)
        if not _close(backend.kernel(x, y, example.weights)[0], example.outputs[:1]):
            return False
    return True


def _traced(source: Source, rows: np.ndarray) -> _Read:
    trace = Trace()
    try:
        program = source.program(
            trace, trace.inputs(source.row_length), trace.weights(len(source.layout.flat))
        )
    finally:
        if trace.refusal:
            raise Untraceable(trace.refusal)
    return partial(backend_of, program), (program,)


def _by_rows(traces_weights: bool, source: Source, rows: np.ndarray) -> _Read:
    weights = None if traces_weights else source.layout.flat
    programs = tuple(read_row(source, row, weights)[0] for row in rows)
    largest = max(programs, key=lambda program: len(program.gates))
    return partial(RowByRow, RowReader(source, traces_weights), largest), programs


_WAYS = (_traced, partial(_by_rows, True), partial(_by_rows, False))


def _rows_to_check(source: Source) -> int:
    if source.samples_outputs:
        return 1
    return 4 if (source.n_qubits + source.n_helpers) * (1 + source.noisy) <= 10 else 2


def _examples(source: Source, rows: np.ndarray, count: int) -> list[_Example]:
    """The library's outputs on the first few rows that it can run."""
    found = (_example(source, row) for row in rows)
    if examples := list(islice((each for each in found if isinstance(each, _Example)), count)):
        return examples
    failure = _example(source, rows[0])
    assert isinstance(failure, Exception)
    raise ModelError(
        f"The circuit does not run in {source.library}: {describe(failure)}."
    ) from failure


def _example(source: Source, row: np.ndarray) -> _Example | Exception:
    """The library's outputs, or its error. Weights are moved, since zeros would hide gates."""
    held = source.layout.flat
    failure: Exception = ModelError("its outputs are not finite numbers")
    for weights in (held + np.random.default_rng(0).uniform(0.05, 0.5, len(held)), held.copy()):
        try:
            with np.errstate(all="ignore"):
                outputs = source.outputs(row, weights)
        except Exception as error:
            failure = error
        else:
            if np.isfinite(outputs).all():
                return _Example(row, weights, outputs)
    return failure


def _close(found: np.ndarray, expected: np.ndarray) -> bool:
    tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * np.abs(expected).max()
    return found.shape == expected.shape and bool(np.all(np.abs(found - expected) <= tolerance))


def _agrees(backend: Backend, example: _Example) -> bool:
    return _close(backend.features(example.row[None], example.weights)[0], example.outputs)


def _check_repeats(source: Source, checked: Source, row: np.ndarray) -> None:
    if not source.may_be_random:
        return
    tests = [partial(_gates_repeat, source), partial(_outputs_repeat, checked)]
    for test in tests[len(row) > _LONGEST_ROW :]:
        try:
            repeats = test(row)
        except Exception:
            # It has no gate list, or does not run at all, which the check against its library says.
            continue
        if not repeats:
            raise ModelError(REDRAWN)
        return


def _gates_repeat(source: Source, row: np.ndarray) -> bool:
    def gates() -> object:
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
