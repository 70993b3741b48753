"""`referee`: the study that `qreferee init` would write, run on arrays in memory."""

import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from copy import deepcopy
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from joblib import cpu_count
from pydantic import ValidationError

from qreferee.api.in_memory import evidence_in_memory
from qreferee.api.result import Result
from qreferee.datasets.source import Inspection
from qreferee.datasets.tables.memory import table_in_memory
from qreferee.errors import ModelError, ProtocolError
from qreferee.findings import Analysis
from qreferee.models.contract import Family
from qreferee.models.own import live
from qreferee.protocol.analysis import analysed
from qreferee.protocol.dataset_checks import check_dataset
from qreferee.protocol.document import parse_document
from qreferee.protocol.model_inputs import inputs_note, open_inputs
from qreferee.protocol.schema import parse_protocol
from qreferee.protocol.starter import Subject, starter_text
from qreferee.protocol.supervised import Supervised
from qreferee.store.digests import digest_json
from qreferee.store.environment import library_versions
from qreferee.strict import explain, unknown

_NAME = "data"
_CIRCUIT_OPTIONS = ("weights", "n_inputs", "inputs", "observables")


class Refereed(Result):
    """A result, with the `protocol` that ran and `notes` on how the data and model were read."""

    def __init__(
        self,
        analysis: Analysis,
        scores: pd.DataFrame,
        predictions: pd.DataFrame,
        protocol: dict[str, Any],
        notes: list[str],
    ) -> None:
        super().__init__(analysis, scores, predictions)
        self.protocol, self.notes = protocol, notes


def referee(
    X: Any,
    y: Any,
    *,
    circuit: Any = None,
    kind: Family | None = None,
    model: Any = None,
    metric: str | None = None,
    groups: Any = None,
    seeds: int | Sequence[int] | None = None,
    folds: int | None = None,
    trials: int | None = None,
    min_effect: float | None = None,
    rivals: Sequence[str] | None = None,
    protocol: Mapping[str, Any] | None = None,
    cores: int | None = None,
    progress: bool = True,
    **options: Any,
) -> Refereed:
    """Cross-validate a circuit or model against its twins and rivals, and rule on the claims.

    X, y: arrays, lists or frames, with a row of `X` for each value of `y`.
    circuit: a QNode, a Qiskit circuit or OpenQASM. `kind` is "features", "kernel" or "trained".
    model: in place of a circuit, a scikit-learn transformer or estimator, or a kernel function.
        With neither, the built-in Ising reservoir is tested.
    groups: a label for each row. Rows that share one stay on one side of every split.
    seeds, folds, trials, min_effect: these replace the defaults, which depend on the table's size.
    rivals: the names of the default rivals and challengers to keep. Controls always stay.
    protocol: keys of a protocol, such as `claims`, that replace the default ones. Those under
        `parity` are replaced one by one.
    options: `weights`, `n_inputs`, `inputs` and `observables` go to `Circuit`. Others say how to
        read the table, as under a protocol's `datasets`: `task`, `time`, `ignore` and so on.

    Every row is scored and nothing is frozen, so the verdicts are exploratory.
    """
    if circuit is not None and model is not None:
        raise ProtocolError("Give either `circuit` or `model`, not both.")
    if cores is not None and cores < 1:
        raise ProtocolError(f"`cores` must be at least 1, not {cores}.")
    under_test = circuit if model is None else model
    for_circuit = {key: options.pop(key) for key in _CIRCUIT_OPTIONS if key in options}
    if under_test is None and (kind or for_circuit):
        raise ProtocolError(f"`{'kind' if kind else min(for_circuit)}` goes with `circuit`.")
    found = table_in_memory(X, y, groups, **options)

    with ExitStack() as registered:
        subject, notes = None, list(found.notes)
        if under_test is not None:
            code = live.register(under_test, **for_circuit)
            registered.callback(live.release, code)
            subject, said = _examined(code, found, kind)
            notes += said
        document = parse_document(starter_text(_NAME, found, subject, metric).encode(), _NAME)
        document["datasets"] = {_NAME: next(iter(document["datasets"].values()))}
        replaced = deepcopy(dict(protocol or {}))
        document |= replaced | {"parity": _merged(document["parity"], replaced.get("parity", {}))}
        _adjust(document, seeds, folds, trials, min_effect, rivals)
        study = _checked(document, found)
        splitter = study.splitter(_NAME, found.profile, draft=True)
        evidence = evidence_in_memory(study, found.frame, splitter, cores or cpu_count(), progress)
        alarms, provenance = found.profile.alarms, _provenance(study, found)
        analysis, overview = analysed("referee", study, evidence, None, alarms, provenance)
    return Refereed(analysis, overview.scores, overview.predictions, document, notes)


def _examined(code: str, found: Inspection, kind: Family | None) -> tuple[Subject, list[str]]:
    from qreferee.models.own.inspection import examine

    profile, rows = found.profile, open_inputs(found)
    if kind not in (None, *get_args(Family)):
        raise ProtocolError(unknown("kind", kind, get_args(Family)))
    try:
        seen = examine(code, Path(), [], rows, profile.task, kind, classes=profile.classes)
    except ModelError as error:
        raise ModelError(
            f"The model is refused: {_for_python(str(error))}{found.left_out}"
        ) from error
    notes = [*map(_for_python, seen.notes), *[inputs_note(found, seen.inputs)] * bool(seen.family)]
    return Subject(seen.entry, seen.inputs, seen.width), notes


def _for_python(message: str) -> str:
    return re.sub(r"`--as (\w+)`", r'`kind="\1"`', message)


def _merged(parity: dict[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    replaced = {"width"} if "max_width" in given else set()
    return {key: value for key, value in parity.items() if key not in replaced} | dict(given)


def _adjust(
    document: dict[str, Any],
    seeds: int | Sequence[int] | None,
    folds: int | None,
    trials: int | None,
    min_effect: float | None,
    rivals: Sequence[str] | None,
) -> None:
    if seeds is not None:
        document["seeds"] = [*map(int, range(1, seeds + 1) if np.ndim(seeds) == 0 else seeds)]  # type: ignore[operator,arg-type]
    if folds is not None:
        document["folds"] = folds
    if trials is not None:
        document["parity"]["trials"] = trials
    for claim in document["claims"].values() if min_effect is not None else ():
        if claim.get("kind") == "superiority":
            claim["min_effect"] = min_effect
    if rivals is None:
        return
    arms, kept = document["arms"], [rivals] if isinstance(rivals, str) else rivals
    offered = [name for name, arm in arms.items() if arm["role"] in ("classical", "challenger")]
    for name in (name for name in kept if name not in offered):
        raise ProtocolError(f"rivals: {unknown('rival', name, offered)}")
    document["arms"] = {n: arm for n, arm in arms.items() if n in kept or n not in offered}
    for claim in (claim for claim in document["claims"].values() if "against" in claim):
        named = [claim["against"]] if isinstance(claim["against"], str) else claim["against"]
        claim["against"] = [name for name in named if name in document["arms"]]
    # Against its controls alone, `advantage` would only repeat `entanglement`.
    if not any(arm["role"] == "classical" for arm in document["arms"].values()):
        document["claims"].pop("advantage", None)
    document["claims"] = {
        name: c for name, c in document["claims"].items() if c.get("against") != []
    }


def _checked(document: dict[str, Any], found: Inspection) -> Supervised:
    try:
        study = parse_protocol(document)
        if not isinstance(study, Supervised) or list(study.datasets) != [_NAME]:
            raise ValueError("datasets: `referee` runs on X and y alone")
        sizes = study.splitter(_NAME, found.profile, draft=True).sizes(found.profile.rows, 0)
        check_dataset(Path(), study, _NAME, found.profile, sizes)
    except ValueError as error:
        faults = explain(error) if isinstance(error, ValidationError) else str(error)
        raise ProtocolError(f"The study is refused: {faults}") from None
    return study


def _provenance(study: Supervised, found: Inspection) -> dict[str, str]:
    return {
        "Status": "run from Python: not frozen, so exploratory",
        "Data": found.profile.identity,
        "Seed commitment": digest_json(study.commitment()),
        "Libraries": ", ".join(f"{name} {version}" for name, version in library_versions().items()),
    }
