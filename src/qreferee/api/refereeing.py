"""`referee`: the study that `qreferee init` would write, run on arrays in memory."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal

import numpy as np
from joblib import cpu_count
from pydantic import ValidationError

from qreferee.api.arguments import arm_keys, measured_frame, models_by_name, tables_by_name
from qreferee.api.in_memory import evidence_in_memory
from qreferee.api.refereed import Refereed, Trial
from qreferee.datasets.source import Inspection, Task
from qreferee.datasets.tables.file import TableFile
from qreferee.errors import ProtocolError
from qreferee.models.users.origins import HANDED_OVER, InProgram
from qreferee.protocol.analysis import analysed
from qreferee.protocol.dataset_checks import check_dataset
from qreferee.protocol.further_questions import FurtherQuestions
from qreferee.protocol.model_inputs import examined, name_for
from qreferee.protocol.schema import parse_protocol
from qreferee.protocol.starter import Document, starter
from qreferee.protocol.supervised import Supervised
from qreferee.spelling import addressing
from qreferee.store.digests import digest_json
from qreferee.store.environment import library_versions
from qreferee.strict import explain, unknown

_WITH_MIN_EFFECT = ("superiority", "fewer_rows", "smallest_match")


def referee(
    X: Any,
    y: Any = None,
    *,
    circuit: Any = None,
    kind: Literal["features", "kernel", "trained"] | None = None,
    model: Any = None,
    kernel: Literal["fidelity", "aligned", "projected"] | None = None,
    weights: Any = None,
    weight_shapes: Mapping[str, Any] | None = None,
    weights_from: str | None = None,
    n_inputs: int | None = None,
    inputs: Any = None,
    observables: Any = None,
    input_state: Any = None,
    outputs: str | None = None,
    detectors: str | None = None,
    shots: int | None = None,
    noise: Any = None,
    bond: int | None = None,
    measured: Any = None,
    optimiser: Callable[..., Any] | None = None,
    loss: Callable[..., Any] | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    training: Callable[..., Any] | None = None,
    train_sizes: Sequence[int] = (),
    parameter_counts: Sequence[int] = (),
    bonds: Sequence[int] = (),
    task: Task | None = None,
    groups: Any = None,
    time: Any = None,
    metric: str | None = None,
    min_effect: float | None = None,
    seeds: int | Sequence[int] | None = None,
    folds: int | None = None,
    trials: int | None = None,
    rivals: Sequence[str] | None = None,
    protocol: Mapping[str, Any] | None = None,
    cores: int | None = None,
    progress: bool = True,
    **reading: Any,
) -> Refereed:
    """Cross-validate a circuit or model against its twins and rivals, and rule on the claims.

    >>> import numpy as np
    >>> from qiskit.circuit.library import z_feature_map
    >>> X = np.random.default_rng(0).normal(size=(80, 2))
    >>> quick = {"seeds": 2, "folds": 2, "rivals": ["rff"], "cores": 1, "progress": False}
    >>> referee(X, X[:, 0] > 0, circuit=z_feature_map(2), **quick).verdicts["entanglement"]
    'unsupported'

    X, y: arrays, tensors, lists or frames, with a row of `X` for each value of `y`. Rows may be
        images or sequences. For several tables, `X` is a dict of `(X, y)` by name.
    circuit: what `Circuit` takes, or a dict of such by name. `kind` says how it is used.
    model: in place of a circuit, a Torch module, a Qiskit or scikit-learn model, or a kernel
        function, or a dict of such. With neither, the built-in Ising reservoir is tested.
    kernel: for a circuit as a kernel, whether to compare whole states or each qubit's own.
        "aligned" first trains its weights, and its rivals, by their alignment with the labels.
    weights, weight_shapes, n_inputs, inputs, observables, input_state, outputs, detectors, bond:
        as for `Circuit`.
    weights_from: where given weights came from. It states that no row of `X` shaped them.
    shots, noise: judge the circuit as a device would run it. `noise` is the strength of
        depolarising noise, a library's noise model or a fake backend, and implies shots.
    measured: what a device gave for each row, as (rows, outputs). It is judged in the circuit's
        place, as features or under the projected kernel.
    optimiser, loss, epochs, batch_size, training: how a Torch module is trained. For a module,
        `outputs` says what it returns, such as "logits", where that is unclear.
    train_sizes: ask whether it needs fewer rows, by retuning every arm on so many.
    parameter_counts: ask whether it needs fewer parameters than classical models of these sizes.
    bonds: ask which of these bond dimensions is the least that keeps its score.
    task: "classification" or "regression", where the values of `y` leave a doubt.
    groups, time: a value for each row. A group stays on one side of every split.
    seeds, folds, trials, min_effect: these replace the defaults, which depend on the table's size.
    rivals: the names of the default rivals and challengers to keep. Twins always stay.
    protocol: keys of a protocol, such as `claims`, that replace the default ones. Those under
        `parity` are replaced one by one.
    reading: how to read the table, as under a protocol's `datasets`: `ignore`, `text` and so on.

    Every row is scored and nothing is frozen, so the verdicts are exploratory.
    """
    for name in reading.keys() - TableFile.model_fields.keys():
        known = [*inspect.signature(referee).parameters, *TableFile.model_fields]
        known.remove("reading")
        raise ProtocolError(f"`referee` has an {unknown('argument', name, known)}")
    if cores is not None and cores < 1:
        raise ProtocolError(f"`cores` must be at least 1, not {cores}.")
    plain = {"kernel": kernel, "weights_from": weights_from, "shots": shots, "bond": bond}
    plain |= {"epochs": epochs, "batch_size": batch_size}
    beside = {"weights": weights, "weight_shapes": weight_shapes, "n_inputs": n_inputs}
    beside |= {"inputs": inputs, "observables": observables, "input_state": input_state}
    beside |= {"outputs": outputs, "detectors": detectors, "noise": noise}
    beside |= {"optimiser": optimiser, "loss": loss, "training": training}
    given = models_by_name(circuit, model, {"kind": kind, "measured": measured} | plain | beside)

    with addressing("python"):
        tables = tables_by_name(X, y, groups=groups, time=time, task=task, **reading)
        objects, subjects = {}, {}
        notes = [note for found in tables.values() for note in found.notes]
        for name, (value, options) in given.items():
            code = HANDED_OVER + (name or "model")
            objects[code] = InProgram(value, **{key: options[key] for key in beside})
            keys = {"code": code} | arm_keys({key: options[key] for key in plain}, options["noise"])
            table = None
            if options["measured"] is not None:
                table = {"file": f"{code}:measured", "id": "row"}
                objects[table["file"]] = InProgram(measured_frame(options["measured"], tables))
            kind = options["kind"]
            subject = examined(keys, tables.values(), kind, objects=objects, measured=table)
            subjects[name or name_for(subject)] = subject
            notes += [f"{name}: " * bool(name) + note for note in subject.notes]
        sizes = (np.atleast_1d(each).tolist() for each in (train_sizes, parameter_counts, bonds))
        rivals = [rivals] if isinstance(rivals, str) else rivals
        document = starter(tables, subjects, metric, rivals, FurtherQuestions(*sizes))
        document = _adjusted(document, protocol or {}, seeds, folds, trials, min_effect)
        study = _checked(document, tables)
        evidence = evidence_in_memory(study, tables, objects, cores or cpu_count(), progress)
    alarms = [alarm for found in tables.values() for alarm in found.profile.alarms]
    departures = {name: found.profile.departures for name, found in tables.items()}
    provenance = _provenance(study, tables)
    analysis, overview = analysed(
        "referee", study, evidence, None, alarms, provenance, library_versions(), departures
    )
    targets = {name: y if y is not None else X[name][1] for name in tables}
    trial = Trial(
        study,
        evidence.fits.drop(columns=["outcomes", "predictions"]),
        tables,
        targets,
        objects,
        reading,
    )
    return Refereed(analysis, overview, document, notes, trial)


def _adjusted(
    document: Document,
    protocol: Mapping[str, Any],
    seeds: int | Sequence[int] | None,
    folds: int | None,
    trials: int | None,
    min_effect: float | None,
) -> Document:
    """The default protocol, with what the user chose in place of its keys."""
    replaced, parity = deepcopy(dict(protocol)), document["parity"]
    document = document | replaced
    if isinstance(given := replaced.get("parity"), Mapping):
        kept = {key: parity[key] for key in parity if key != "width" or "max_width" not in given}
        document["parity"] = kept | dict(given)
    if seeds is not None:
        listed = np.asarray(seeds).tolist()
        document["seeds"] = [*range(1, listed + 1)] if isinstance(listed, int) else listed
    if folds is not None:
        document["folds"] = folds
    if trials is not None and isinstance(document["parity"], dict):
        document["parity"]["trials"] = trials
    if min_effect is not None and isinstance(document["claims"], dict):
        for claim in document["claims"].values():
            if isinstance(claim, dict) and claim.get("kind") in _WITH_MIN_EFFECT:
                claim["min_effect"] = min_effect
    return document


def _checked(document: Document, tables: Mapping[str, Inspection]) -> Supervised:
    try:
        study = parse_protocol(document)
        if not isinstance(study, Supervised) or list(study.datasets) != list(tables):
            raise ValueError("datasets: `referee` runs on X and y alone")
        for name, found in tables.items():
            sizes = study.splitter(name, found.profile, draft=True).sizes(found.profile.rows, 0)
            check_dataset(Path(), study, name, found.profile, sizes)
    except ValueError as error:
        faults = explain(error) if isinstance(error, ValidationError) else str(error)
        raise ProtocolError(f"The study is refused: {faults}") from None
    return study


def _provenance(study: Supervised, tables: Mapping[str, Inspection]) -> dict[str, str]:
    return {
        "Status": "run from Python: not frozen, so exploratory",
        **{f"Data: {name}": found.profile.identity for name, found in tables.items()},
        "Seed commitment": digest_json(study.commitment()),
    }
