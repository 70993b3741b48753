"""The quickstart's matched arms as the usual script: PennyLane, scikit-learn and Optuna.

The rows, ranks, widths, trials and penalties are the quickstart's. It writes no artifact or report.
Usage: python benchmarks/plain_study.py SEED...
"""

import sys
import time
from functools import partial
from itertools import combinations

import numpy as np
import optuna
import pennylane as qml
from scipy.stats import ortho_group
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

QUBITS, STEPS, WIDTH, TRIALS = 8, 4, 108, 16
TRAIN, VALIDATION, TEST = 754, 251, 334
PAIRS = list(combinations(range(QUBITS), 2))
PAULIS = (qml.X, qml.Y, qml.Z)
OBSERVABLES = [pauli(j) for pauli in PAULIS for j in range(QUBITS)]
OBSERVABLES += [pauli(i) @ pauli(j) for pauli in PAULIS for i, j in PAIRS]
SPINS = 1 - 2 * (np.arange(2**QUBITS)[:, None] >> np.arange(QUBITS)[::-1] & 1)


def draw_circuit(z, trial, rng, coupled):
    angles = np.pad(z, [(0, 0), (0, 2 * QUBITS - z.shape[1])])
    angles = angles * trial.suggest_float("gain", 0.05, 1.5, log=True)
    dt = trial.suggest_float("time", 0.25, 2, log=True) / STEPS
    strength = trial.suggest_float("coupling", 0, 1) if coupled else 0
    couplings = np.triu(rng.uniform(-1, 1, (QUBITS, QUBITS)), 1) / np.sqrt(QUBITS)
    return angles, dt * strength * couplings, dt * rng.uniform(0.5, 1.5, QUBITS)


def ising(z, trial, rng, coupled=True):
    """All rows in one batch. On batches of this size default.qubit is faster than Lightning."""
    angles, couplings, fields = draw_circuit(z, trial, rng, coupled)
    diagonal = np.exp(-1j * ((SPINS @ couplings) * SPINS).sum(axis=1))

    @qml.qnode(qml.device("default.qubit", wires=QUBITS), diff_method=None)
    def circuit():
        for j in range(QUBITS):
            qml.RY(angles[:, j] + np.pi / 2, j)
            qml.RZ(angles[:, QUBITS + j], j)
        for _ in range(STEPS):
            if coupled:
                qml.DiagonalQubitUnitary(diagonal, range(QUBITS))
            for j in range(QUBITS):
                qml.RX(2 * fields[j], j)
        return [qml.expval(observable) for observable in OBSERVABLES]

    return np.transpose(circuit())


def spins(z, trial, rng):
    angles, couplings, fields = draw_circuit(z, trial, rng, coupled=True)
    about_y, about_z = np.split(angles, 2, axis=1)
    plane, height = np.cos(about_y) * np.exp(1j * about_z), -np.sin(about_y)
    for _ in range(STEPS):
        plane = plane * np.exp(2j * height @ (couplings + couplings.T))
        turned = (plane.imag + 1j * height) * np.exp(2j * fields)
        plane, height = plane.real + 1j * turned.real, turned.imag
    axes, (first, second) = (plane.real, plane.imag, height), np.transpose(PAIRS)
    return np.hstack([*axes, *(axis[:, first] * axis[:, second] for axis in axes)])


def esn(z, trial, rng):
    recurrent = trial.suggest_float("radius", 0.7, 1.3) * ortho_group.rvs(WIDTH, random_state=rng)
    weights = trial.suggest_float("input", 0.01, 1, log=True) * rng.uniform(-1, 1, WIDTH)
    bias = trial.suggest_float("bias", 0.1, 1, log=True) * rng.uniform(-1, 1, WIDTH)
    leak, state = trial.suggest_float("leak", 0.6, 1), np.zeros((len(z), WIDTH))
    for component in z.T[::-1]:
        state += leak * (np.tanh(state @ recurrent + np.outer(component, weights) + bias) - state)
    return state


def kernel_map(kind, z, trial, rng):
    gamma = trial.suggest_float("gamma", 0.001, 5, log=True) / z.shape[1]
    sampler = kind(gamma=gamma, n_components=WIDTH, random_state=rng.integers(2**31))
    return sampler.fit(z[:TRAIN]).transform(z)


def tanh(z, trial, rng):
    scale = trial.suggest_float("input", 0.05, 4, log=True) / np.sqrt(z.shape[1])
    bias = trial.suggest_float("bias", 0.1, 3, log=True) * rng.normal(size=WIDTH)
    return np.tanh(z @ rng.normal(0, scale, (z.shape[1], WIDTH)) + bias)


ARMS = {
    "ising": ising,
    "uncoupled": partial(ising, coupled=False),
    "spins": spins,
    "esn": esn,
    "rff": partial(kernel_map, RBFSampler),
    "nystroem": partial(kernel_map, Nystroem),
    "tanh": tanh,
}


def scores(features, y, asked, penalties):
    features = StandardScaler().fit(features[:TRAIN]).transform(features)
    fits = (RidgeClassifier(TRAIN * each).fit(features[:TRAIN], y[:TRAIN]) for each in penalties)
    return [balanced_accuracy_score(y[asked], fit.predict(features[asked])) for fit in fits]


def test_score(arm, z, y, seed):
    penalties, seen = np.logspace(-8, 1, 10), TRAIN + VALIDATION

    def objective(trial):
        features = arm(z[:seen], trial, np.random.default_rng(seed))
        results = scores(features, y, slice(TRAIN, seen), penalties)
        trial.set_user_attr("penalty", penalties[np.argmax(results)])
        return max(results)

    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=TRIALS // 2)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(objective, TRIALS)
    best = study.best_trial
    features = arm(z, best, np.random.default_rng(seed))
    return scores(features, y, slice(seen, None), [best.user_attrs["penalty"]])[0]


def run_seed(seed):
    images, labels = load_digits(return_X_y=True)
    rows = np.random.default_rng(seed).permutation(len(labels))[: TRAIN + VALIDATION + TEST]
    for rank in (8, 16):
        z = PCA(rank).fit(images[rows[:TRAIN]]).transform(images[rows])
        z /= np.sqrt(z[:TRAIN].var(axis=0).mean())
        for name, arm in ARMS.items():
            print(seed, rank, name, round(test_score(arm, z, labels[rows], seed), 3))


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    start = time.perf_counter()
    for argument in sys.argv[1:]:
        run_seed(int(argument))
    print("seconds without imports:", time.perf_counter() - start)
