"""The readout over the whole penalty grid, against scikit-learn's Ridge once per penalty.

OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/ridge.py
"""

from functools import partial

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler
from timing import best_seconds, peak_megabytes, print_table

from qreferee.evaluation.ridge import RidgePath

TABLE_GRID = np.logspace(-8, 1, 10)
SERIES_GRID = np.logspace(-12, 2, 29)
CASES = [
    (200, 30, 3, TABLE_GRID),
    (2_000, 108, 10, TABLE_GRID),
    (2_000, 276, 47, TABLE_GRID),
    (50_000, 108, 2, TABLE_GRID),
    (7_777, 513, 1, TABLE_GRID),
    (2_000, 276, 200, TABLE_GRID),
    (500, 2_000, 10, TABLE_GRID),
    (1_500, 1_000, 10, TABLE_GRID),
    (2_000, 400, 1, SERIES_GRID),
    (300, 1_000, 1, SERIES_GRID),
]


def ours(train, targets, asked, penalties):
    return RidgePath(train, targets, penalties).predict(asked)


def peer(train, targets, asked, penalties):
    """Standardised once, and then Ridge's default solver."""
    scaler = StandardScaler().fit(train)
    train, asked = scaler.transform(train), scaler.transform(asked)
    fits = (Ridge(len(train) * penalty).fit(train, targets) for penalty in penalties)
    return np.stack([fit.predict(asked).reshape(len(asked), -1) for fit in fits], axis=1)


def case(rows, width, outputs, penalties):
    rng = np.random.default_rng(0)
    data = [rng.normal(size=size) for size in ((rows, width), (rows, outputs), (rows // 3, width))]
    work = [partial(solver, *data, penalties) for solver in (ours, peer)]
    np.testing.assert_allclose(work[0](), work[1](), atol=1e-8)
    mine, theirs = (best_seconds(each, 3) for each in work)
    sizes = [f"{rows:,} × {width:,}", outputs, len(penalties)]
    return [*sizes, 1e3 * mine, f"{theirs / mine:.1f}×", peak_megabytes(work[0])]


if __name__ == "__main__":
    headings = ["rows × features", "outputs", "penalties", "ms", "against Ridge", "peak MB"]
    print_table(headings, [case(*sizes) for sizes in CASES])
