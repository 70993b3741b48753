"""Whether a user's model is the same each time that it is made from one seed."""

import time
import warnings

import numpy as np

from qreferee.errors import ModelError
from qreferee.models.contract import FeatureMap, Kernel, Request
from qreferee.models.own.code import Code
from qreferee.models.own.imports import imported_packages
from qreferee.models.own.loading import forget_runs
from qreferee.models.own.sources import forget_readings

_ROWS = 40


def repeats_itself(model: Code, request: Request) -> bool:
    """Whether two fresh runs of its files give the same outputs on made-up rows.

    A model that cannot be built raises `ModelError`. One that refuses those rows passes.
    """
    first = _outputs(model, request)
    if {"time", "datetime"} & imported_packages(request.folder, model.files()):
        time.sleep(1)  # so that a seed taken from the clock's seconds has changed
    again = _outputs(model, request)
    return all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-7, atol=1e-9, equal_nan=True)
        for a, b in zip(first, again, strict=False)
    )


def _outputs(model: Code, request: Request) -> list[np.ndarray]:
    forget_runs()
    forget_readings()
    built, rng = model.build(request), np.random.default_rng(0)
    z, new = rng.uniform(0.1, 0.9, (2, _ROWS, request.shape.inputs))
    y = np.arange(_ROWS) % 2 if request.task == "classification" else rng.normal(size=_ROWS)
    try:
        with warnings.catch_warnings(action="ignore"):
            built.fit(z, y)
            if isinstance(model, Kernel):
                returned = [built.gram(new[:6])]
            elif isinstance(model, FeatureMap):
                returned = [built.transform(new)]
            else:
                returned = [built.predict(new)]
                if request.task == "classification" and hasattr(built, "predict_proba"):
                    returned.append(built.predict_proba(new))
    except ModelError:
        return []
    return [np.asarray(r.toarray() if hasattr(r, "toarray") else r) for r in returned]
