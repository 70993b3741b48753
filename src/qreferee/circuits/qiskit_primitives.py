"""How a Qiskit sampler or estimator would run a circuit. No job is ever sent to one."""

from copy import copy
from dataclasses import dataclass
from math import ceil
from typing import Any

from qiskit.primitives import BackendEstimatorV2, StatevectorEstimator, StatevectorSampler

from qreferee.errors import ModelError

_LIBRARIES = ("qiskit", "qiskit_aer", "qiskit_ibm_runtime", "qiskit_machine_learning")
_FAKE_DEVICES = {"GenericBackendV2", "FakeBackendV2"}
# What IBM's runtime primitives take when no number is given.
_RUNTIME_SHOTS = 4096
_INSTEAD = "Give it a StatevectorSampler, a StatevectorEstimator or one of Aer's primitives."


@dataclass(frozen=True)
class Execution:
    """The shots and Aer noise model of a run. Either is None if there is none.

    Some estimators draw no shots, and add Gaussian errors of the size `precision` to exact values.
    Their `shots` are those that would give a Pauli's value that precision.
    """

    shots: int | None = None
    noise: Any = None
    precision: float = 0.0


def of_sampler(sampler: Any, shots: int | None = None) -> Execution:
    """`shots` are those that the caller asks for with each job, if it does."""
    noise = noise_of(sampler)
    if getattr(sampler, "_exact_mode", False):
        return Execution()
    stated = (
        shots,
        getattr(sampler, "default_shots", None),
        getattr(getattr(sampler, "options", None), "default_shots", None),
    )
    return Execution(next((n for n in stated if isinstance(n, int)), _RUNTIME_SHOTS), noise)


def of_estimator(estimator: Any, precision: float | None) -> Execution:
    """`precision` is that which the caller asks for with each job, if it does."""
    noise = noise_of(estimator)
    draws_shots = isinstance(estimator, BackendEstimatorV2) or _home(estimator).endswith("runtime")
    if noise is not None and not draws_shots:
        noise = _without_readout(noise)
    if precision is None:
        holder = estimator if isinstance(estimator, StatevectorEstimator) else estimator.options
        precision = holder.default_precision or 0.0
    if not precision or getattr(estimator, "_exact_mode", False):
        return Execution(noise=noise)
    return Execution(ceil(1 / precision**2), noise, 0.0 if draws_shots else precision)


def _without_readout(noise: Any) -> Any:
    """Aer's estimator reads its values from the state, and so makes no errors in measuring."""
    own = copy(noise)
    own._default_readout_error, own._local_readout_errors = None, {}
    for name in ("_default_quantum_errors", "_local_quantum_errors"):
        errors = getattr(noise, name)
        setattr(own, name, {gate: errors[gate] for gate in errors if gate != "measure"})
    return own


def _home(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def noise_of(primitive: Any) -> Any:
    """The noise model under which a primitive runs, or None if it is ideal."""
    name = type(primitive).__name__
    if _home(primitive) in _LIBRARIES:
        if isinstance(primitive, StatevectorSampler | StatevectorEstimator):
            return None
        # Aer's primitives have no public way to ask for their backend.
        if (backend := getattr(primitive, "_backend", None)) is not None:
            of_each_run = getattr(primitive.options, "run_options", None) or {}
            noise = _noise_of_backend(backend, of_each_run) or _noise_of_runtime(primitive.options)
            return None if noise is None or noise.is_ideal() else noise
    raise ModelError(
        f"It runs on a {name}, which may add noise or send jobs to a device, and qreferee cannot "
        f"see which. {_INSTEAD}"
    )


def _noise_of_runtime(options: Any) -> Any:
    return getattr(getattr(options, "simulator", None), "noise_model", None) or None


def _noise_of_backend(backend: Any, of_each_run: dict[str, Any]) -> Any:
    kinds = {kind.__name__ for kind in type(backend).__mro__}
    if "BasicSimulator" in kinds:
        return None
    if kinds & _FAKE_DEVICES:
        from qiskit_aer.noise import NoiseModel

        return NoiseModel.from_backend(backend)
    if "AerBackend" not in kinds:
        raise ModelError(
            f"It runs on a {type(backend).__name__}, which is a real device or a service with "
            "noise of its own. A trial takes millions of circuits, so qreferee sends none. "
            f"{_INSTEAD}"
        )
    options = dict(backend.options.items()) | of_each_run
    if options.get("matrix_product_state_max_bond_dimension"):
        raise ModelError(
            "Its Aer backend truncates the state, which acts as noise. Remove "
            "`matrix_product_state_max_bond_dimension`, or pass the circuit itself with `bond`."
        )
    return options.get("noise_model")
