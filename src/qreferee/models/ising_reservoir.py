"""The Ising reservoir as a scikit-learn transformer."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import _check_feature_names_in, check_is_fitted, validate_data

from qreferee.models.checks import check_choice, whole_number
from qreferee.models.ising_checks import check_parameters, checked_hamiltonian, holds_whole_state
from qreferee.models.selection import greedy_columns, random_columns
from qreferee.simulators.channels import CHANNELS, Damping
from qreferee.simulators.ising import counts
from qreferee.simulators.ising.batches import Batch
from qreferee.simulators.ising.bloch import BlochVectors
from qreferee.simulators.ising.circuit import IsingDynamics, Simulator
from qreferee.simulators.ising.density import DensityMatrices
from qreferee.simulators.ising.draws import draw_hamiltonian, haar_unitary
from qreferee.simulators.ising.observables import measurement_settings, pauli_names, pauli_pool
from qreferee.simulators.ising.statevector import StateVectors
from qreferee.simulators.threads import default_threads

_FLOATS = [np.float64, np.float32]


class IsingReservoir(TransformerMixin, BaseEstimator):
    """Pauli expectations of qubits that encode each row and evolve under an Ising Hamiltonian.

    The q qubits start in |+⟩. Each layer encodes the next 2q inputs, padded with zeros, as
    RY(gain·z[j]) and then RZ(gain·z[q + j]) on qubit j. It then applies, `steps` times with
    dt = time / steps, exp(−i·dt·coupling·Σ_{i<j} J_ij Z_i Z_j) and exp(−i·dt·Σ_j h_j X_j).

    Parameters
    ----------
    n_qubits : from 2 to 22; at most 12 with "haar", and 10 with a channel on coupled qubits.
    family : weights J_ij by 1/√q ("all_to_all"), neighbours only ("chain") or |i − j|^−1.5.
    observables : "fixed" is X, Y, Z, XX, YY and ZZ everywhere, and "pool" every string of weight
        1 or 2. "random" draws from the pool; "optimised" picks from it by ridge loss, given `y`.
    n_observables : how many to draw or pick; by default as many as "fixed" has.
    dynamics : "quantum", or a control: classical "spins", one "haar"-random unitary in place of
        each layer's steps, or "none".
    shots : bit strings to average for each measurement setting; None gives exact expectations.
        A row's draws depend on `random_state` and its values alone, so equal rows agree.
    channel, noise : a channel on each qubit after each step, and its strength from 0 to 1, as in
        PennyLane's DepolarizingChannel, PhaseFlip ("dephasing") and AmplitudeDamping.
    n_jobs : threads; None or −1 for NUMBA_NUM_THREADS. Results do not depend on it.
    force_state_vector : simulate the whole state even if it is a product, to check the shortcut.

    Attributes
    ----------
    couplings_, fields_ : J, (q, q) and symmetric, and h, (q,). You may overwrite them.
    n_settings_ : the number of measurement settings that the observables take.
    unitary_ : with "haar", the unitary; qubit j is bit j of its indices.

    Examples
    --------
    >>> IsingReservoir(n_qubits=3, random_state=0).fit_transform([[0.3, -1.2]]).shape
    (1, 18)
    """

    def __init__(
        self,
        n_qubits: int = 8,
        coupling: float = 0.5,
        time: float = 1.0,
        steps: int = 4,
        gain: float = 0.5,
        family: str = "all_to_all",
        observables: str = "fixed",
        n_observables: int | None = None,
        dynamics: str = "quantum",
        shots: int | None = None,
        channel: str | None = None,
        noise: float = 0.0,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        force_state_vector: bool = False,
    ) -> None:
        self.n_qubits = n_qubits
        self.coupling = coupling
        self.time = time
        self.steps = steps
        self.gain = gain
        self.family = family
        self.observables = observables
        self.n_observables = n_observables
        self.dynamics = dynamics
        self.shots = shots
        self.channel = channel
        self.noise = noise
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.force_state_vector = force_state_vector

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Draw J and h and choose the observables. Only "optimised" looks at the values or `y`."""
        check_parameters(self)
        if self.observables == "optimised":
            z, labels = validate_data(self, X, y, dtype=_FLOATS, multi_output=True)
        else:
            validate_data(self, X, dtype=_FLOATS)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        rng = np.random.default_rng(seed)
        self.couplings_, self.fields_ = draw_hamiltonian(self.n_qubits, self.family, rng)
        self._fitted_qubits = self.n_qubits
        column_seed, unitary_seed, self._shot_seed = rng.integers(2**63, size=3).tolist()
        if self.dynamics == "haar":
            self.unitary_ = haar_unitary(self.n_qubits, unitary_seed)

        pool = pauli_pool(self.n_qubits)
        count = self.n_observables or counts.fixed_count(self.n_qubits)
        if self.observables == "random":
            columns = random_columns(len(pool), count, column_seed)
        elif self.observables == "optimised":
            columns = greedy_columns(self._features(z, pool.copy()), _as_targets(labels), count)
        else:
            columns = np.arange(len(pool) if self.observables == "pool" else count)
        self._paulis = pool[columns]
        self.n_settings_ = len(measurement_settings(self._paulis, self.n_qubits)[0])
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(rows, inputs) → (rows, observables), in double precision."""
        return self._features(self._rows(X), self._paulis)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """The observables, as "X0" or "Z1Z3"."""
        check_is_fitted(self)
        _check_feature_names_in(self, input_features)
        return np.array(pauli_names(self._paulis), dtype=object)

    def shot_record(self, z: ArrayLike, setting: int = 0) -> np.ndarray:
        """The ±1 outcomes that `transform` averages, (rows, shots, qubits), in draw order.

        With the fixed observables, settings 0, 1 and 2 measure X, Y and Z.
        """
        batch = self._batch(self._rows(z))
        if self.shots is None:
            raise ValueError("There is no shot record with shots=None; set a number of shots.")
        whole_number("setting", setting, 0, self.n_settings_ - 1)
        axes = measurement_settings(self._paulis, self.n_qubits)[0][setting]
        simulator = self._simulator(self._paulis)
        return batch.shot_record(simulator, axes, int(setting), int(self.shots), self._shot_seed)

    def entanglement(self, z: ArrayLike, cut: str = "halves") -> np.ndarray:
        """Each row's von Neumann entropy over its maximum, across "halves" or "checkerboard".

        The cuts part the first ⌊q/2⌋ qubits, or the odd ones, from the rest.
        """
        batch = self._batch(self._rows(z))
        check_choice("cut", cut, ("halves", "checkerboard"))
        if self.noise:
            raise ValueError("Entropy measures entanglement only in a pure state; set noise=0.")
        simulator = self._simulator(self._paulis)
        if not isinstance(simulator, StateVectors):
            return np.zeros(len(batch.z))
        first = np.arange(self.n_qubits // 2)
        return batch.entropies(simulator, first if cut == "halves" else 2 * first + 1) / len(first)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.observables == "optimised"
        return tags

    def _rows(self, z: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "n_settings_")
        check_parameters(self)
        return validate_data(self, z, dtype=_FLOATS, reset=False)

    def _batch(self, z: np.ndarray) -> Batch:
        return Batch(z, self.n_jobs if self.n_jobs and self.n_jobs > 0 else default_threads())

    def _features(self, z: np.ndarray, paulis: np.ndarray) -> np.ndarray:
        batch, simulator = self._batch(z), self._simulator(paulis)
        if self.shots is None:
            return batch.expectations(simulator, len(paulis))
        return batch.shot_means(simulator, paulis, int(self.shots), self._shot_seed)

    def _simulator(self, paulis: np.ndarray) -> Simulator:
        couplings, fields = checked_hamiltonian(self)
        dt = 0.0 if self.dynamics == "none" else self.time / self.steps
        circuit = IsingDynamics(
            gain=float(self.gain),
            steps=int(self.steps),
            pair_angles=dt * self.coupling * couplings,
            field_angles=dt * fields,
            damping=CHANNELS[self.channel](float(self.noise)) if self.channel else Damping(),
            unitary=self.unitary_ if self.dynamics == "haar" else None,
        )
        if not holds_whole_state(self):
            return BlochVectors(circuit, paulis)
        return DensityMatrices(circuit, paulis) if self.noise else StateVectors(circuit, paulis)


def _as_targets(y: np.ndarray) -> np.ndarray:
    """Class labels become one-hot columns; anything else is regressed on as it is."""
    if type_of_target(y, raise_unknown=True) in ("binary", "multiclass"):
        return (y.reshape(-1, 1) == np.unique(y)).astype(float)
    return y.reshape(len(y), -1).astype(float)
