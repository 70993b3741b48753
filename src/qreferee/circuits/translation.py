"""What reading a circuit gives: a back end for each way of running it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from qreferee.simulators.backend import Backend
from qreferee.simulators.gates.program import Gate, Program


class RunOptions(NamedTuple):
    """One way to run a circuit: as itself or as a twin, and with or without a noise channel.

    `measures` replaces its outputs, by "bloch" vectors, all "paulis" words or its "state".
    `bond` asks for matrix product states that are cut to this bond dimension.
    `closing` gates follow its own.
    """

    twin: str | None = None
    channel: str | None = None
    noise: float = 0.0
    measures: str | None = None
    bond: int | None = None
    closing: tuple[Gate, ...] = ()


@dataclass(frozen=True)
class Translation:
    """A circuit in the form that we run. `make` makes its back ends, each of which is kept.

    `programs` are gate lists: the only one if it is traced, or else those of some rows, or none.
    """

    make: Callable[[RunOptions], Backend]
    programs: tuple[Program, ...]
    n_outputs: int
    untraced_reason: str | None = None
    _made: dict[RunOptions, Backend] = field(default_factory=dict)

    def backend(self, options: RunOptions) -> Backend:
        if options not in self._made:
            self._made[options] = self.make(options)
        return self._made[options]
