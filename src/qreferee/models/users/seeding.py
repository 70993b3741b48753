"""One seed, one model: seed every source of chance that users' code commonly draws from."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

Restore = Callable[[], Any]
_QISKIT = "qiskit_machine_learning.utils.algorithm_globals"


def _global_states() -> dict[str, Restore]:
    """For each global generator, a call that puts it back as it is now."""
    import numpy as np

    states: dict[str, Restore] = {
        "random": partial(random.setstate, random.getstate()),
        "numpy": partial(np.random.set_state, np.random.get_state()),  # noqa: NPY002
    }
    if torch := sys.modules.get("torch"):
        states["torch"] = partial(torch.set_rng_state, torch.get_rng_state())
    if qiskit := sys.modules.get(_QISKIT):
        held = vars(qiskit.algorithm_globals)
        states["qiskit"] = partial(held.update, dict(held))
    return states


class Streams:
    """One model's own run of the global generators of Python, NumPy, Torch and Qiskit.

    They carry on from call to call, whatever other models draw between, and the caller's are
    left as they were. A NumPy generator that is made without a seed takes one from them.
    """

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._paused: dict[str, Restore] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        import numpy as np

        outside = _global_states()
        seeders: dict[str, Callable[[int], Any]] = {
            "random": random.seed,
            "numpy": np.random.seed,
            "torch": lambda seed: sys.modules["torch"].default_generator.manual_seed(seed),
            # It then makes a new NumPy generator, as it does when the model is first to import it.
            "qiskit": lambda _: setattr(
                sys.modules[_QISKIT].algorithm_globals, "random_seed", None
            ),
        }
        for name in outside:
            self._paused.get(name, partial(seeders[name], self._seed))()
        # Every NumPy generator asks this one function for the entropy that stands in for a seed.
        module: Any = np.random.bit_generator
        entropy, module.randbits = module.randbits, random.getrandbits
        try:
            yield
        finally:
            module.randbits = entropy
            self._paused = _global_states()
            for restore in outside.values():
                restore()


def rewinders(values: Iterable[Any]) -> list[Restore]:
    """For each generator among `values`, a call that puts it back as it is now."""
    import numpy as np

    found: list[Restore] = []
    for value in values:
        kind = type(value)
        if issubclass(kind, np.random.Generator):
            found.append(partial(setattr, value.bit_generator, "state", value.bit_generator.state))
        elif issubclass(kind, np.random.RandomState):
            found.append(partial(value.set_state, value.get_state()))
        elif kind is random.Random:
            found.append(partial(value.setstate, value.getstate()))
        elif (torch := sys.modules.get("torch")) and issubclass(kind, torch.Generator):
            found.append(partial(value.set_state, value.get_state()))
    return found
