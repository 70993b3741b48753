"""Find the few rows, if there are any, that weigh enough to settle a gap by themselves."""

from collections.abc import Callable

import numpy as np

from qreferee.statistics.gap import Gap, Handful
from qreferee.statistics.rows import Codes, Floats

_MOST_ROWS = 10
# Rows are heavy if the worst 2% hold two thirds of the loss, or the worst 5% hold nine tenths.
_HEAVY_SHARES = {0.02: 2 / 3, 0.05: 0.9}
_MOST_WILD_ROWS = 30
_WILD_SHARE = 0.999
_THIN_CLASS = 2


def wild_targets(target: Floats, power: int) -> Handful | None:
    """Targets so far out that the rest are a rounding error beside them.

    Their like among the training rows ruin every fit, so the other rows cannot be judged either.
    """
    distances = np.abs(target - np.median(target))
    if not (most := min(_MOST_WILD_ROWS, len(target) // 10)) or not distances.any():
        return None
    held = np.cumsum(np.sort((distances / distances.max()) ** power)[::-1])
    count = int(np.searchsorted(held, _WILD_SHARE * held[-1])) + 1
    if count > most:
        return None
    return Handful(f"{_rows(count)} whose targets dwarf all the others", None)


def heavy_losses(losses: Floats, gap_of: Callable[[Floats], Gap]) -> Handful | None:
    """Rows that hold most of an arm's loss, from losses of shape (arms, seeds, rows)."""
    limits = [
        (min(_MOST_ROWS, int(part * losses.shape[2])), held) for part, held in _HEAVY_SHARES.items()
    ]
    totals = losses.sum(axis=2, keepdims=True)
    shares = (losses / np.where(totals > 0, totals, 1)).mean(axis=1)
    heavy = np.zeros(losses.shape[2], dtype=bool)
    for arm in shares:
        worst = np.argsort(-arm)[: limits[-1][0]]
        if any(arm[worst[:count]].sum() > held for count, held in limits):
            heavy[worst[arm[worst] > 1 / len(arm)]] = True
    if not heavy.any() or heavy.mean() > 0.5:
        return None
    # Given the mean loss of the others, they drop out of the gap, and groups and blocks stay whole.
    without = np.where(heavy, losses[..., ~heavy].mean(axis=2, keepdims=True), losses)
    return Handful(f"{_rows(int(heavy.sum()))} holding most of an arm's error", gap_of(without))


def thin_classes(classes: Codes, gap_of: Callable[[np.ndarray], Gap]) -> Handful | None:
    """The rows of classes with one or two rows each. `gap_of` takes a mask of the rows to keep."""
    counts = np.bincount(classes)
    kept = counts[classes] > _THIN_CLASS
    if not 0 < (count := int(np.sum(~kept))) <= _MOST_ROWS:
        return None
    thin = np.sum(counts <= _THIN_CLASS)
    rows = f"the {_rows(count)} of {'a rare class' if thin == 1 else f'{thin} rare classes'}"
    return Handful(rows, gap_of(kept) if len(counts) - thin >= 2 else None)


def _rows(count: int) -> str:
    return f"{count} test row{'s' * (count > 1)}"
