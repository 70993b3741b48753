"""Whole frozen studies of two tuned arms on simulated rows, where the true gap is known.

Each arm gives a ridge readout random Fourier features of three columns of its own, and tunes their
bandwidth. Where both triples tell as much about the class, the true gap is zero.
"""

import sys
from typing import ClassVar
from unittest.mock import patch

import numpy as np
import pandas as pd

from qreferee.api.in_memory import evidence_in_memory
from qreferee.datasets.source import Inspection, Profile
from qreferee.evaluation.splits import make_splitter
from qreferee.models.contract import FeatureMap, Range
from qreferee.models.registry import MODELS
from qreferee.protocol.schema import parse_protocol

COLUMNS = 3


class Waves:
    def __init__(self, first, gamma, width, seed):
        rng, self.columns = np.random.default_rng([seed, first]), slice(first, first + COLUMNS)
        self.weights = rng.normal(0, np.sqrt(2 * gamma / COLUMNS), (COLUMNS, width))
        self.phases = rng.uniform(0, 2 * np.pi, width)

    def fit(self, z, y):
        return self

    def transform(self, z):
        return np.cos(z[:, self.columns] @ self.weights + self.phases)


class PartialFourier(FeatureMap):
    first: int
    gamma: float = 0.3

    search: ClassVar = {"gamma": Range(low=0.01, high=3, log=True)}

    def build(self, request):
        return Waves(self.first, self.gamma, request.shape.width, request.seed)

    def multiply_adds(self, shape):
        return None


# The registry names its models by a module within the package.
sys.modules["qreferee.simulated"] = sys.modules[__name__]


@patch.dict(MODELS, partial_fourier="simulated:PartialFourier")
def simulated_gap(number, rows, width, lead=0.0, folds=5, signal=1.0, trials=4):
    """The gap that a frozen study finds. `lead` strengthens the first arm's columns.

    Without `folds`, a quarter of the rows are held back and scored.
    """
    rng = np.random.default_rng([width, rows, number])
    x = rng.normal(size=(rows, 2 * COLUMNS))
    signals = [part[:, 0] + part[:, 1] * part[:, 2] for part in np.hsplit(x, 2)]
    told = signal * ((1 + lead) * signals[0] + signals[1])
    frame = pd.DataFrame(x).add_prefix("x:")
    frame = frame.assign(
        row_id=np.arange(rows).astype(str),
        unit=rng.integers(2**62, size=rows),
        held_back=rng.random(rows) < (0.75 if folds else 0.25),
        target=np.where(told + rng.normal(size=rows) > 0, "a", "b"),
    )
    arm = {"model": "partial_fourier"}
    protocol = parse_protocol(
        {
            "format": 1,
            "question": "Is there a gap?",
            "datasets": {f"d{number}": {"source": "file", "path": "none", "target": "y"}},
            "seeds": [1, 2, 3, 4, 5],
            "folds": folds,
            "parity": {"width": width, "trials": trials, "refit": bool(folds)},
            "arms": {
                "a": arm | {"role": "quantum", "first": 0},
                "b": arm | {"role": "classical", "first": COLUMNS},
            },
            "claims": {"gap": {"kind": "superiority", "arm": "a", "against": "b"}},
        }
    )
    splitter = make_splitter(folds, (None, None, None), draft=False)
    name, held_back = f"d{number}", int(frame["held_back"].sum())
    sizes = {"rows": rows, "held_back": held_back, "inputs": x.shape[1], "classes": 2}
    table = Inspection({}, Profile(identity=name, task="classification", **sizes), [], [], frame)
    # A study in memory is a draft, which would not score the held-back rows.
    with patch.object(type(protocol), "splitter", return_value=splitter):
        evidence = evidence_in_memory(protocol, {name: table}, {}, cores=1, progress=False)
    return evidence.gap(name, *protocol.variants(name))
