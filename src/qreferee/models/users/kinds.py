"""Tell which kind of model a user's object is, and have that kind examine it."""

from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import ValidationError

from qreferee.datasets.source import Profile
from qreferee.errors import ModelError, ProtocolError
from qreferee.models.contract import Family, Request, Shape
from qreferee.models.registry import model_class
from qreferee.models.subject import Subject
from qreferee.models.users.circuit_reading import NotACircuit
from qreferee.models.users.circuits import CircuitMap
from qreferee.models.users.examination import Examination, Sample
from qreferee.models.users.imports import imported_files
from qreferee.models.users.measured import examine_measured
from qreferee.models.users.origins import Origin
from qreferee.models.users.seeding import Streams
from qreferee.models.users.survey import examine_circuit
from qreferee.spelling import setting
from qreferee.strict import explain

# What is no bare circuit goes to these modules in turn. Each has `examine(found, examination)`,
# which gives None for a model of another kind.
_KINDS = ("networks", "qiskit_models.examining", "opaque")
_OFFERED_WIDTH = 64
_USUAL_KINDS = ("features", "kernel", "trained")


def subject_of(
    keys: dict[str, Any],
    rows: pd.DataFrame,
    profile: Profile,
    kind: Family | None = None,
    *,
    folder: Path = Path(),
    objects: Mapping[str, Origin] | None = None,
    series: bool = False,
    measured: dict[str, str] | None = None,
) -> Subject:
    """The model that `keys["code"]` names, in a file of `folder` or among `objects`.

    The other `keys` are those of its arm that the user chose. `rows` are open rows of the inputs.
    `measured` names the `file` and `id` of what a device gave for the circuit.
    """
    if kind not in (None, *_USUAL_KINDS):
        raise ProtocolError(f"{setting('kind')} takes features, kernel or trained, not '{kind}'.")
    try:
        code = CircuitMap(**{key: keys[key] for key in keys if key in CircuitMap.model_fields})
    except ValidationError as error:
        raise ProtocolError(f"The model's {explain(error)}.") from None
    if code.files() and code.files()[0].endswith(".py"):
        needs = sorted({*code.needs, *imported_files(folder, code.files()[0])})
        code = code.model_copy(update={"needs": needs})
    files = code.model_dump(include={"code", "needs"}, exclude_defaults=True)
    checked = keys | code.model_dump(exclude_unset=True)
    asked = {key: value for key, value in checked.items() if key not in ("code", "needs")}
    sample = Sample.of(rows, profile.classes if profile.task == "classification" else 0, series)
    shape = Shape(len(rows), sample.most_inputs, _OFFERED_WIDTH)
    row_shape = tuple(profile.row_shape) if profile.row_shape else None
    request = Request(shape, 0, profile.task, folder.absolute(), objects or {}, row_shape)
    with code.origin(request).entered(Streams(0)):
        examination = Examination(files | asked, request, sample, kind)
        if measured:
            return examine_measured(examination, measured)
        subject = _examined(code, examination)
    for key in asked.keys() - model_class(subject.entry["model"]).model_fields.keys():
        name = "noise" if key.startswith("noise_") else key
        raise ModelError(f"{setting(name)} does not apply to this kind of model.")
    kept = [f"Kept with it: {', '.join(map(repr, code.needs))}."] if code.needs else []
    return replace(subject, notes=subject.notes + kept)


def _examined(code: CircuitMap, examination: Examination) -> Subject:
    try:
        return examine_circuit(examination)
    except NotACircuit:
        found = code.made(examination.request)
        for name in _KINDS:
            if subject := import_module(f"{__package__}.{name}").examine(found, examination):
                return subject
        raise
