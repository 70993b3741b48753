"""The alarm that a study holds back too few rows to find its minimum effect."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping

from qreferee.claims.claim import Claim, listed
from qreferee.evaluation.metrics import Metric
from qreferee.findings import Alarm
from qreferee.statistics.power import detectable_gap, detectable_log_ratio


def low_power(test_rows: Mapping[str, int], metric: Metric, claims: Iterable[Claim]) -> list[Alarm]:
    """One alarm for all the data sets concerned, or none."""
    detectable = detectable_gap if metric.classifies else detectable_log_ratio
    wanted = min(getattr(claim, "min_effect", None) or metric.min_effect for claim in claims)
    short = defaultdict(list)
    for name, rows in test_rows.items():
        if detectable(max(rows, 1)) > wanted:
            short[rows].append(name)
    if not short:
        return []
    needed = bisect_left(range(10**15), True, lo=1, key=lambda rows: detectable(rows) <= wanted)
    needed += -needed % 10 ** max(len(str(needed)) - 2, 0)  # up to two figures
    held = [
        f"{rows:,}"
        + f" in {listed(names)}" * (len(test_rows) > 1)
        + f" (enough for {detectable(max(rows, 1)):.2g})"
        for rows, names in sorted(short.items())
    ]
    detail = (
        "A real gain as small as the minimum effect may come out inconclusive: a "
        f"{metric.gap_label} of {wanted:g} takes roughly {needed:,} test rows to find "
        f"reliably, and the study holds back {listed(held)}."
    )
    return [Alarm(name="low power", detail=detail)]
