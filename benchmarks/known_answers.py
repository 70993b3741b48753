"""How often the default claims are wrong, on studies whose right verdicts are known.

python benchmarks/known_answers.py [NULLS [PLANTED]]: that many studies of each kind and family.
The studies have the default trials and claims, on fewer seeds and folds. They leave out the
challengers, which could only take a yes away from `in_practice`.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import pandas as pd
from commands import ROOT
from timing import print_table

from qreferee.models.subject import MATCHED_RIVALS

sys.path.insert(0, str(ROOT / "tests"))

from support.known_answers import FAMILIES, NULL_KINDS, PLANTED_KINDS, null_study, planted_study


def outcome(kind, family, number):
    planted = kind in PLANTED_KINDS
    study = (
        planted_study(family, number, kind=kind) if planted else null_study(kind, family, number)
    )
    result = study.run(seeds=3, folds=3 if planted else 2, rivals=MATCHED_RIVALS[family])
    claims = result.claims.set_index("claim")
    supported = set(claims.index[claims["verdict"] == "supported"])
    row = {
        "kind": kind,
        "family": family,
        "false yes": bool(supported & set(study.false)),
        "found": planted and supported >= set(study.true),
        "gap": round(claims["estimate"][study.true[0] if planted else "advantage"], 3),
    }
    print(number, *row.values(), *sorted(supported), file=sys.stderr, flush=True)
    return row


def main(nulls=10, planted=10):
    counts = dict.fromkeys(NULL_KINDS, nulls) | dict.fromkeys(PLANTED_KINDS, planted)
    cases = [
        (kind, family, number)
        for number in range(max(counts.values()))
        for kind, family in product(counts, FAMILIES)
        if number < counts[kind]
    ]
    with ProcessPoolExecutor() as pool:
        results = pd.DataFrame(pool.map(outcome, *zip(*cases, strict=True)))
    rows = []
    for kind, studies in results.groupby("kind", sort=False):
        counted = "false yes" if kind in NULL_KINDS else "found"
        cells = [
            f"{group[counted].sum()} of {len(group)}"
            + f" (mean gap {group['gap'].mean():.3f})" * (counted == "found")
            for _, group in studies.groupby("family", sort=False)
        ]
        rows.append([f"{kind}: {counted}", *cells])
    print_table(["", *FAMILIES], rows)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
