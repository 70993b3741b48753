"""Find how many values a function reads from its row, by trying rows on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np

from qreferee.circuits.arguments import Given
from qreferee.circuits.source import KINDS_OF_ROW, REDRAWN, RowMaker, describe
from qreferee.errors import ModelError

MOST_INPUTS = 1024
# A circuit that takes a qubit for each input, however many, is kept to this size.
_MOST_GROWING_QUBITS = 8
# Past this, the lengths tried are the longest, squares and multiples of 16.
_EVERY_LENGTH_TO = 64
# The lengths that are tried for a circuit that takes only bits, amplitudes or the like.
_USUAL_LENGTHS = frozenset([*range(1, 17), *(2**power for power in range(11))])

Form = TypeVar("Form")


@dataclass(frozen=True)
class Recording:
    """One attempt to build the circuit. `steps` is how many gates it came to, error or not."""

    steps: int
    qubits: int = 0
    fingerprint: Any = None
    error: Exception | None = None


Recorder = Callable[[np.ndarray], Recording]


def find_row_length(
    record: Callable[[Form, np.ndarray], Recording],
    forms: Sequence[Form],
    given: Given,
    argument: str,
    may_grow: bool,
    n_wires: int = 0,
) -> tuple[int, Form]:
    """The length of the row, and the first of `forms` (shapes and types) that the circuit takes.

    Unless it is given, the length is that of the longest row that works, less any unread tail.
    """
    most = min(given.most_inputs or MOST_INPUTS, MOST_INPUTS)
    likely = {
        most,
        *(length for length in (n_wires, 2 * n_wires, 3 * n_wires) if 0 < length < most),
    }
    every = sorted({*_lengths(most), *likely}, reverse=True)
    usual = [length for length in every if length in _USUAL_LENGTHS or length in likely]
    failures: list[Recording] = []
    for kind, form in product(KINDS_OF_ROW, forms):
        recorder, lengths = partial(record, form), every if kind is KINDS_OF_ROW[0] else usual
        for length in lengths if given.n_inputs is None else [given.n_inputs]:
            if (recording := recorder(row := _row(kind, length))).error is None:
                return _length_read(recorder, row, given, argument, may_grow), form
            failures.append(recording)
    # The attempt that came furthest had the right length, if any did.
    furthest = max(failures, key=lambda failure: failure.steps).error
    assert furthest is not None
    tried, advice = f"{given.n_inputs} values", ""
    if given.n_inputs is None:
        tried = f"1 to {most} values" + ", the most that the table gives," * bool(given.most_inputs)
        advice = " If it needs a row of one exact length, give that as `n_inputs`."
    raise ModelError(
        f"No row of {tried} works as '{argument}': {describe(furthest)}.{advice}"
    ) from furthest


def _length_read(
    record: Recorder, row: np.ndarray, given: Given, argument: str, may_grow: bool
) -> int:
    # Redrawn angles would pass for a dependence on every input.
    if record(row).fingerprint != record(row).fingerprint:
        raise ModelError(REDRAWN)
    if not _reads_from(record, row, 0):
        raise ModelError(
            f"The circuit's output does not depend on the row: no gate depends on '{argument}'."
        )
    if given.n_inputs is not None:
        return given.n_inputs
    row = _trimmed(record, row)
    is_longest = len(row) == min(given.most_inputs or MOST_INPUTS, MOST_INPUTS)
    if is_longest and not given.most_inputs and record(np.append(row, row[0])).error is None:
        raise ModelError("The circuit takes rows of any length. Give `n_inputs`.")
    return len(_kept_small(record, row) if may_grow and is_longest else row)


def _row(kind: RowMaker, length: int) -> np.ndarray:
    return kind(np.random.default_rng(0), length)


def _lengths(most: int) -> Iterator[int]:
    for length in range(most, 0, -1):
        is_round = length % 16 == 0 or round(length**0.5) ** 2 == length
        if length <= _EVERY_LENGTH_TO or length == most or is_round:
            yield length


def _reads_from(record: Recorder, row: np.ndarray, start: int) -> bool:
    """Whether a change from this place on changes the gates. Large values cross any threshold."""
    before, tail = record(row).fingerprint, row[start:]
    spread = np.random.default_rng(1).uniform(1, 2, len(tail))
    changes = (tail / 3, 1 - tail, 1e9 * spread, -1e9 * spread, *np.outer(range(5), tail * 0 + 1))
    return any(record(np.append(row[:start], new)).fingerprint != before for new in changes)


def _trimmed(record: Recorder, row: np.ndarray) -> np.ndarray:
    if _reads_from(record, row, len(row) - 1):
        return row
    read, unread = 0, len(row) - 1
    while unread - read > 1:
        middle = min((read + unread) // 2, 2 * read + 4)
        read, unread = (middle, unread) if _reads_from(record, row, middle) else (read, middle)
    is_same = record(row[:unread]).fingerprint == record(row).fingerprint
    return row[:unread] if is_same else row


def _kept_small(record: Recorder, row: np.ndarray) -> np.ndarray:
    """For a circuit that adds qubits as the row grows, the longest row that needs few."""
    qubits = record(row).qubits
    if qubits <= _MOST_GROWING_QUBITS or record(np.tile(row, 2)).qubits <= qubits:
        return row
    for length in _lengths(len(row)):
        if 0 < record(row[:length]).qubits <= _MOST_GROWING_QUBITS:
            return row[:length]
    return row
