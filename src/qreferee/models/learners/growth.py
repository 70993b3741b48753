"""Growing one decision tree on binned columns, for a forest and for boosting alike.

Each row has a weight, and a target for one of the tree's outputs. A leaf predicts the weighted
mean, and a split is worth the squared error that it removes. With classes as outputs that is Gini's
criterion. With Newton steps as targets and curvatures as weights, it is boosting's.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import boolean
from numba.extending import intrinsic

from qreferee.simulators.compiled import kernel
from qreferee.simulators.lanes import LANES, inlined, load, store

# A histogram's line holds the count of rows, their weight, and then each output's weighted sum.
_COUNT, _WEIGHT, _SUMS = 0, 1, 2
# A leaf with less curvature than this would take a wild Newton step.
_LEAST_WEIGHT = 1e-3
# Columns are counted in turns, since adding to one bin twice in a row makes the processor wait.
_COLUMNS_AT_ONCE = 4


class Binned(NamedTuple):
    """`bins` is (columns, rows). `lowest` and `highest`, (columns, bins), hold each bin's ends."""

    bins: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


class Limits(NamedTuple):
    """A split chooses among `columns` random columns. `leaves` is 0 for no limit."""

    columns: int
    leaf_rows: int
    depth: int
    leaves: int


class Tree(NamedTuple):
    """Nodes, the root first. A row goes to `left` up to the threshold, and else to `left + 1`.

    A leaf has no `left`, which is then 0. `value` is (nodes, outputs).
    """

    column: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    value: np.ndarray


def binned(z: np.ndarray, most: int) -> Binned:
    """Each column in at most `most` bins: one for each value, or else of about equal counts."""
    bins, ends = np.empty(z.shape[::-1], np.uint16), np.zeros((2, z.shape[1], most))
    for column, values in enumerate(z.T):
        order = values.argsort()
        _bin(values[order], order, bins[column], ends[0, column], ends[1, column])
    return Binned(bins, *ends[:, :, : bins.max() + 1].copy())


def grown(
    table: Binned,
    rows: np.ndarray,
    output: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    outputs: int,
    limits: Limits,
    seed: int = 0,
) -> Tree:
    """A tree fitted on `rows`. The other arrays have an entry for every row of the table."""
    return Tree(*_grow(*table, rows.copy(), output, target, weight, outputs, *limits, seed))


@kernel()
def add_predictions(
    z: np.ndarray,
    total: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    value: np.ndarray,
) -> None:
    """Add a tree's predictions to `total`, which is (outputs, rows)."""
    for row in range(len(z)):
        node = 0
        while left[node]:
            node = left[node] + (z[row, column[node]] > threshold[node])
        for k in range(len(total)):
            total[k, row] += value[node, k]


@kernel()
def _bin(
    values: np.ndarray, order: np.ndarray, bins: np.ndarray, lowest: np.ndarray, highest: np.ndarray
) -> None:
    distinct, most = 1, len(lowest)
    for i in range(1, len(values)):
        distinct += values[i] != values[i - 1]
    current, lowest[0] = 0, values[0]
    for i in range(len(values)):
        if i and values[i] != values[i - 1]:
            following = current + 1 if distinct <= most else i * most // len(values)
            if following > current:
                current, lowest[following] = following, values[i]
        bins[order[i]], highest[current] = current, values[i]


@intrinsic
def _lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        return builder.cttz(given[0], context.get_constant(boolean, True))

    return word(word), generate


@inlined
def _count(
    bins: np.ndarray,
    columns: np.ndarray,
    rows: np.ndarray,
    lines: np.ndarray,
    histograms: np.ndarray,
    filled: np.ndarray,
) -> None:
    """Add each row's line to its bin, in a histogram for each of these columns.

    `filled` gets a bit for each bin in use, so that a small node visits few.
    """
    length, vectors = histograms.shape[1], histograms.shape[2] // LANES
    is_small = len(rows) < length
    for v in range(vectors):
        for i in range(len(rows)):
            row, line = np.uint64(rows[i]), load(lines, i * vectors + v)
            for n in range(len(columns)):
                at = np.int64(bins[np.uint64(columns[n]), row])
                if is_small:
                    filled[n, np.uint64(at >> 6)] |= np.uint64(1) << np.uint64(at & 63)
                place = (n * length + at) * vectors + v
                store(histograms, place, load(histograms, place) + line)
    for n in range(len(columns)):
        for k in range(0 if is_small else length):
            filled[n, k >> 6] |= np.uint64(histograms[n, k, _COUNT] > 0) << np.uint64(k & 63)


@inlined
def _best_cut(
    histogram: np.ndarray,
    filled: np.ndarray,
    whole: np.ndarray,
    leaf_rows: int,
    below: np.ndarray,
    rival: float,
) -> tuple[float, int, int]:
    """One column's best cut: its merit, and the bins on either side. The merit is -1 if none is
    allowed, and -2 if the column is constant. Under the `rival` merit, the answer is only a bound.

    It empties `histogram` and `filled`.
    """
    count, weight, first, previous = 0.0, 0.0, 0.0, -1
    for k in range(_SUMS + 1, len(whole)):
        below[k] = 0
    # Starting just under the rival saves mispredicted branches, and leaves ties to the caller.
    best, last, following = min(rival, 0.999 * rival), 0, 0
    for word in range(len(filled)):
        bits, filled[word] = filled[word], 0
        while bits:
            at = np.uint64(64 * word) + _lowest_bit(bits)  # type: ignore[call-arg]
            bits &= bits - np.uint64(1)
            # The first output is kept apart, in registers, since most trees have no other.
            left, right = first**2, (whole[_SUMS] - first) ** 2
            for k in range(_SUMS + 1, len(whole)):
                left += below[k] ** 2
                right += (whole[k] - below[k]) ** 2
                below[k] += histogram[at, k]
                histogram[at, k] = 0
            rest, others = whole[_WEIGHT] - weight, whole[_COUNT] - count
            if min(count, others) >= leaf_rows and min(weight, rest) >= _LEAST_WEIGHT:
                merit = left * rest + right * weight
                if merit > best * weight * rest:
                    best, last, following = merit / (weight * rest), previous, np.int64(at)
            elif previous >= 0:
                best = max(best, -1.0)
            count += histogram[at, _COUNT]
            weight += histogram[at, _WEIGHT]
            first += histogram[at, _SUMS]
            histogram[at, _COUNT] = histogram[at, _WEIGHT] = histogram[at, _SUMS] = 0
            previous = np.int64(at)
    return best, last, following


@kernel(error_model="numpy")
def _grow(
    bins: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    rows: np.ndarray,
    output: np.ndarray,
    target: np.ndarray,
    weight: np.ndarray,
    outputs: int,
    columns: int,
    leaf_rows: int,
    depth: int,
    leaves: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    size = 2 * (leaves or len(rows))
    column, left, cut = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    start, end, level = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.int64)
    threshold, gain, value = np.zeros(size), np.zeros(size), np.zeros((size, outputs))
    width = LANES * -(-(_SUMS + outputs) // LANES)
    histograms = np.zeros((_COLUMNS_AT_ONCE, lowest.shape[1], width))
    filled = np.zeros((_COLUMNS_AT_ONCE, -(-lowest.shape[1] // 64)), np.uint64)
    whole, below = np.zeros(_SUMS + outputs), np.zeros(_SUMS + outputs)
    lines = np.empty((len(rows), width))
    order, state = np.arange(len(bins)), np.uint64(seed)
    waiting, n_waiting = np.zeros(size, np.int64), 0
    end[0], examined, nodes = len(rows), 0, 1

    while True:
        for node in range(examined, nodes):
            own, is_pure = rows[start[node] : end[node]], True
            for k in range(len(whole)):
                whole[k] = 0
            for i, row in enumerate(own):
                for v in range(width // LANES):
                    store(lines, i * (width // LANES) + v, 0.0)
                lines[i, _COUNT], lines[i, _WEIGHT] = 1, weight[row]
                lines[i, _SUMS + output[row]] = share = weight[row] * target[row]
                whole[_WEIGHT] += weight[row]
                whole[_SUMS + output[row]] += share
                is_pure &= (target[row] == target[own[0]]) & (output[row] == output[own[0]])
            whole[_COUNT] = len(own)
            unsplit = 0.0
            for k in range(outputs):
                value[node, k] = whole[_SUMS + k] / whole[_WEIGHT]
                unsplit += value[node, k] * whole[_SUMS + k]
            is_too_small = len(own) < 2 * leaf_rows or whole[_WEIGHT] < 2 * _LEAST_WEIGHT
            if is_pure or is_too_small or level[node] == depth or nodes == size - 1:
                continue
            best, tried = -2.0, 0
            # Constant columns do not end the search, as in scikit-learn.
            while tried < len(order) and (tried < columns or best == -2):
                stop = min(tried + _COLUMNS_AT_ONCE, max(columns, tried + 1), len(order))
                for n in range(tried, stop):
                    # The next of a random order, drawn by Knuth's linear congruential generator.
                    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
                    other = n + np.int64(state >> np.uint64(33)) % (len(order) - n)
                    order[n], order[other] = order[other], order[n]
                _count(bins, order[tried:stop], own, lines, histograms, filled)
                for n in range(stop - tried):
                    c = order[tried + n]
                    merit, last, after = _best_cut(
                        histograms[n], filled[n], whole, leaf_rows, below, best
                    )
                    if merit > best:
                        best, column[node], cut[node] = merit, c, last
                        middle = highest[c, last] / 2 + lowest[c, after] / 2
                        threshold[node] = middle if middle < lowest[c, after] else highest[c, last]
                tried = stop
            if best >= 0:
                gain[node], waiting[n_waiting] = best - unsplit, node
                n_waiting += 1
        if not n_waiting or nodes == size - 1:
            return (
                column[:nodes].copy(),
                threshold[:nodes].copy(),
                left[:nodes].copy(),
                value[:nodes].copy(),
            )

        # Under a limit on leaves the best split goes first. Without one, the order does not matter.
        n_waiting -= 1
        for n in range(n_waiting if leaves else 0):
            if gain[waiting[n]] > gain[waiting[n_waiting]]:
                waiting[n], waiting[n_waiting] = waiting[n_waiting], waiting[n]
        node = waiting[n_waiting]
        middle_row = start[node]
        for i in range(start[node], end[node]):
            row = rows[i]
            rows[i], rows[middle_row] = rows[middle_row], row
            middle_row += bins[column[node], row] <= cut[node]
        left[node], examined, nodes = nodes, nodes, nodes + 2
        start[examined], end[examined] = start[node], middle_row
        start[examined + 1], end[examined + 1] = middle_row, end[node]
        level[examined] = level[examined + 1] = level[node] + 1
