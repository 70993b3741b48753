"""Does the quantum part of a model help? Frozen protocols, fair rivals, verifiable verdicts."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line and each job import only what they need.
_HOMES = {
    "Circuit": "qreferee.circuits.circuit",
    "IsingReservoir": "qreferee.models.ising_reservoir",
    "PhotonicReservoir": "qreferee.models.photonic_reservoir",
    "accelerate": "qreferee.hybrids.acceleration",
    "compare": "qreferee.statistics.comparison",
    "judge": "qreferee.api.judging",
    "referee": "qreferee.api.refereeing",
}
__all__ = [
    "Circuit",
    "IsingReservoir",
    "PhotonicReservoir",
    "accelerate",
    "compare",
    "judge",
    "referee",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qreferee' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
