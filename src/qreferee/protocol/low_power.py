"""The alarm that a study scores too few rows to find its minimum effect."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from qreferee.claims.claim import Claim, listed
from qreferee.evaluation.metrics import Metric
from qreferee.findings import Alarm


def low_power(
    test_rows: Mapping[str, int], metric: Metric, claims: Iterable[Claim], dependent: bool = False
) -> list[Alarm]:
    """One alarm for all the data sets concerned, or none."""
    detectable = metric.detectable
    wanted = min(getattr(claim, "min_effect", None) or metric.min_effect for claim in claims)
    short = defaultdict(list)
    for name, rows in test_rows.items():
        if detectable(max(rows, 1)) > wanted:
            short[rows].append(name)
    if not short:
        return []
    needed = metric.rows_needed(wanted)
    held = [
        f"{rows:,}"
        + f" in {listed(names)}" * (len(test_rows) > 1)
        + f" (enough for {detectable(max(rows, 1)):.2g})"
        for rows, names in sorted(short.items())
    ]
    detail = (
        "A real gain as small as the minimum effect may come out inconclusive: a "
        f"{metric.gap_label} of {wanted:g} takes roughly {needed:,} test rows to find "
        f"reliably, even with many seeds, and the frozen study scores {listed(held)}."
        + " Rows that depend on each other, as these do, count for less."
        * dependent
    )
    return [Alarm(name="low power", detail=detail)]
