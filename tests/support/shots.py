"""Small sampled reservoirs, for the claims that count or measure their shots."""

from pathlib import Path

import numpy as np
import pandas as pd

from qreferee.evaluation.batch import Tuned
from qreferee.evaluation.cell import Cell
from qreferee.evaluation.rows import Rows

ISING = {"role": "quantum", "model": "ising", "n_qubits": 3}
RFF = {"role": "classical", "model": "rff"}


def tuned_cell(experiment, variant, seed, penalty=0.01):
    """The variant at its default setting, on four classes that its inputs mostly decide."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(320, variant.rank))
    target = (z[:, 0] + 0.2 * rng.normal(size=320) > 0) + 2.0 * (z[:, 1] > 0)
    part = np.repeat(["train", "validation", "test"], [160, 80, 80])
    classifies = experiment.scoring.classifies
    rows = Rows(z=z, target=target, row_ids=np.arange(320), part=part, classifies=classifies)
    cell = Cell("digits", seed, variant, rows, seed, experiment.scoring, [penalty], False, Path())
    return Tuned(cell, variant.typical_setting(), penalty)


def probed(evidence, penalty=0.01):
    """Fill in a simulated world's probes by really measuring such cells."""
    experiment = evidence.experiment
    for name, claim in experiment.claims.items():
        frames = []
        for probe in claim.probes(experiment):
            variants = [v for v in experiment.variants(probe.dataset) if v.name in probe.variants]
            cells = [tuned_cell(experiment, v, s, penalty) for s in probe.seeds for v in variants]
            frames.append(claim.measure(probe.settings, cells).assign(dataset=probe.dataset))
        if frames:
            evidence.probes[name] = pd.concat(frames, ignore_index=True)
    return evidence


def rows_of(finding, table):
    """One of a finding's tables, as a dictionary for each row."""
    (found,) = [t for t in finding.exhibits.tables if t.name == f"{finding.claim}_{table}"]
    headings = [column.heading for column in found.columns]
    return [dict(zip(headings, row, strict=True)) for row in found.rows]
