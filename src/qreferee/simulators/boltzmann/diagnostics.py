"""What is stored about each state of a trajectory, and which last states are traps."""

import numpy as np

from qreferee.simulators.boltzmann.columns import Columns
from qreferee.simulators.boltzmann.elimination import term_bits, term_values
from qreferee.simulators.boltzmann.instances import Target
from qreferee.simulators.boltzmann.machine import Machine
from qreferee.simulators.boltzmann.settings import Training
from qreferee.simulators.boltzmann.spectrum import kept_spectrum

TINY = 1e-300


def diagnose(machine: Machine, states: Columns, training: Training) -> Columns:
    """Reduce the vectors and matrices of each state to numbers.

    `states` holds the fields of `Moments`, `theta`, `update`, `first_gradient` and `direction`
    and `natural_rank`, which only the natural gradient fills.
    """
    target, c, theta = machine.target, machine.coefficients, states["theta"]
    gradient_rms = _rms(states["gradient"])
    beta = ray_coordinate(theta, c)
    transverse = np.linalg.norm(theta - beta[:, None] * c, axis=1)
    rank, least, greatest = kept_spectrum(states["fisher"], training.rank_cutoff)
    omitted = np.linalg.norm(states["gradient"] + states["fisher"] @ c, axis=1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return {
            "gap": states["energy"] - target.ground_energy,
            "dominant_index": states["dominant_index"],
            "dominant_probability": states["dominant_probability"],
            **_describe_dominant(target, states["dominant_index"], training.energy_tolerance),
            "gradient_rms": gradient_rms,
            "gradient_ratio": gradient_rms / np.maximum(_rms(states["first_gradient"]), TINY),
            "target_cosine": _cosine(theta, c),
            "target_beta": beta,
            "transverse_norm": transverse,
            "transverse_ratio": transverse / np.maximum(np.abs(beta) * np.linalg.norm(c), TINY),
            "fisher_rank": rank,
            "fisher_min_kept": least,
            "fisher_max": greatest,
            "fisher_condition": np.where(rank > 0, greatest / least, np.inf),
            "update_norm": np.linalg.norm(states["update"], axis=1),
            "update_target_cosine": _cosine(states["update"], c),
            "omitted_cost_covariance_norm": omitted,
            "exact_natural_target_cosine": _cosine(states["direction"], c),
            "natural_rank": states["natural_rank"],
        }


def trap_conditions(states: Columns, training: Training) -> Columns:
    """One flag per condition of a boundary trap; a trap meets all six."""
    trap = training.trap
    return {
        "trap_high_energy": states["gap"] > trap.min_gap,
        "trap_excited": states["dominant_gap"] > training.energy_tolerance,
        "trap_concentrated": states["dominant_probability"] >= trap.min_dominant_probability,
        "trap_ground_rare": states["pstar"] <= trap.max_pstar,
        "trap_ill_conditioned": states["fisher_condition"] >= trap.min_fisher_condition,
        "trap_flat": states["gradient_ratio"] <= trap.max_gradient_ratio,
    }


def ray_coordinate(thetas: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The β that brings βc nearest to each row."""
    return (thetas * c).sum(axis=1) / (c * c).sum()


def _describe_dominant(target: Target, index: np.ndarray, tolerance: float) -> Columns:
    # A trajectory has few distinct dominant states.
    distinct, rows = np.unique(index, return_inverse=True)
    bits, cost = term_bits(target.spins, target.edges), target.coefficients(target.edges)
    terms = term_values(bits, distinct) * cost
    energy = terms.sum(axis=1)
    holds_spin = (bits[:, :, None] == np.arange(target.spins)).any(axis=1)
    flip_changes = -2 * terms @ holds_spin
    return {
        "dominant_energy": energy[rows],
        "dominant_gap": energy[rows] - target.ground_energy,
        "dominant_hamming": np.bitwise_count(index ^ target.ground_index).astype(np.int64),
        "dominant_local_min": (flip_changes >= -tolerance).all(axis=1)[rows],
    }


def _rms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(vectors**2, axis=1))


def _cosine(vectors: np.ndarray, c: np.ndarray) -> np.ndarray:
    """NaN for a zero vector."""
    return (vectors * c).sum(axis=1) / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(c))
