"""Ask a circuit's library for its outputs, and compare ours with them."""

import time
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from qreferee.circuits.row_by_row import read_row
from qreferee.circuits.source import REDRAWN, Source, describe
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend

# A misreading changes outputs by far more, and gates in single precision by far less.
_RELATIVE_TOLERANCE, _ABSOLUTE_TOLERANCE = 1e-5, 1e-7
# A circuit is built again and again for one row, for this long, to catch rare random gates.
_REPEAT_SECONDS, _MOST_REPEATS = 0.02, 40
# For a longer row, which is a state, it is quicker to compare outputs than gates.
_LONGEST_ROW = 1024


@dataclass(frozen=True)
class Example:
    row: np.ndarray
    weights: np.ndarray
    outputs: np.ndarray


def rows_to_check(source: Source) -> int:
    if source.samples_outputs:
        return 1
    return 4 if (source.n_qubits + source.n_helpers) * (1 + source.noisy) <= 10 else 2


def library_examples(source: Source, rows: np.ndarray, count: int) -> list[Example]:
    """The library's outputs on the first few rows that it can run."""
    found = (library_example(source, row) for row in rows)
    if examples := list(islice((each for each in found if isinstance(each, Example)), count)):
        return examples
    failure = library_example(source, rows[0])
    assert isinstance(failure, Exception)
    raise ModelError(
        f"The circuit does not run in {source.library}: {describe(failure)}."
    ) from failure


def library_example(source: Source, row: np.ndarray) -> Example | Exception:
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
                return Example(row, weights, outputs)
    return failure


def is_close(found: np.ndarray, expected: np.ndarray) -> bool:
    tolerance = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * np.abs(expected).max()
    return found.shape == expected.shape and bool(np.all(np.abs(found - expected) <= tolerance))


def agrees(backend: Backend, example: Example) -> bool:
    return is_close(backend.features(example.row[None], example.weights)[0], example.outputs)


def check_repeats(source: Source, checked: Source, row: np.ndarray) -> None:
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
    return source.samples_outputs or is_close(run(), run())
