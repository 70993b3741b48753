"""What every library's circuit offers to the code that reads, checks and runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from copy import copy
from numbers import Real
from typing import Any

import numpy as np

from qreferee.circuits.folding import FOLDED_QUBITS
from qreferee.circuits.symbols import Trace, Untraceable
from qreferee.circuits.translation import Translation
from qreferee.circuits.twin_names import QUBIT_TWINS
from qreferee.circuits.weights import WeightLayout
from qreferee.errors import ModelError
from qreferee.simulators.gates.program import MAX_QUBITS, Program
from qreferee.simulators.gates.qubit_backend import counted_qubits

REDRAWN = (
    "The same row gives different outputs, because the circuit draws random gates or "
    "angles each time it is called. Draw them once, outside the circuit, or give a seed "
    "to whatever draws them."
)
NOISE_MISSES = "It ran without noise, since none of the noise model's errors acts on its gates."

# Past these, the library takes too long for a state vector and for a density matrix.
_MOST_QUBITS_CHECKED_WHOLE, _MOST_NOISY_QUBITS_CHECKED_WHOLE = 14, 7

RowMaker = Callable[[np.random.Generator, int], np.ndarray]


def _unit_vector(rng: np.random.Generator, length: int) -> np.ndarray:
    row = rng.normal(size=length)
    return row / np.linalg.norm(row)


# Made-up rows, of which a circuit must accept some kind: arcsin needs the first, amplitudes the
# third, and a basis state the fourth.
KINDS_OF_ROW: tuple[RowMaker, ...] = (
    lambda rng, length: rng.uniform(0.05, 0.95, length),
    lambda rng, length: rng.normal(0, 2, length),
    _unit_vector,
    lambda rng, length: rng.integers(0, 2, length).astype(float),
    lambda rng, length: rng.integers(1, 4, length).astype(float),
    lambda rng, length: rng.uniform(2, 200, length),
)


class Source(ABC):
    """A user's circuit in its own library, as a function of one row and the flat weights.

    A circuit of two rows takes them joined into one, and `n_inputs` is the length of each.
    A circuit that is not made of qubits gives its `own_translation`, `twins`, `resource` and
    `size`, and needs no `program` or `density_matrix`.
    """

    library: str
    n_inputs: int
    n_qubits: int = 0
    layout: WeightLayout
    weights_drawn: bool
    row_arguments: tuple[str, ...]
    from_variables: tuple[str, ...] = ()
    takes_two_rows = False
    # Whether its library calls it a kernel, so that it need not prove to be symmetric.
    is_declared_kernel = False
    shots: int | None = None
    # Whether it is a function, which might draw other gates on each call.
    may_be_random = False
    # Whether its device gives only estimates from shots.
    samples_outputs = False
    # Whether any noise acts on it, and the strength of that which is added after each gate.
    noisy = False
    depolarising = 0.0
    # How many qubits its gate list has after its own, and which of its own end as measured.
    n_helpers = 0
    collapsed: tuple[int, ...] = ()
    # Whether it begins by loading amplitudes.
    prepares_state = False
    # What `reading.read` keeps of it, so that a check on more rows repeats no work.
    readings: Any = None
    # Its twins' names, each with a label in words, and what they lack.
    twins: Mapping[str, str] = QUBIT_TWINS
    resource = "entanglement"
    # Sentences on how what runs differs from what was given.
    departures: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        return counted_qubits(self.n_qubits)

    @property
    def row_length(self) -> int:
        return self.n_inputs * (1 + self.takes_two_rows)

    def own_translation(self, rows: np.ndarray | None) -> Translation | None:
        """Its back ends, checked on these rows or on made-up ones. None asks for a gate list."""
        return None

    def program(self, trace: Trace, row: np.ndarray, weights: np.ndarray) -> Program:
        """The gate list. The row and the weights may each be numbers or symbols."""
        raise Untraceable("it has no gates on qubits")

    @abstractmethod
    def outputs(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The outputs as the library computes them."""

    def density_matrix(self, row: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The final state as the library computes it, with the first qubit most significant."""
        raise ModelError(f"This {self.library} circuit has no density matrix.")

    @abstractmethod
    def draw(self) -> str:
        """The library's text drawing."""

    def sampled_outputs(
        self, row: np.ndarray, weights: np.ndarray, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        """The outputs as the library estimates them from shots."""
        raise ModelError(f"This {self.library} circuit has no gate list, so it takes no shots.")

    def accepts(self, row: np.ndarray) -> bool:
        """Whether the circuit can be built for this row. This costs no simulation."""
        return True

    def feature_map(self) -> "Source | None":
        """For a circuit of two rows, the half that would be U(x) if it is U(y)†·U(x)."""
        return None

    def without_joining_gates(self) -> "Source":
        """The gates-removed twin, for a circuit that only its library can run."""
        raise ModelError(f"This {self.library} circuit has no gate list, so it has no twin.")

    def folded(self) -> "Source":
        """The same gates on a few qubits, without noise. See `folding`."""
        raise NotImplementedError

    def for_checking(self) -> "Source":
        """The circuit on which the library can check a reading: this one, if it can run it."""
        count = self.n_qubits + self.n_helpers
        is_mixed = self.noisy and not self.depolarising
        most = _MOST_NOISY_QUBITS_CHECKED_WHOLE if is_mixed else _MOST_QUBITS_CHECKED_WHOLE
        # Amplitudes cannot be folded, so they are checked whole for as long as that is possible.
        if count > (MAX_QUBITS if self.prepares_state and not is_mixed else most):
            checked = self.folded()
            checked.n_qubits, checked.n_helpers, checked.collapsed = FOLDED_QUBITS, 0, ()
        elif self.depolarising:
            checked = copy(self)
        else:
            return self
        checked.noisy, checked.depolarising = False, 0.0
        return checked

    def _take_strength(self, noise: Any) -> Any:
        """Keep `noise` if it is a strength. Otherwise return it, for the library to make out."""
        if not isinstance(noise, Real) or isinstance(noise, bool):
            return noise
        if not 0 <= (strength := float(noise)) <= 1:
            raise ModelError(f"noise must be from 0 to 1, but is {noise}.")
        self.depolarising, self.noisy = strength, bool(strength)
        return None

    def _depolarised(self, program: Program) -> Program:
        if not self.depolarising:
            return program
        return program.with_noise("depolarising", self.depolarising)

    def made_up_rows(self, count: int) -> np.ndarray:
        """Rows that the circuit accepts, of as many kinds as it does."""
        rng = np.random.default_rng(0)
        rows: list[np.ndarray] = []
        kinds = list(KINDS_OF_ROW)
        for attempt in range(count * len(kinds)):
            kind = kinds[attempt % len(kinds)]
            row = np.concatenate([kind(rng, self.n_inputs) for _ in range(1 + self.takes_two_rows)])
            if self.accepts(row):
                rows.append(row)
            if len(rows) == count:
                break
        return np.array(rows).reshape(len(rows), self.row_length)


def describe(error: BaseException) -> str:
    """An error of the user's code or library, as part of a sentence."""
    text = " ".join(str(error).split())[:400].rstrip(".")
    return text if isinstance(error, ModelError) else f"{type(error).__name__}: {text}"


def sampled_means(means: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
    """Estimates of measurements that give ±1, each from shots of its own."""
    return 2 * rng.binomial(shots, np.clip((1 + means) / 2, 0, 1)) / shots - 1


def real_columns(values: list[Any]) -> np.ndarray:
    """Measured values side by side. A complex one gives its real parts, then its imaginary."""
    columns = [
        part.ravel()
        for value in values
        for part in ((value.real, value.imag) if np.iscomplexobj(value) else (value,))
    ]
    return np.concatenate(columns).astype(np.float64)
