"""Read a circuit in the fastest way that gives what its own library gives."""

from collections.abc import Callable
from functools import cached_property, partial
from textwrap import shorten
from typing import TypeVar

import numpy as np

from qreferee.circuits.checking import (
    Example,
    agrees,
    check_repeats,
    is_close,
    library_example,
    library_examples,
    rows_to_check,
)
from qreferee.circuits.helper_qubits import WithoutHelpers
from qreferee.circuits.row_by_row import RowByRow, RowReader, read_row
from qreferee.circuits.source import Source, describe
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.telling_rows import telling_rows
from qreferee.circuits.through_library import ThroughLibrary
from qreferee.circuits.translation import RunOptions, Translation
from qreferee.circuits.twins import backend_of
from qreferee.circuits.variances import columns_returned
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend
from qreferee.simulators.gates.program import MAX_NOISY_QUBITS, MAX_QUBITS, Program

_REAL_ROWS_FOR_EACH_MADE_UP = 6

T = TypeVar("T")
# One way of reading: what makes its back ends, and its gate lists.
_Read = tuple[Callable[[RunOptions], Backend], tuple[Program, ...]]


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
        check_repeats(source, self._checked, self._rows[0])
        self._made_up = library_examples(self._checked, self._rows, rows_to_check(source))
        self._real: dict[bytes, Example | None] = {}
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

    def _examples_among(self, rows: np.ndarray) -> list[Example]:
        if self.source.samples_outputs:
            return []
        chosen = telling_rows(rows, _REAL_ROWS_FOR_EACH_MADE_UP * rows_to_check(self.source))
        for row in chosen:
            if row.tobytes() not in self._real:
                found = library_example(self._checked, row)
                self._real[row.tobytes()] = found if isinstance(found, Example) else None
        return [example for row in chosen if (example := self._real[row.tobytes()])]

    def _fault(self, way: int, examples: list[Example]) -> str | None:
        """Why this way of reading will not do, or None if it agrees with the library."""
        if way not in self._attempts:
            self._attempts[way] = _caught(partial(self._attempt, way))
        if isinstance(attempt := self._attempts[way], str):
            return attempt
        verdict = _caught(lambda: all(agrees(attempt[1], example) for example in examples))
        if verdict is True:
            return None
        return verdict or f"its gate list gives other outputs than {self.source.library} does"

    def _attempt(self, way: int) -> tuple[_Read, Backend]:
        """The reading, and the back end by which it is checked."""
        found = _WAYS[way](self.source, self._rows)
        make, _ = found if self._checked is self.source else _WAYS[way](self._checked, self._rows)
        return found, make(RunOptions())

    def _translation(self, way: int, reason: str | None) -> Translation:
        if (way, reason) not in self._translations:
            attempt = self._attempts[way]
            assert not isinstance(attempt, str)
            self._translations[way, reason] = _translation(self.source, attempt[0], reason)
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
            (self._made_up if is_whole else library_examples(self.source, self._rows, 1))[0].outputs
        )


def translation_of(source: Source, program: Program) -> Translation:
    """A traced circuit with this gate list in place of its own."""
    return _translation(source, (partial(backend_of, program), (program,)), None)


def _translation(source: Source, reading: _Read, reason: str | None) -> Translation:
    make, programs = reading
    if source.n_helpers or source.collapsed:
        make = partial(WithoutHelpers, make, source)
    return Translation(make, programs, columns_returned(programs[0]), reason)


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
    count, backend = rows_to_check(pair), read(half.for_checking()).backend(RunOptions())
    rows = pair.made_up_rows(count)
    # Distant rows have a fidelity near 0 in any large circuit, so close ones are tried too.
    first, second = np.split(rows[0], 2)
    close = np.append(first, 0.95 * first + 0.05 * second)
    rows = np.array([close, *rows]) if pair.accepts(close) else rows
    for example in library_examples(pair.for_checking(), rows, count):
        x, y = np.split(example.row[None], 2, axis=1)
        if not is_close(backend.kernel(x, y, example.weights)[0], example.outputs[:1]):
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
