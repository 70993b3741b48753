"""Default trials of Torch hybrids whose answer is known, and their CPU time on one core.

OMP_NUM_THREADS=1 python benchmarks/hybrid_trials.py [SEEDS] [STUDY...]
"""

import sys
import time

import numpy as np
import pennylane as qml
import torch
from sklearn.datasets import load_digits
from timing import print_table
from torch import nn

from qreferee import referee

WIRES = range(4)


def layer(uploads):
    @qml.qnode(qml.device("default.qubit", wires=WIRES))
    def circuit(inputs, weights):
        for block in weights:
            qml.AngleEmbedding(inputs, WIRES)
            qml.StronglyEntanglingLayers(block, WIRES)
        return [qml.expval(qml.Z(wire)) for wire in WIRES]

    return qml.qnn.TorchLayer(circuit, {"weights": (uploads, 2 // uploads, len(WIRES), 3)})


def convolutions():
    """1,000 images of ten digits. The convolutions do the work, so the circuit is idle."""
    pixels, digits = load_digits(return_X_y=True)
    front = [nn.Conv2d(1, 4, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(36, 4)]
    net = nn.Sequential(*front, nn.Tanh(), layer(1), nn.Linear(4, 10))
    return pixels[:1000].reshape(-1, 1, 8, 8) / 16, digits[:1000], net, "no"


def teacher():
    """The network made the labels. Its front stays frozen, and its circuit must be learned anew."""
    front = nn.Linear(8, 4).requires_grad_(False)
    nn.init.orthogonal_(front.weight)
    net, X = nn.Sequential(front, layer(2), nn.Linear(4, 1)), torch.randn(600, 8)
    scores = net(X).detach().numpy()[:, 0]
    return X, scores > np.median(scores), net, "yes"


def parity():
    """Three-way XOR, which the circuit learns, and so does a product of cosines."""
    X = np.random.default_rng(0).uniform(0, np.pi, (600, 4))
    return X, np.cos(X[:, :3]).prod(axis=1) > 0, nn.Sequential(layer(1), nn.Linear(4, 2)), "no"


def run(study, seeds):
    torch.manual_seed(1)
    X, y, net, answer = study()
    start = time.process_time()
    origin = "drawn before the labels were made" if study is teacher else None
    result = referee(X, y, model=net, weights_from=origin, seeds=seeds, cores=1, progress=False)
    scores = result.scores.groupby(["role", "arm"]).score.mean()
    best = (scores[role].max() for role in ("quantum", "control", "classical", "challenger"))
    verdicts = (result.verdicts[claim] for claim in ("advantage", "entanglement"))
    return study.__name__, answer, *verdicts, *best, time.process_time() - start


if __name__ == "__main__":
    seeds = next((int(word) for word in sys.argv[1:] if word.isdigit()), None)
    studies = [convolutions, teacher, parity]
    chosen = [study for study in studies if study.__name__ in sys.argv] or studies
    headings = ["study", "answer", "advantage", "entanglement", "network", "best twin"]
    print_table(
        [*headings, "best matched", "best challenger", "CPU s"],
        (run(study, seeds) for study in chosen),
    )
