"""Exact moments of p(z) ∝ exp(−θ·f(z)) by passes over a tree of buckets.

Spins are measured as flips away from the most probable state, and a term by the chance that an odd
number of its spins are flipped. Those chances are sums of small positive numbers, so covariances
keep their digits when p has all but collapsed, where ⟨fg⟩ − ⟨f⟩⟨g⟩ would be rounding noise.
The innermost loops run over terms, which fill the vector lanes.
"""

import numpy as np

from qreferee.simulators.boltzmann.elimination import Plan
from qreferee.simulators.compiled import kernel


@kernel()
def _cell_costs(plan: Plan, theta: np.ndarray) -> np.ndarray:
    """Each cell's share of θ·f, from the terms that its bucket owns."""
    costs = np.zeros(2 * plan.entry_start[-1])
    for bucket in range(len(plan.spin_bit)):
        first, end = 2 * plan.entry_start[bucket], 2 * plan.entry_start[bucket + 1]
        for owned in range(plan.feature_start[bucket], plan.feature_start[bucket + 1]):
            weight, shift = theta[plan.features[owned]], plan.partner_shift[owned]
            for cell in range(end - first):
                costs[first + cell] += -weight if (cell ^ (cell >> shift)) & 1 else weight
    return costs


@kernel()
def _cells_of(plan: Plan, state: int) -> np.ndarray:
    """The cell of each bucket that agrees with an indexed state."""
    cells = np.empty(len(plan.spin_bit), np.int64)
    for bucket in range(len(cells)):
        entry = plan.entry_start[bucket]
        for place in range(plan.scope_bits.shape[1]):
            entry += (state >> plan.scope_bits[bucket, place] & 1) << place
        cells[bucket] = 2 * entry + (state >> plan.spin_bit[bucket] & 1)
    return cells


@kernel()
def lowest_state(plan: Plan, theta: np.ndarray) -> tuple[int, float]:
    """The lowest index that minimises θ·f, and how far above it the next best state lies."""
    costs = _cell_costs(plan, theta)
    best = np.zeros(plan.entry_start[-1])
    choices = np.zeros(len(best), np.int64)
    for bucket in range(len(plan.spin_bit)):
        first = 2 * plan.entry_start[bucket]
        for cell in range(first, 2 * plan.entry_start[bucket + 1]):
            bits = (cell & 1) << plan.spin_bit[bucket]
            for child in range(plan.child_start[bucket], plan.child_start[bucket + 1]):
                below = plan.links[plan.child_links[child] + cell - first]
                costs[cell] += best[below]
                bits |= choices[below]
            entry, cost = cell >> 1, costs[cell]
            if (
                not cell & 1
                or cost < best[entry]
                or (cost == best[entry] and bits < choices[entry])
            ):
                best[entry], choices[entry] = cost, bits
    # Any other state has a first bucket, counted from the root, at which it chooses otherwise.
    margin = np.inf
    for cell in _cells_of(plan, choices[-1]):
        margin = min(margin, costs[cell ^ 1] - costs[cell])
    return choices[-1], margin


@kernel(error_model="numpy")
def _conditionals(plan: Plan, theta: np.ndarray) -> np.ndarray:
    """p(spin | scope) for each cell, summed in logarithms so that no θ overflows."""
    table = _cell_costs(plan, theta)
    free_energy = np.zeros(plan.entry_start[-1])
    for bucket in range(len(plan.spin_bit)):
        first = plan.entry_start[bucket]
        for entry in range(first, plan.entry_start[bucket + 1]):
            kept, flipped = table[2 * entry], table[2 * entry + 1]
            for child in range(plan.child_start[bucket], plan.child_start[bucket + 1]):
                link = plan.child_links[child] + 2 * (entry - first)
                kept += free_energy[plan.links[link]]
                flipped += free_energy[plan.links[link + 1]]
            odds = np.exp(-abs(kept - flipped))
            free_energy[entry] = min(kept, flipped) - np.log1p(odds)
            likelier = 2 * entry + (flipped < kept)
            table[likelier] = 1 / (1 + odds)
            table[likelier ^ 1] = odds / (1 + odds)
    return table


@kernel()
def _odd_below(plan: Plan, conditionals: np.ndarray) -> np.ndarray:
    """P(a term has odd flips in a bucket's subtree | entry), shape (entries, terms)."""
    terms = len(plan.term_bits)
    below = np.zeros((plan.entry_start[-1], terms))
    odd = np.zeros(terms)
    for bucket in range(len(plan.spin_bit)):
        first = 2 * plan.entry_start[bucket]
        for cell in range(first, 2 * plan.entry_start[bucket + 1]):
            flipped, chance, entry = float(cell & 1), conditionals[cell], cell >> 1
            for t in range(terms):
                odd[t] = flipped * plan.touches[bucket, t]
            for child in range(plan.child_start[bucket], plan.child_start[bucket + 1]):
                link = plan.links[plan.child_links[child] + cell - first]
                for t in range(terms):
                    odd[t] += below[link, t] * (1 - 2 * odd[t])
            for t in range(terms):
                below[entry, t] += chance * odd[t]
    return below


@kernel()
def _both_odd(plan: Plan, conditionals: np.ndarray, below: np.ndarray) -> np.ndarray:
    """P(a model term and any term both have odd flips), shape (parameters, terms)."""
    terms = len(plan.term_bits)
    both = np.zeros((len(plan.features), terms))
    marginal = np.zeros(len(below))
    marginal[-1] = 1.0
    above = np.zeros((len(below), terms))  # P(entry, and odd flips outside the subtree)
    odd, others = np.zeros(terms), np.zeros(terms)
    for bucket in range(len(plan.spin_bit) - 1, -1, -1):
        first, last_child = 2 * plan.entry_start[bucket], plan.child_start[bucket + 1]
        for cell in range(2 * plan.entry_start[bucket + 1] - first):
            entry, chance = (first + cell) >> 1, conditionals[first + cell]
            weight, flipped = chance * marginal[entry], float(cell & 1)
            for t in range(terms):
                outside = chance * above[entry, t]
                odd[t] = outside + flipped * plan.touches[bucket, t] * (weight - 2 * outside)
            for child in range(plan.child_start[bucket], last_child):
                link = plan.links[plan.child_links[child] + cell]
                marginal[link] += weight
                for t in range(terms):
                    others[t] = odd[t]
                    odd[t] += below[link, t] * (weight - 2 * odd[t])
                for sibling in range(child + 1, last_child):
                    beside = plan.links[plan.child_links[sibling] + cell]
                    for t in range(terms):
                        others[t] += below[beside, t] * (weight - 2 * others[t])
                for t in range(terms):
                    above[link, t] += others[t]
            for owned in range(plan.feature_start[bucket], plan.feature_start[bucket + 1]):
                if (cell ^ (cell >> plan.partner_shift[owned])) & 1:
                    feature = plan.features[owned]
                    for t in range(terms):
                        both[feature, t] += odd[t]
    return both


@kernel()
def infer(
    plan: Plan,
    thetas: np.ndarray,
    target: np.ndarray,
    ground: int,
    energy: np.ndarray,
    pstar: np.ndarray,
    dominant_index: np.ndarray,
    dominant_probability: np.ndarray,
    gradient: np.ndarray,
    fisher: np.ndarray,
) -> None:
    """Fill the zeroed outputs for each row of `thetas`; an empty `gradient` skips derivatives."""
    terms, parameters = len(target), thetas.shape[1]
    signs, gauged = np.zeros(terms), np.zeros(parameters)
    for row in range(len(thetas)):
        mode = lowest_state(plan, thetas[row])[0]
        for t in range(terms):
            signs[t] = 1 - 2 * ((mode >> plan.term_bits[t, 0] ^ mode >> plan.term_bits[t, 1]) & 1)
        for a in range(parameters):
            gauged[a] = signs[a] * thetas[row, a]
        conditionals = _conditionals(plan, gauged)
        below = _odd_below(plan, conditionals)
        odd = below[-1]

        at_mode = excess = 0.0
        for t in range(terms):
            at_mode += target[t] * signs[t]
            excess -= 2 * target[t] * signs[t] * odd[t]
        energy[row], dominant_index[row] = at_mode + excess, mode
        pstar[row] = dominant_probability[row] = 1.0
        for cell in _cells_of(plan, mode ^ ground):
            pstar[row] *= conditionals[cell]
        for bucket in range(len(plan.spin_bit)):
            dominant_probability[row] *= conditionals[2 * plan.entry_start[bucket]]
        if len(gradient) == 0:
            continue

        covariance = _both_odd(plan, conditionals, below)
        for a in range(parameters):
            scale, mean, slope = 4 * signs[a], odd[a], 0.0
            for t in range(terms):
                covariance[a, t] = scale * signs[t] * (covariance[a, t] - mean * odd[t])
            for t in range(terms):
                slope -= covariance[a, t] * target[t]
            gradient[row, a] = slope
            for b in range(a + 1):
                fisher[row, a, b] = fisher[row, b, a] = (covariance[a, b] + covariance[b, a]) / 2
