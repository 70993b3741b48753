"""Boltzmann-machine training by elimination, against Walsh–Hadamard enumeration of every state.

    python benchmarks/boltzmann.py          # instances 1, 7, 13 and 19: under a minute
    python benchmarks/boltzmann.py --all    # all 1,440 trajectories: several minutes

Both sides share the optimisers, the diagnostics and the eigenvalue routine, and record every
diagnostic at every state. Only the inference differs.
"""

import argparse
import resource
import time

import numba
import numpy as np
from timing import peak_megabytes, print_table

from qreferee.simulators.boltzmann.columns import stack
from qreferee.simulators.boltzmann.experiment import run_instance
from qreferee.simulators.boltzmann.instances import generate, instance_seeds
from qreferee.simulators.boltzmann.machine import Machine, Moments
from qreferee.simulators.boltzmann.settings import Ensemble, Training


@numba.njit
def walsh_hadamard(values):
    """In place, two levels a pass, for a length that is a power of four."""
    size = len(values)
    for i in range(0, size, 4):
        a, b, c, d = values[i], values[i + 1], values[i + 2], values[i + 3]
        values[i], values[i + 1] = (a + b) + (c + d), (a - b) + (c - d)
        values[i + 2], values[i + 3] = (a + b) - (c + d), (a - b) - (c - d)
    half = 4
    while half < size:
        blocks = values.reshape(-1, 4, half)
        for k in range(len(blocks)):
            for i in range(half):
                a, b, c, d = blocks[k, 0, i], blocks[k, 1, i], blocks[k, 2, i], blocks[k, 3, i]
                blocks[k, 0, i], blocks[k, 1, i] = (a + b) + (c + d), (a - b) + (c - d)
                blocks[k, 2, i], blocks[k, 3, i] = (a + b) - (c + d), (a - b) - (c - d)
        half *= 4


class EnumeratingMachine(Machine):
    """One transform turns θ into every state's exponent, and one more turns p into all moments."""

    def __init__(self, target, edges):
        self.target, self.coefficients = target, target.coefficients(edges)
        self.masks, cost_masks = self._masks(edges), self._masks(target.edges)
        self.cost = target.coefficients(target.edges)
        self.feature_pairs = self.masks[:, None] ^ self.masks
        self.cost_pairs = self.masks[:, None] ^ cost_masks
        self.work = np.empty(2**target.spins)
        self.costs = self._expand(cost_masks, self.cost).copy()

    def _masks(self, edges):
        bits = [1 << spin for spin in reversed(range(self.target.spins))]
        return np.array(bits + [bits[i] | bits[j] for i, j in edges])

    def _expand(self, masks, coefficients):
        self.work.fill(0.0)
        self.work[masks] = coefficients
        walsh_hadamard(self.work)
        return self.work

    def _weights(self, theta):
        weights = self._expand(self.masks, -theta)
        mode = weights.argmax()
        weights -= weights[mode]
        np.exp(weights, out=weights)
        total = weights.sum()
        return weights, total, mode, weights @ self.costs / total

    def _row(self, theta):
        weights, total, mode, energy = self._weights(theta)
        pstar = weights[self.target.ground_index] / total
        walsh_hadamard(weights)
        means = weights[self.masks] / total
        gradient = means * energy - weights[self.cost_pairs] @ self.cost / total
        fisher = weights[self.feature_pairs] / total - np.outer(means, means)
        return energy, pstar, mode, 1 / total, gradient, fisher

    def moments(self, thetas):
        return Moments(*map(np.array, zip(*map(self._row, thetas), strict=True)))

    def energies(self, thetas):
        return np.array([self._weights(theta)[3] for theta in thetas])


def instances_of(ensemble, part="confirmatory"):
    return [generate(ensemble, *item) for item in instance_seeds(ensemble, part).items()]


def measure(jobs, **options):
    """CPU seconds and the summaries of (instance, training) jobs, once everything is compiled."""
    run_instance(jobs[0][0], Training(max_states=2), **options)
    start = time.process_time()
    summaries = stack([run_instance(*job, **options).summaries for job in jobs])
    return time.process_time() - start, summaries


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="run the whole study on both sides")
    instances = instances_of(Ensemble())
    jobs = [(instance, Training()) for instance in instances]
    if not parser.parse_args().all:
        jobs = jobs[::6]
    large = [(instances_of(Ensemble(spins=32))[0], Training())]

    theirs, ours = measure(jobs, machine_class=EnumeratingMachine), measure(jobs)
    np.testing.assert_array_equal(ours[1]["success"], theirs[1]["success"])
    rows = []
    for label, (seconds, summaries), compared in [
        ("16 spins, Walsh–Hadamard enumeration", theirs, True),
        ("16 spins, elimination", ours, True),
        ("32 spins, elimination, one instance", measure(large), False),
    ]:
        steps = summaries["final_step"] + 1
        states, wins = int(steps.sum()), summaries["success"].sum()
        speedup = theirs[0] / seconds if compared else "n/a"
        rows.append(
            [label, len(steps), wins, states, seconds, round(1e6 * seconds / states), speedup]
        )
    headings = ["Run", "Trajectories", "Successes", "States", "CPU s", "µs per state", "Speed-up"]
    print_table(headings, rows)
    allocated = peak_megabytes(lambda: run_instance(*jobs[0]))
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    print(f"\nOne 16-spin instance allocates {allocated:.0f} MB at its peak.")
    print(f"The whole process peaked at {resident:.0f} MB.")


if __name__ == "__main__":
    main()
