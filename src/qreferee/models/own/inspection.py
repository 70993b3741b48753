"""Try a user's model on real rows, to learn what it is and how a study must be sized to it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import ValidationError

from qreferee.datasets.source import Task
from qreferee.errors import ModelError, ProtocolError
from qreferee.models.contract import Family, Request, Shape
from qreferee.models.own.circuits import CircuitMap
from qreferee.models.own.code import Code
from qreferee.models.own.imports import imported_files
from qreferee.models.own.kernel_functions import KernelFunction
from qreferee.models.own.scikit import Estimator, Transformer
from qreferee.models.own.seeding import Streams
from qreferee.models.own.sources import NotACircuit, Reading
from qreferee.models.own.survey import Examination, Sample, survey
from qreferee.strict import explain

_MOST_INPUTS = 1024
# A function that builds a circuit for any number of inputs is asked for no more than this.
_MOST_OFFERED = 10
_OFFERED_WIDTH = 64
_MOST_SIZES_TRIED = 32


def examine(
    code: str,
    folder: Path,
    needs: list[str],
    rows: pd.DataFrame,
    task: Task,
    kind: Family | None = None,
    *,
    classes: int = 2,
    series: bool = False,
) -> Examination:
    """What `code` names, and the arm for it. `rows` are open rows of the input columns.

    Without a `kind`, a circuit of two rows is a kernel, one between classical layers is trained,
    and any other gives features.
    """
    try:
        model = CircuitMap(code=code, needs=needs)
    except ValidationError as error:
        raise ProtocolError(f"--circuit{explain(error).removeprefix('code:')}.") from None
    if model.files() and model.files()[0].endswith(".py"):
        needs = sorted({*needs, *imported_files(folder, model.files()[0])})
        model = CircuitMap(code=code, needs=needs)
    sample = Sample.of(rows, classes if task == "classification" else 0, series)
    shape = Shape(len(rows), min(sample.most_inputs, _MOST_INPUTS), _OFFERED_WIDTH)
    request = Request(shape, 0, task, folder.absolute())
    try:
        with model.place(request).entered(Streams(0)):
            found = survey(_reading(model, request), sample, kind)
    except NotACircuit as refusal:
        found = _examine_other(model, request, sample, kind, refusal)
    files = model.model_dump(include={"code", "needs"}, exclude_defaults=True)
    kept = [f"Kept with it: {', '.join(map(repr, needs))}."] if needs else []
    entry = {"model": found.entry["model"]} | files | found.entry
    return replace(found, entry=entry, notes=found.notes + kept)


def _with_inputs(request: Request, inputs: int) -> Request:
    return replace(request, shape=replace(request.shape, inputs=inputs))


def _reading(model: CircuitMap, request: Request) -> Reading:
    named = model.named(request)
    function = getattr(named, "func", named)
    if callable(function) and "n_inputs" in model.arguments(function, request):
        request = _with_inputs(request, min(request.shape.inputs, _MOST_OFFERED))
    return model.reading(request, sized=False)


def _examine_other(
    model: Code, request: Request, sample: Sample, kind: Family | None, refusal: NotACircuit
) -> Examination:
    """A transformer, an estimator or a kernel function: models whose insides cannot be seen."""
    keys, found = {"code": model.code, "needs": model.needs}, refusal.found
    no_twin = "Its circuit cannot be seen, so it has no twin and entanglement is not put on trial."
    if kind == "kernel" or not hasattr(found, "fit"):
        if kind not in (None, "kernel"):
            raise refusal
        try:
            kernel = _examine_kernel(KernelFunction(**keys), request, sample)
        except ModelError as error:
            raise (error if kind else refusal) from None
        return replace(kernel, notes=[*kernel.notes, no_twin])
    if hasattr(found, "predict") and kind != "features":
        Estimator(**keys).build(request)
        note = "Model: an estimator with its own readout, so its rivals are the challengers."
        return Examination(None, {"model": "estimator"}, notes=[note, no_twin])
    z = sample.scaled(request.shape.inputs)["standard"]
    built = Transformer(**keys).build(request)
    built.fit(z, np.arange(len(z)) % max(sample.classes, 2))
    width = np.shape(built.transform(z))[-1]
    note = f"Model: a transformer that returns {width} values, as its matched rivals will."
    return Examination(
        "features", {"model": "transformer"}, outputs=width, width=width, notes=[note, no_twin]
    )


def _examine_kernel(model: KernelFunction, request: Request, sample: Sample) -> Examination:
    """Find the longest row that it takes, and check that it behaves as a kernel does."""
    most, failures = request.shape.inputs, []
    for inputs in dict.fromkeys([most, *range(min(most, _MOST_SIZES_TRIED), 0, -1)]):
        z = sample.scaled(inputs)["unit"][:5]
        try:
            kernel = model.build(_with_inputs(request, inputs)).fit(z)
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
    return Examination("kernel", {"model": "kernel_function"}, inputs=fixed, notes=notes)
