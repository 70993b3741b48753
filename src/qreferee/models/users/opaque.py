"""Users' models whose insides cannot be seen: transformers, estimators and kernel functions."""

from dataclasses import replace
from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.models.subject import Subject, matched_rivals
from qreferee.models.users.examination import Examination
from qreferee.models.users.kernel_functions import KernelFunction
from qreferee.models.users.scikit import Estimator, Transformer

_MOST_SIZES_TRIED = 32
_NO_TWIN = "No circuit can be seen in it, so it has no twin and entanglement is not put on trial."


def examine(found: Any, examination: Examination) -> Subject | None:
    kind, request, sample = examination.kind, examination.request, examination.sample
    if kind == "kernel" or not hasattr(found, "fit"):
        if kind not in (None, "kernel"):
            return None
        try:
            return _examine_kernel(examination)
        except ModelError:
            if kind:
                raise
            return None
    if hasattr(found, "predict") and kind != "features":
        Estimator(**_files(examination)).build(request)
        note = "Model: an estimator with its own readout, so its rivals are the challengers."
        return Subject({"model": "estimator", **examination.keys}, [], notes=[note, _NO_TWIN])
    z = sample.scaled(request.shape.inputs)["standard"]
    built = Transformer(**_files(examination)).build(request)
    built.fit(z, np.arange(len(z)) % max(sample.classes, 2))
    width = np.shape(built.transform(z))[-1]
    note = f"Model: a transformer that returns {width} values, as its matched rivals will."
    entry = {"model": "transformer", **examination.keys}
    rivals = matched_rivals("features", sample.series)
    return Subject(entry, rivals, width=width, notes=[note, _NO_TWIN])


def _files(examination: Examination) -> dict[str, Any]:
    return {key: value for key, value in examination.keys.items() if key in ("code", "needs")}


def _examine_kernel(examination: Examination) -> Subject:
    """Find the longest row that it takes, and check that it behaves as a kernel does."""
    model, request, sample = (
        KernelFunction(**_files(examination)),
        examination.request,
        examination.sample,
    )
    most, failures = request.shape.inputs, []
    for inputs in dict.fromkeys([most, *range(min(most, _MOST_SIZES_TRIED), 0, -1)]):
        z = sample.scaled(inputs)["unit"][:5]
        try:
            kernel = model.build(replace(request, shape=replace(request.shape, inputs=inputs))).fit(
                z
            )
            gram = kernel.gram(z, z)
            break
        except ModelError as error:
            failures.append(error)
    else:
        raise failures[0]
    if not np.isfinite(gram).any():
        raise ModelError("it returns no number for two rows.")
    if np.ptp(gram) == 0:
        raise ModelError("its output does not depend on the rows.")
    # The tolerance leaves room for shot noise.
    if np.abs(gram - gram.T).max() > 0.2 * np.abs(gram).max():
        raise ModelError("it changes when its two rows change places, so it is not a kernel.")
    notes = [f"Kernel: a function of two {'matrices' if kernel.takes_matrices_ else 'rows'}."]
    if not kernel.takes_matrices_:
        notes.append(
            "It is called for each pair of rows in each trial, which is slow. Name its circuit "
            "instead, or write it for two matrices."
        )
    fixed = None if inputs == most else inputs
    entry = {"model": "kernel_function", **examination.keys}
    rivals = matched_rivals("kernel", sample.series)
    return Subject(entry, rivals, "the kernel", inputs=fixed, notes=[*notes, _NO_TWIN])
