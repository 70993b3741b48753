"""From the states in which photons leave a circuit to what its detectors report.

States and outcomes are arrays of counts, (states, modes).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, combinations, combinations_with_replacement
from math import comb

import numpy as np
from scipy.sparse import csr_array

from qreferee.simulators.backend import TooLarge
from qreferee.simulators.photonic.counts import MAX_FEATURES, minor_count

MAX_RESPONSES = 5_000_000  # pairs of a state and an outcome that it can give


def refuse_above(limit: int, size: int, what: str, remedy: str = "fewer photons or modes") -> None:
    if size > limit:
        raise TooLarge(
            f"The circuit has {size:,} {what}, and the limit is {limit:,}. Use {remedy}."
        )


def fock_states(n_modes: int, photons: Iterable[int], bunched: bool = True) -> np.ndarray:
    """The states of each number of photons in turn, in the order of Perceval and of MerLin."""
    counts = {n: minor_count(n_modes, n, n, bunched) for n in photons}
    remedy = "fewer photons or modes" + ", or only the unbunched outputs" * bunched
    refuse_above(MAX_FEATURES, sum(counts.values()), "output states", remedy)
    choose = combinations_with_replacement if bunched else combinations
    sectors = [np.zeros((count, n_modes), np.uint8) for count in counts.values()]
    for n, states in zip(counts, sectors, strict=True):
        modes = np.fromiter(chain.from_iterable(choose(range(n_modes), n)), np.int16)
        for photon in modes.reshape(len(states), n).T:
            states[np.arange(len(states)), photon] += 1
    return np.concatenate([np.empty((0, n_modes), np.uint8), *sectors])


def places_among(outcomes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of the wanted rows is among the outcomes, or −1."""
    known, asked = (
        np.ascontiguousarray(each, np.uint8).view(f"V{outcomes.shape[1]}").ravel()
        for each in (outcomes, wanted)
    )
    order = np.argsort(known)
    places = order[np.searchsorted(known, asked, sorter=order) % len(known)]
    return np.where(known[places] == asked, places, -1)


def loss_response(n_photons: int, survival: float) -> np.ndarray:
    """The chance that so many photons in a mode (rows) leave so many (columns)."""
    counts = range(n_photons + 1)
    return np.array([
        [comb(n, k) * survival**k * (1 - survival) ** max(n - k, 0) for k in counts] for n in counts
    ])  # fmt: skip


@dataclass(frozen=True)
class Detection:
    """What is reported of the output `states`, which are all of them or the unbunched ones.

    `response`, (states, outcomes), gives the chance of each outcome that is kept; probabilities are
    conditional on getting one of those. `summary`, (outcomes, outputs), gives each output as a mean
    over outcomes. None stands for the identity.
    """

    states: np.ndarray
    bunched: bool
    response: csr_array | None = None
    summary: csr_array | None = None

    @classmethod
    def of(
        cls,
        n_photons: int,
        outcomes: np.ndarray,
        responses: Sequence[np.ndarray],
        summary: csr_array | None = None,
        bunched: bool | None = None,
    ) -> "Detection":
        """`responses` holds a matrix for each mode, in the form of `loss_response`.

        Bunched states count if they can give an outcome, unless `bunched` says otherwise.
        """
        fewest = int(outcomes.sum(axis=1).min())
        if bunched is None:
            bunched = bool(fewest < n_photons or outcomes.max() > 1)
        states = fock_states(outcomes.shape[1], [n_photons], bunched)
        origins, seen, chances = _responded(states, responses, n_photons - fewest)
        places = places_among(outcomes, seen)
        kept, shape = places >= 0, (len(states), len(outcomes))
        # An outcome's chance is relative to those of the others, so a common factor changes none.
        if (
            np.array_equal(seen, states)
            and np.array_equal(outcomes, states)
            and not np.ptp(chances)
        ):
            return cls(states, bunched, None, summary)
        response = csr_array((chances[kept], (origins[kept], places[kept])), shape)
        return cls(states, bunched, response, summary)

    @property
    def n_outputs(self) -> int:
        last = self.response if self.summary is None else self.summary
        return len(self.states) if last is None else last.shape[1]

    @property
    def multiply_adds(self) -> int:
        matrices = (self.response, self.summary)
        return len(self.states) + sum(int(each.nnz) for each in matrices if each is not None)


def _responded(
    states: np.ndarray, responses: Sequence[np.ndarray], most_missed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each way in which a state can be seen: the state's number, the outcome and its chance."""
    origins, seen, chances = np.arange(len(states)), states, np.ones(len(states))
    missed = np.zeros(len(states), int)
    for mode, response in enumerate(responses):
        if np.array_equal(response, np.eye(len(response))):
            continue
        arrived = seen[:, mode].astype(int)
        spared = np.arange(len(response)) >= (missed + arrived - most_missed)[:, None]
        ways, counted = np.nonzero((response > 0)[arrived] & spared)
        refuse_above(MAX_RESPONSES, len(ways), "or more ways to lose or miss photons")
        origins, seen, arrived = origins[ways], seen[ways], arrived[ways]
        chances = chances[ways] * response[arrived, counted]
        missed, seen[:, mode] = missed[ways] + arrived - counted, counted
    return origins, seen, chances
