"""A small forecasting protocol, and the cells of a study that has run."""

import pyarrow as pa

from qreferee.evaluation.batch import Batch
from qreferee.store.artifacts import read_artifact

FORECAST = {
    "format": 1,
    "question": "Does a photonic reservoir help?",
    "datasets": {"henon": {"source": "henon", "length": 300, "horizon": 2}},
    "seeds": [1, 2, 3],
    "metric": "nrmse",
    "parity": {"max_width": 60, "trials": 3, "tuning_seeds": [8, 9], "refit": True},
    "arms": {
        "photonic": {"role": "quantum", "model": "photonic"},
        "esn": {"role": "classical", "model": "esn"},
        "rff": {"role": "classical", "model": "rff"},
        "polynomial": {"role": "classical", "model": "polynomial"},
        "linear": {"role": "classical", "model": "linear"},
        "persistence": {"role": "challenger", "model": "persistence"},
    },
    "claims": {"advantage": {"kind": "superiority", "arm": "photonic", "against": ["linear"]}},
}


def artifacts(study, name):
    paths = sorted((study.results / "artifacts" / name).glob("*.parquet"))
    return pa.concat_tables(map(read_artifact, paths))


def tuned_cells(study, dataset):
    shared = {"dataset": dataset, "metric": "nrmse", "penalties": [1e-6], "refit": True}
    prepared = pa.concat_tables([artifacts(study, "development"), artifacts(study, "scored")])
    seeds = {row["name"]: row["seed"] for row in artifacts(study, "seeds").to_pylist()}
    batch = Batch(shared, prepared, None, seeds, study.project)
    return list(batch.tuned(artifacts(study, "ledger")))
