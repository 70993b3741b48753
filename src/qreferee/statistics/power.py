"""The smallest gap that a test set can find, and the rows or seeds that a gap takes to find."""

from math import ceil

from qreferee.statistics.gap import Gap

# Normal quantiles at 97.5% and 80%: standard errors needed for 80% power at the 5% level.
_NORMAL_POWER = 1.959964 + 0.841621
# Past this factor, a forecast of the rows needed says only that the study cannot grow enough.
_MOST_GROWTH = 1000


def detectable_gap(n_rows: float, disagreement: float = 0.1) -> float:
    """The accuracy gap that `n_rows` test rows find with 80% power: an estimate for planning.

    It assumes independent rows, that exactly one of the two arms is right on a share
    `disagreement` of them, and that seeds add no noise. Groups or rare classes raise it.
    """
    if n_rows < 1 or not 0 <= disagreement <= 1:
        raise ValueError(
            f"need n_rows ≥ 1 and disagreement in [0, 1]; got {n_rows}, {disagreement}"
        )
    return _NORMAL_POWER * (disagreement / n_rows + 2 / (n_rows + 2) ** 2) ** 0.5


def detectable_log_ratio(n_rows: int, correlation: float = 0.5) -> float:
    """The log ratio of RMSEs that `n_rows` test rows find with 80% power, for planning.

    It assumes independent rows, normal errors with this correlation between the two arms, and
    that seeds add no noise. Heavy tails or errors that persist in time raise it.
    """
    if n_rows < 1 or not -1 < correlation < 1:
        raise ValueError(f"need n_rows ≥ 1 and correlation in (-1, 1); got {n_rows}, {correlation}")
    return _NORMAL_POWER * ((1 - correlation**2) / n_rows) ** 0.5


def two_figures(count: float) -> int:
    """A count rounded up to two significant figures."""
    whole = ceil(count)
    return int(whole + -whole % 10 ** max(len(str(whole)) - 2, 0))


def what_would_find(gap: Gap, distance: float) -> str | None:
    """In words, the rows or seeds with which this study would find `distance` at 80% power."""
    sample = gap.sample
    if sample is None or not gap.std_error > 0:
        return None
    # An undecided study needs to grow, even if its few seeds hide that from the normal quantiles.
    left = min(distance / _NORMAL_POWER / gap.std_error, 0.8) ** 2
    if left * _MOST_GROWTH < 1:
        lacking = sample.repeat_name if sample.repeat_share > 0.5 else "rows"
        return f"over {_MOST_GROWTH:,} times the {lacking}"
    by_repeats, by_rows = sample.repeat_share, 1 - sample.repeat_share

    def rows(allowed: float) -> str:
        count = two_figures(sample.rows * by_rows / allowed)
        return f"about {count:,} test rows instead of {sample.rows:,}"

    def repeats(allowed: float) -> str:
        count = two_figures(sample.repeats * by_repeats / allowed)
        return f"about {count:,} {sample.repeat_name} instead of {sample.repeats}"

    if by_repeats <= left / 2:
        return rows(left - by_repeats)
    if by_rows <= left / 2:
        return repeats(left - by_rows) + ", not more rows" * bool(sample.rows)
    return f"{rows(left / 2)}, and {repeats(left / 2)}"
