"""Splits that follow time: washout, training, validation and test rows, in that order."""

from typing import NamedTuple

import numpy as np

from qreferee.evaluation.splits import Caps, Sizes

DRIVING = "driving"
_LONGEST_WASHOUT = 200
_VALIDATION_SHARE = 0.15
_DRAFT_TEST_SHARE = 0.2


class Stretches(NamedTuple):
    """The first row of each part, and the row after its last. Other rows only drive the model."""

    train: tuple[int, int]
    validation: tuple[int, int]
    test: tuple[int, int]

    @property
    def sizes(self) -> Sizes:
        return Sizes(*(max(0, stop - start) for start, stop in self))

    def parts(self) -> np.ndarray:
        """Each row's use, up to the last test row."""
        parts = np.full(self.test[1], DRIVING, dtype=object)
        for name, (start, stop) in self._asdict().items():
            parts[start:stop] = name
        return parts


def stretches(
    rows: int,
    held_back: int,
    caps: Caps,
    draft: bool,
    horizon: int,
    washout: int | None,
) -> Stretches:
    """Split a series of `rows` steps that `held_back` more follow.

    A row's target lies `horizon` steps ahead, so that many rows are left out after each part, and
    before the held-back rows. A cap on training rows keeps the latest.
    """
    train_cap, validation_cap, test_cap = caps
    if draft:
        stop = rows - horizon
        test = (stop - min(test_cap or rows, round(_DRAFT_TEST_SHARE * rows)), stop)
    else:
        test = (rows, rows + min(test_cap or held_back, held_back))
    stop = test[0] - horizon
    wanted = validation_cap or round(_VALIDATION_SHARE * test[0])
    validation = (stop - min(wanted, stop // 2), stop)
    stop = validation[0] - horizon
    washout = min(_LONGEST_WASHOUT, rows // 10) if washout is None else washout
    return Stretches((max(washout, stop - (train_cap or rows)), stop), validation, test)
