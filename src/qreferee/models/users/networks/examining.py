"""Find how a Torch module takes its rows and what it returns, and make it the model under test."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from math import prod
from typing import Any, get_args

import torch
from torch import Tensor, nn

from qreferee.circuits.source import describe
from qreferee.errors import ModelError
from qreferee.models.contract import Comparison
from qreferee.models.subject import Subject
from qreferee.models.users.examination import Examination
from qreferee.models.users.networks.anatomy import Recorder, exactly, two_batches
from qreferee.models.users.networks.arm import TorchModule
from qreferee.models.users.networks.convolutional import image_shape
from qreferee.models.users.networks.estimator import rate_names
from qreferee.models.users.networks.settings import (
    USUAL_BATCH,
    Feeding,
    Returns,
    RowType,
    StandInName,
)
from qreferee.models.users.networks.shell import Shell
from qreferee.models.users.networks.survey import Survey, step_seconds, survey
from qreferee.spelling import setting
from qreferee.strict import unknown

_LONGEST_SHORTER_ROW = 32
_DRAWS = 4
# A classifier may return more values than it uses, such as one for each qubit.
_MOST_SPARE_OUTPUTS = 30
_LARGEST_BATCH, _AFFORDABLE = 128, 1.4
_IMPERFECTIONS = ("shots", "noise_channel", "noise_strength", "noise_model")
_OWN_TRAINING = ("optimiser", "loss", "training")
_ONLY_PREDICTORS = "Only a classifier or a regressor can be judged, and not a generative model."
_RETURNS = {
    "logits": "logits",
    "log_probabilities": "log-probabilities",
    "probabilities": "probabilities",
    "expectation": "a score from -1 to 1",
    "value": "the target's value",
    "unit_value": "a value from 0 to 1",
}


def examine_module(module: nn.Module, examination: Examination) -> Subject:
    request, sample = examination.request, examination.sample
    if sample.series:
        raise ModelError(
            "a Torch module is judged on rows, and not as a forecaster. Cut the series into "
            "windows, of the shape (rows, steps, channels), and give the time of each."
        )
    if examination.kind not in (None, "trained"):
        raise ModelError(f"it is a whole Torch module, so it takes no {setting('kind')}.")
    keys = _with_own_training(examination)
    shell, feeding, x = _working_shell(module, examination)
    with shell.borrowed():
        shell.root.eval()
        outputs = shell.outputs(two_batches(x)[0], recorder := Recorder())
    if not recorder.calls:
        raise ModelError(
            "it calls no circuit, so it has no quantum part to judge. A part may be a QNode, a "
            "TorchLayer, a TorchConnector or MerLin's QuantumLayer."
        )
    _check_outputs(outputs, x, sample.classes, "loss" in keys or "training" in keys)
    found = survey(shell, x, bool(sample.classes))
    if not found.anatomy.trainable:
        raise ModelError(
            "none of its parameters gets a gradient, so it cannot be trained. To judge a trained "
            "model, give its predictions to `judge`."
        )
    if "noise_model" in keys:
        # One that does not suit a part is better refused here than in every trial.
        noise = TorchModule(code=keys["code"], needs=keys.get("needs", [])).beside(
            request, keys["noise_model"]
        )
        for part in found.anatomy.parts:
            part.with_noise(noise)

    entry = {"model": "torch_module", "returns": found.returns} | keys
    entry |= {"feeding": feeding} if feeding != "batch" else {}
    entry |= {"row_type": shell.row_type} if shell.row_type != "float32" else {}
    entry |= _batches(keys, lambda rows: step_seconds(shell, found, x, rows))
    if not found.anatomy.trainable.issuperset(found.anatomy.angles):
        entry["draws"] = _DRAWS
    inputs = x[0].numel()
    comparisons = list(_comparisons(entry, found, request.row_shape))
    return Subject(entry, comparisons, "the network", inputs, notes=_notes(entry, shell, found))


def _with_own_training(examination: Examination) -> dict[str, Any]:
    """The arm's keys, with those that name what the user gave beside the module."""
    request, keys = examination.request, dict(examination.keys)
    model = TorchModule(code=keys["code"], needs=keys.get("needs", []))
    options = model.origin(request).options
    keys |= {name: name for name in _OWN_TRAINING if name in options}
    if "training" in keys:
        if "optimiser" in keys or "loss" in keys:
            raise ModelError("`training` is the whole loop, so it takes no `optimiser` or `loss`.")
        if not rate_names(model.beside(request, keys["training"])):
            keys["rate_factor"] = 1.0
    if returns := options.get("outputs"):
        if returns not in get_args(Returns):
            raise ModelError(f"`outputs`: {unknown('kind', returns, get_args(Returns))}")
        keys["returns"] = returns
    return keys


def _batches(keys: dict[str, Any], seconds_for: Callable[[int], float]) -> dict[str, Any]:
    """The batch size and its cost. Larger ones train a circuit better, and often cost no more."""
    if keys.keys() & {"batch_size", "epochs", "training"}:
        return {"step_seconds": seconds_for(keys.get("batch_size", USUAL_BATCH))}
    size, least = USUAL_BATCH, seconds_for(USUAL_BATCH)
    seconds = least
    while size < _LARGEST_BATCH and (longer := seconds_for(2 * size)) <= _AFFORDABLE * least:
        size, seconds = 2 * size, longer
    return {"batch_size": size, "step_seconds": seconds}


def _working_shell(module: nn.Module, examination: Examination) -> tuple[Shell, Feeding, Tensor]:
    """The first way of giving it rows that works. A flat row is cut down only if it must be."""
    request, sample = examination.request, examination.sample
    whole, failures = request.shape.inputs, []
    widths = {each.in_features for each in module.modules() if isinstance(each, nn.Linear)}
    shorter = {*widths, *range(1, _LONGEST_SHORTER_ROW + 1)} if not request.row_shape else set()
    lengths = [whole, *sorted((length for length in shorter if length < whole), reverse=True)]
    own = next((str(p.dtype).removeprefix("torch.") for p in module.parameters()), "float32")
    types = sorted(get_args(RowType), key=lambda name: name != own)
    for length, feeding, row_type in product(lengths, get_args(Feeding), types):
        if length < whole and row_type != types[0]:
            continue
        shell = Shell(module, request.row_shape, feeding, row_type)
        for z in sample.scaled(length).values():
            try:
                if _is_finite(shell, x := shell.rows(z)):
                    return shell, feeding, x
                failures.append("it gives NaN")
            except Exception as error:
                failures.append(describe(error))
                break
    shape = request.row_shape or (whole,)
    raise ModelError(f"it does not run on rows of the shape {shape}: {failures[0]}.")


def _is_finite(shell: Shell, x: Tensor) -> bool:
    if any(map(nn.parameter.is_lazy, shell.root.parameters())):
        with torch.no_grad():
            shell.outputs(x.clone(), exactly)
    with shell.borrowed():
        shell.root.eval()
        batches = (*two_batches(x), x)
        return all(shell.outputs(batch.clone(), exactly).isfinite().all() for batch in batches)


def _check_outputs(outputs: Tensor, x: Tensor, classes: int, has_own_loss: bool) -> None:
    shape = tuple(size for size in outputs.shape[1:] if size > 1)
    columns = prod(shape)
    if columns == (classes or 1) or (columns, classes) == (1, 2):
        return
    if len(shape) == 1 and 0 < classes < columns and has_own_loss:
        return
    said = f"it returns {columns:,} value{'s' * (columns > 1)} for each row"
    rebuilds_the_row = columns == x[0].numel() and columns > 2 * max(classes, 2)
    if len(shape) > 1 or rebuilds_the_row or columns > _MOST_SPARE_OUTPUTS + classes:
        raise ModelError(f"{said}, which predict no target. {_ONLY_PREDICTORS}")
    if not classes:
        raise ModelError(f"{said}, but the target is one number. {_ONLY_PREDICTORS}")
    advice = f" If the first {classes} stand for them, give its `loss`." * (columns > classes)
    raise ModelError(f"{said}, but there are {classes} classes.{advice}")


def _comparisons(
    entry: dict[str, Any], found: Survey, row_shape: tuple[int, ...] | None
) -> Iterator[Comparison]:
    exact = {key: value for key, value in entry.items() if key not in _IMPERFECTIONS}
    for twin in found.anatomy.parts[0].circuit.twins:
        # A circuit that only its library can run may lack a twin.
        with suppress(ModelError):
            for part in found.anatomy.parts:
                part.twin(twin)
            yield Comparison(twin, "unentangled", exact | {"twin": twin})
    if entry.keys() & _IMPERFECTIONS:
        yield Comparison("exact", "approximation", exact | {"exact": True})
    for name in get_args(StandInName):
        yield Comparison(name, "matched", exact | {"stand_in": name})
    if image_shape(row_shape):
        yield Comparison("convolutional", "challenger", {"model": "convolutional"})


def _notes(entry: dict[str, Any], shell: Shell, found: Survey) -> list[str]:
    anatomy = found.anatomy
    counts = Counter(f"{part.name} ({part.circuit.size})" for part in anatomy.parts)
    parts = ", ".join(name + f" in {n} forms" * (n > 1) for name, n in counts.items())
    trained = sum(each.numel() for each in anatomy.trainable)
    frozen = sum(each.numel() for each in shell.root.parameters()) - trained
    notes = [
        f"Model: a Torch module with {parts}. Its matched rivals are the same module, with each "
        "quantum part replaced.",
        f"It trains {trained:,} parameters"
        + f", keeps {frozen:,} frozen" * bool(frozen)
        + f" and returns {_RETURNS[entry['returns']]}.",
    ]
    notes += [
        f"{part.name[0].upper()}{part.name[1:]} trains slowly, as {part.circuit.untraced_reason}."
        for part in anatomy.parts
        if not part.circuit.traced
    ]
    if any("constant" in roles for roles in anatomy.roles.values()):
        notes.append(
            "Some weights of its circuits are not among its parameters, so they are never trained. "
            "If it keeps layers in a plain list or dict, use a ModuleList or a ModuleDict."
        )
    return notes
