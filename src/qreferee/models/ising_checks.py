"""What an `IsingReservoir` may be asked to do, and the errors for what it may not."""

from typing import Any

import numpy as np

from qreferee.models.checks import check_choice, finite_number, whole_number
from qreferee.simulators.channels import CHANNELS
from qreferee.simulators.ising import counts
from qreferee.simulators.ising.draws import FAMILIES

_CHOICES: dict[str, tuple[Any, ...]] = {
    "family": tuple(FAMILIES),
    "observables": ("fixed", "random", "optimised", "pool"),
    "dynamics": ("quantum", "spins", "haar", "none"),
    "channel": (None, *CHANNELS),
    "force_state_vector": (False, True),
}


def holds_whole_state(model: Any) -> bool:
    """Whether one Bloch vector for each qubit will not do."""
    coupled = model.dynamics == "quantum" and model.coupling != 0
    return bool(coupled or model.dynamics == "haar" or model.force_state_vector)


def check_parameters(model: Any) -> None:
    for name, choices in _CHOICES.items():
        check_choice(name, getattr(model, name), choices)
    for name in ("coupling", "time", "gain"):
        finite_number(name, getattr(model, name))
    whole_number("n_qubits", model.n_qubits, counts.MIN_QUBITS)
    whole_number("steps", model.steps)
    finite_number("noise", model.noise, 0, 1)
    if model.shots is not None:
        whole_number("shots", model.shots, 1, counts.MAX_SHOTS)
    if model.n_jobs not in (None, -1):
        whole_number("n_jobs", model.n_jobs)
    if model.noise and model.channel is None:
        raise ValueError(f"noise={model.noise} needs a channel: one of {', '.join(CHANNELS)}.")
    if model.noise and model.dynamics == "haar":
        raise ValueError("Noise acts after each step, and 'haar' has no steps; set noise=0.")
    if model.force_state_vector and model.dynamics == "spins":
        raise ValueError("Classical spins have no state vector; leave force_state_vector off.")
    _check_size(model)
    if model.n_observables is not None:
        _check_observable_count(model)


def _check_size(model: Any) -> None:
    if model.dynamics == "haar":
        limit, held = counts.MAX_HAAR_QUBITS, "a Haar-random unitary"
    elif model.noise and holds_whole_state(model):
        limit, held = counts.MAX_NOISY_QUBITS, "a density matrix"
    else:
        limit, held = counts.MAX_QUBITS, "a state vector"
    if model.n_qubits > limit:
        raise ValueError(
            f"n_qubits={model.n_qubits} is over the limit of {limit}, past which {held} "
            "takes too much memory. Use fewer qubits: more inputs only add layers."
        )


def _check_observable_count(model: Any) -> None:
    pool = counts.pool_count(model.n_qubits)
    whole_number("n_observables", model.n_observables, 1, pool)
    implied = {"fixed": counts.fixed_count(model.n_qubits), "pool": pool}.get(model.observables)
    if implied not in (None, model.n_observables):
        raise ValueError(
            f"observables={model.observables!r} gives {implied} features, not n_observables="
            f"{model.n_observables}. Leave n_observables out, or use 'random' or 'optimised'."
        )


def checked_hamiltonian(model: Any) -> tuple[np.ndarray, np.ndarray]:
    """J and h as they are now, since a user may have overwritten them."""
    size = model.n_qubits
    couplings = np.ascontiguousarray(model.couplings_, dtype=float)
    fields = np.ascontiguousarray(model.fields_, dtype=float)
    if couplings.shape != (size, size) or fields.shape != (size,) or size != model._fitted_qubits:
        raise ValueError(
            f"n_qubits={size} needs a fit at that size, with couplings_ of shape {(size, size)} "
            f"and fields_ of shape {(size,)}; got {couplings.shape} and {fields.shape}."
        )
    if not (np.isfinite(couplings).all() and np.isfinite(fields).all()):
        raise ValueError("couplings_ and fields_ must be finite.")
    if couplings.diagonal().any() or np.abs(couplings - couplings.T).max() > 1e-12:
        raise ValueError("couplings_ must be symmetric, with zeros on its diagonal.")
    return couplings, fields
