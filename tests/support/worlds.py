"""Simulated worlds: evidence in which the truth about every arm is known."""

import json

import numpy as np
import pandas as pd
from support.projects import TINY

from qreferee.claims.assessment import assess
from qreferee.claims.evidence import Evidence
from qreferee.protocol.schema import parse_protocol

_RESULT = {
    "fitted_rows": 1000,
    "unanswered": 0,
    "positive": "",
    "beside": "{}",
    "diagnostics": "{}",
}


def world(truth, rows=3000, rng_seed=0, probes=None, trials=None, **replaced):
    """Evidence for the tiny protocol with some keys replaced.

    `truth(dataset, variant)` is the variant's true accuracy or, under an error metric, its RMSE.
    """
    entry = TINY | {"seeds": [1, 2, 3, 4, 5]} | replaced
    # Enough for a search to decide something, unless the test asks for fewer.
    trials = trials or max(12, entry["parity"].get("trials", 16))
    protocol = parse_protocol(entry | {"parity": entry["parity"] | {"trials": trials}})
    rng, metric = np.random.default_rng(rng_seed), protocol.scoring
    ledger, results, scored = [], [], {}
    for dataset in protocol.datasets:
        target = rng.integers(4, size=rows).astype(float)
        test = pd.DataFrame({"target": target, "unit": np.arange(rows), "in_training": False})
        test = test.assign(row_id=test["unit"].astype(str), label=target, fold=0)
        scored[dataset] = pd.concat([test.assign(seed=seed) for seed in protocol.seeds])
        for variant in protocol.variants(dataset):
            true = truth(dataset, variant)
            for seed in protocol.seeds:
                hits, errors = rng.random(rows) < true, (true * rng.normal(size=rows)) ** 2
                outcomes = hits.astype(float) if metric.classifies else errors
                cell = {"dataset": dataset, "seed": seed, "variant": variant.name}
                score = float(metric.score(outcomes, target))
                results.append(cell | _RESULT | {"score": score, "outcomes": outcomes})
                ledger += [cell | trial for trial in _trials(variant, true)]
    frames = pd.DataFrame(ledger), pd.DataFrame(results)
    return Evidence(protocol, *frames, scored, probes or {})


def _trials(variant, validation):
    return [
        {
            "arm": variant.arm,
            "trial": trial + 1,
            "chosen": trial == 0,
            "setting": json.dumps(variant.typical_setting()),
            "score": validation,
            "penalty": 1e-3,
            "width": variant.width,
            "constant_features": 0,
            "train_rows": 1000,
            "inputs": variant.rank or 8,
            "inputs_digest": str(variant.rank),
            "rows_digest": "rows",
            "readout": "ridge",
            "fold": 0,
            "search": 0,
            "failure": None,
            "definition": variant.model_dump_json(),
        }
        for trial in range(variant.trials)
    ]


def findings(evidence):
    return {finding.claim: finding for finding in assess(evidence.experiment.claims, evidence)}
