"""SplitMix64, the hash behind fingerprints and splits. No library upgrade can change it."""

import numpy as np


def mix(state: np.ndarray, step: int = 1) -> np.ndarray:
    """The generator's output after `step` steps from each uint64 state."""
    state = state + np.uint64(step * 0x9E3779B97F4A7C15 % 2**64)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
