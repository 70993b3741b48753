"""Cells on generated rows, standing at a chosen setting, for a claim's probes to measure."""

from pathlib import Path

import numpy as np

from qreferee.evaluation.batch import Tuned
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.rows import Rows

PARTS = {"train": 200, "validation": 60, "test": 80}


def tuned_cell(experiment, variant, seed=1, penalty=1e-3, **setting):
    rng, metric = np.random.default_rng(seed), experiment.scoring
    part = np.repeat(list(PARTS), list(PARTS.values()))
    z = rng.normal(size=(len(part), variant.rank))
    target = z[:, :3].argmax(axis=1).astype(float) if metric.classifies else np.sin(z[:, 0])
    rows = Rows(z, target, np.arange(len(part)), part, metric.classifies)
    parity = experiment.parity
    cell = Cell("digits", seed, variant, rows, seed, metric, parity.penalties, parity.refit, Path())
    return Tuned(cell, variant.typical_setting() | setting, penalty)
