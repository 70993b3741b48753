"""False positives and power of sealed cross-validation, with tuning inside every fold.

python benchmarks/cross_validation.py [STUDIES]: that many simulated studies for each row.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from commands import ROOT
from timing import print_table

sys.path.insert(0, str(ROOT / "tests"))

from support.simulated_studies import simulated_gap

# Rows, features, the strength of the signal, the first arm's lead, and folds or None for one split.
CASES = [
    (150, 13, 1, 0, 5),
    (150, 108, 1, 0, 5),
    (150, 47, 0, 0, 5),
    (400, 13, 1, 0.25, 5),
    (400, 13, 1, 0.25, None),
    (400, 13, 1, 0.4, 5),
    (400, 13, 1, 0.4, None),
    (400, 13, 1, 0.7, 5),
    (400, 13, 1, 0.7, None),
]


def main(studies=300):
    table = []
    with ProcessPoolExecutor() as pool:
        for rows, width, signal, lead, folds in CASES:
            study = partial(
                simulated_gap, rows=rows, width=width, lead=lead, folds=folds, signal=signal
            )
            gaps = list(pool.map(study, range(studies)))
            found = np.mean([gap.ci_low > 0 or (not lead and gap.ci_high < 0) for gap in gaps])
            design = "sealed" if folds else "a quarter held back"
            mean = f"{np.mean([gap.estimate for gap in gaps]):+.3f}"
            table.append([design, rows, width, "no" if not signal else "yes", mean, f"{found:.1%}"])
            print(*table[-1], file=sys.stderr, flush=True)
    print_table(["design", "rows", "features", "signal", "mean gap", "interval excludes 0"], table)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
