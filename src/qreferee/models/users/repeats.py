"""Whether a user's model is the same each time that it is made from one seed."""

import time
import warnings

import numpy as np

from qreferee.errors import ModelError
from qreferee.models.contract import FeatureMap, Kernel, Request
from qreferee.models.users.code import Code
from qreferee.models.users.imports import imported_packages

_ROWS = 40
UNREPEATABLE = (
    "does not repeat itself: two runs with one seed gave different outputs. The generators of "
    "Python, NumPy and Torch are seeded for it. Give any other source of chance, such as the clock "
    "or a simulator's sampler, a fixed seed, or the one that your function gets if it has a "
    "parameter named `seed`."
)


def repeated_outputs(model: Code, request: Request) -> list[np.ndarray] | None:
    """What two fresh runs of its code both give on made-up rows, or None if they differ.

    A model that cannot be built raises `ModelError`. One that refuses those rows passes.
    """
    model.origin(request).forget()
    first = sample_outputs(model, request)
    if {"time", "datetime"} & imported_packages(request.folder, model.files()):
        time.sleep(1)  # so that a seed taken from the clock's seconds has changed
    model.origin(request).forget()
    return first if agree(first, sample_outputs(model, request)) else None


def agree(first: list[np.ndarray], again: list[np.ndarray]) -> bool:
    return len(first) == len(again) and all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-7, atol=1e-9, equal_nan=True)
        for a, b in zip(first, again, strict=True)
    )


def sample_outputs(model: Code, request: Request) -> list[np.ndarray]:
    """What a fresh fit gives on made-up rows. Nothing, if the model refuses those rows."""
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
