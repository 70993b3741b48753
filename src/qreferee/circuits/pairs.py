"""Circuits of two rows, which are kernels."""

from contextlib import suppress

import numpy as np

from qreferee.circuits.reading import is_fidelity_of, read
from qreferee.circuits.source import Source
from qreferee.circuits.translation import RunOptions, Translation
from qreferee.errors import ModelError
from qreferee.simulators.backend import Backend, TooLarge

_PAIRS_AT_ONCE = 4096


def read_pair(pair: Source) -> tuple[Source, Translation]:
    """Read only U(x) if the circuit is U(y)†·U(x), which needs a run a row and not one a pair."""
    half = pair.feature_map()
    if half is not None and not pair.samples_outputs:
        try:
            if is_fidelity_of(half, pair):
                return half, read(half)
        except ModelError:
            pass  # The whole circuit is read next, which reports any fault that it has.
    translation = read(pair)
    # Noise makes the two orders differ a little.
    if not (pair.samples_outputs or pair.noisy or pair.is_declared_kernel):
        with suppress(TooLarge):
            _check_symmetry(pair, translation.backend(RunOptions()))
    return pair, translation


def _check_symmetry(pair: Source, backend: Backend) -> None:
    row, weights = pair.made_up_rows(1)[0], pair.layout.flat.copy()
    one, other = backend.features(np.array([row, np.roll(row, pair.n_inputs)]), weights)[:, 0]
    if abs(one - other) > 1e-6:
        first, second = pair.row_arguments
        raise ModelError(
            f"'{first}' and '{second}' have no values, but the circuit is not a kernel of two "
            "rows: its first output changes when they change places. Give one of them a value, "
            "or let one argument take the whole row."
        )


def kernel_of_pairs(
    backend: Backend,
    x: np.ndarray,
    y: np.ndarray | None,
    w: np.ndarray,
    shots: int | None,
    seed: int,
) -> np.ndarray:
    """The first output for each pair. Without `y`, half of the pairs are run and mirrored."""
    others = x if y is None else y
    gram = np.empty((len(x), len(others)))
    for start in range(0, gram.size, _PAIRS_AT_ONCE):
        places = np.arange(start, min(start + _PAIRS_AT_ONCE, gram.size))
        left, right = np.divmod(places, len(others))
        if y is None:
            left, right = left[left <= right], right[left <= right]
        pairs = np.hstack([x[left], others[right]])
        gram[left, right] = backend.features(pairs, w, shots, seed)[:, 0]
        if y is None:
            gram[right, left] = gram[left, right]
    return gram
