"""Scores that are no mean over rows (ROC AUC, average precision, F1), and each row's part in them.

Each such score of one class against the rest is a ratio of two totals. A `ScoreRatio` holds the
totals and what each row adds to them, so the score without any one row costs no more than a sort.
The last axis of every array runs over rows, and any leading axes are a batch.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ScoreRatio:
    """A score `won / possible`. Without a row, they fall by its `own_won` and `own_possible`."""

    won: np.ndarray
    possible: np.ndarray
    own_won: np.ndarray
    own_possible: np.ndarray

    @property
    def score(self) -> np.ndarray:
        return self.won / self.possible

    @property
    def left_out(self) -> np.ndarray:
        """The score without each row, or with it if nothing would be left to score."""
        won = self.won[..., None] - self.own_won
        possible = self.possible[..., None] - self.own_possible
        return np.where(possible > 0, won / np.maximum(possible, 1), self.score[..., None])


class _Ranking:
    """Rows from the highest score to the lowest. Each row's ties run from `start` up to `stop`."""

    def __init__(self, scores: np.ndarray) -> None:
        self.order = np.argsort(-scores, axis=-1)
        ranked = np.take_along_axis(scores, self.order, axis=-1)
        places = np.arange(scores.shape[-1])
        opens = np.ones(scores.shape, dtype=bool)
        opens[..., 1:] = ranked[..., 1:] != ranked[..., :-1]
        closes = np.where(np.roll(opens, -1, axis=-1), places + 1, len(places))
        self.start = np.maximum.accumulate(opens * places, axis=-1)
        self.stop = np.minimum.accumulate(closes[..., ::-1], axis=-1)[..., ::-1]

    @staticmethod
    def total_before(values: np.ndarray, places: np.ndarray) -> np.ndarray:
        totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
        np.cumsum(values, axis=-1, out=totals[..., 1:])
        return np.take_along_axis(totals, places, axis=-1)

    def by_row(self, ranked: np.ndarray) -> np.ndarray:
        restored = np.empty_like(ranked)
        np.put_along_axis(restored, self.order, ranked, axis=-1)
        return restored


def roc_auc(scores: np.ndarray, positive: np.ndarray) -> ScoreRatio:
    """Pairs of a positive and a negative row that are in the right order. A tie wins a half."""
    ranking = _Ranking(scores)
    hits, positives, negatives = positive[ranking.order], positive.sum(), (~positive).sum()
    above = (
        ranking.total_before(hits, ranking.start) + ranking.total_before(hits, ranking.stop)
    ) / 2
    negatives_below = negatives - ((ranking.start + ranking.stop) / 2 - above)
    own_won = np.where(hits, negatives_below, above)
    return ScoreRatio(
        own_won.sum(axis=-1) / 2,
        np.asarray(positives * negatives),
        ranking.by_row(own_won),
        np.where(positive, negatives, positives),
    )


def average_precision(scores: np.ndarray, positive: np.ndarray) -> ScoreRatio:
    """The precision at each positive row's own score, summed over those rows."""
    ranking = _Ranking(scores)
    hits, flagged = positive[ranking.order], ranking.stop
    found = ranking.total_before(hits, flagged)
    precision = hits * found / flagged

    def lost_from_here_down(remaining: np.ndarray) -> np.ndarray:
        lost = precision - remaining
        return lost.sum(axis=-1, keepdims=True) - ranking.total_before(lost, ranking.start)

    less_a_hit, less_a_miss = (hits * n / np.maximum(flagged - 1, 1) for n in (found - 1, found))
    own_won = np.where(
        hits, lost_from_here_down(less_a_hit) + less_a_hit, lost_from_here_down(less_a_miss)
    )
    return ScoreRatio(
        precision.sum(axis=-1), np.asarray(positive.sum()), ranking.by_row(own_won), positive * 1
    )


def f1(flagged: np.ndarray, positive: np.ndarray) -> ScoreRatio:
    """Twice the true positives, over the rows that are flagged plus those that are positive."""
    own_won, own_possible = 2.0 * (flagged & positive), 1.0 * flagged + positive
    return ScoreRatio(own_won.sum(axis=-1), own_possible.sum(axis=-1), own_won, own_possible)


def within_folds(
    tally: Callable[[np.ndarray, np.ndarray], ScoreRatio],
    scores: np.ndarray,
    positive: np.ndarray,
    folds: np.ndarray | None,
) -> ScoreRatio:
    """A ranking score that sets a row only against those of its fold, which one model scored.

    If no fold holds both kinds of row, as when each holds one row, all rows are ranked together.
    """
    members = [] if folds is None else [np.flatnonzero(folds == f) for f in np.unique(folds)]
    mixed = [rows for rows in members if 0 < positive[rows].sum() < len(rows)]
    if not mixed:
        return tally(scores, positive)
    won, possible = np.zeros(scores.shape[:-1]), np.zeros(())
    own_won, own_possible = np.zeros(scores.shape), np.zeros(len(positive))
    for rows in mixed:
        part = tally(scores[..., rows], positive[rows])
        won, possible = won + part.won, possible + part.possible
        own_won[..., rows], own_possible[rows] = part.own_won, part.own_possible
    return ScoreRatio(won, possible, own_won, own_possible)


def pseudo_values(tallies: Sequence[ScoreRatio], target: np.ndarray) -> np.ndarray:
    """A value for each row, which is to the mean of these scores what a hit is to accuracy.

    The mean of the classes' means is the score, and its variance within classes is the jackknife's.
    For ROC AUC that is DeLong's variance.
    """
    score = np.mean([tally.score for tally in tallies], axis=0)
    left_out = sum(tally.left_out for tally in tallies) / np.float64(len(tallies))
    _, classes, counts = np.unique(target, return_inverse=True, return_counts=True)
    centres = left_out @ (classes[:, None] == np.arange(len(counts))) / counts
    return score[..., None] + len(counts) * (counts - 1)[classes] * (
        centres[..., classes] - left_out
    )
