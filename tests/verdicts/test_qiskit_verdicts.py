"""Qiskit's models, as written, on studies whose answer is known."""

import numpy as np
from qiskit.circuit.library import real_amplitudes, zz_feature_map
from qiskit_machine_learning.algorithms import QSVC, VQC
from qiskit_machine_learning.kernels import FidelityQuantumKernel
from qiskit_machine_learning.optimizers import ADAM
from support.manual import ROOT, fenced

from qreferee import Circuit, referee

SMALL = {"seeds": 3, "folds": 2, "cores": 1, "progress": False}
RIVALS = ["bypass", "rbf", "laplacian", "polynomial", "products", "logistic"]


def test_a_qsvc_wins_on_labels_that_its_feature_map_made():
    rng, encoding = np.random.default_rng(0), zz_feature_map(3, reps=3)
    X = rng.uniform(0, 2 * np.pi, (1000, 3))
    signal = Circuit(encoding).features(X) @ rng.normal(size=9)
    clear = np.abs(signal) > np.median(np.abs(signal))
    model = QSVC(quantum_kernel=FidelityQuantumKernel(feature_map=encoding), C=30)
    result = referee(X[clear], signal[clear] > 0, model=model, rivals=RIVALS, **SMALL)
    assert set(result.verdicts.values()) == {"supported"}


def test_the_manuals_qsvc_is_no_help_where_a_line_parts_the_classes():
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(size=(400, 2)) + 4.5 * y[:, None] * [1, 0]
    (example,) = fenced(ROOT / "docs/qiskit.md", "python")
    names = {"X": X, "y": y, "keys": SMALL | {"rivals": RIVALS, "min_effect": 0.03}}
    exec(example.replace("=kernel)))", "=kernel)), **keys)"), names)
    verdicts = names["result"].verdicts
    assert (verdicts["advantage"], verdicts["in_practice"]) == ("unsupported", "unsupported")


def test_a_vqc_wins_on_labels_that_it_made_at_other_weights():
    rng, encoding, ansatz = np.random.default_rng(0), zz_feature_map(3), real_amplitudes(3, reps=1)
    X, weights = rng.uniform(0, 2 * np.pi, (900, 3)), rng.uniform(0, 1.5, 6)
    signal = Circuit(encoding.compose(ansatz), 3, weights, observables=["IIZ"]).features(X)[:, 0]
    clear = np.abs(signal) > np.median(np.abs(signal))
    model = VQC(feature_map=encoding, ansatz=ansatz, optimizer=ADAM(40, lr=0.1))
    rivals = ["bypass", "network", "fourier", "products"]
    result = referee(X[clear], signal[clear] > 0, model=model, rivals=rivals, **SMALL)
    assert (result.verdicts["advantage"], result.verdicts["entanglement"]) == ("supported",) * 2
