"""The smallest gap that a test set can find, estimated before any arm has run."""

# Normal quantiles at 97.5% and 80%: standard errors needed for 80% power at the 5% level.
_NORMAL_POWER = 1.959964 + 0.841621


def detectable_gap(n_rows: int, disagreement: float = 0.1) -> float:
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
