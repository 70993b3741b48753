"""What a circuit brings that may have been fitted on the rows: its weights and written angles."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.models.contract import CHECKING_DRAWS
from qreferee.store.digests import digest_bytes


def as_drawn(circuit: Circuit, seed: int, draw: int) -> Circuit:
    """The circuit for one draw. Tuning keeps its written angles, and only a check redraws them."""
    return _redrawn(circuit, seed, draw) if draw >= CHECKING_DRAWS.start else circuit


@lru_cache(maxsize=16)
def _redrawn(circuit: Circuit, seed: int, draw: int) -> Circuit:
    return circuit.redrawn(np.random.default_rng([seed, draw, 1]))


def digest_of_given(circuits: Iterable[Circuit], *untrained: np.ndarray) -> dict[str, str]:
    """The diagnostic that asks for a check, if these circuits have any such numbers."""
    given = np.concatenate([np.empty(0), *untrained, *(each.written_angles for each in circuits)])
    return {"weights_digest": digest_bytes(given.tobytes())[:16]} if len(given) else {}
