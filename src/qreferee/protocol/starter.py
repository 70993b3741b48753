"""A first protocol for a user's data and model, with the default rivals and claims."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from ruamel.yaml import YAML

from qreferee.datasets.source import Inspection
from qreferee.errors import ProtocolError
from qreferee.evaluation.metrics import Metric, MetricName
from qreferee.evaluation.splits import Sizes, make_splitter
from qreferee.models.contract import Family, Model
from qreferee.models.registry import model_class
from qreferee.names import is_name
from qreferee.protocol import sizing
from qreferee.protocol.model_inputs import components_for
from qreferee.simulators.ising.counts import MIN_QUBITS, fixed_count
from qreferee.strict import unknown

Arms = dict[str, dict[str, Any]]

_SEEDS = [11, 23, 37, 47, 59]
_MOST_QUBITS = 8
_ROWS_PER_FEATURE = 3
_LEAST_SERIES_WIDTH, _MOST_SERIES_WIDTH = 30, 200
_TABLE_TRIALS, _SERIES_TRIALS = 16, 48
MATCHED_RIVALS: dict[Family | None, tuple[str, ...]] = {
    "features": ("rff", "nystroem", "tanh"),
    "kernel": ("rbf_kernel", "laplacian_kernel", "polynomial_kernel"),
    "trained": ("network", "trainable_fourier"),
    None: (),
}
_SERIES_RIVALS = ("esn", "rff", "polynomial", "linear")
_SHARED: dict[Family | None, str] = {
    "features": "All but the challengers give one readout the same width.",
    "kernel": "All but the challengers give their kernel to one solver.",
    "trained": "All but the challengers train about this many parameters alike.",
    None: "",
}
_SHARED_ON_SERIES = "Each tunes its size, input window and averages under one cap."


@dataclass(frozen=True)
class Subject:
    """The model under test: its arm's keys, and the inputs and width that it dictates, if any."""

    entry: dict[str, Any]
    inputs: int | None = None
    width: int | None = None


def starter_text(
    name: str, found: Inspection, subject: Subject | None = None, metric: str | None = None
) -> str:
    """The protocol as YAML. Without a subject, it tests a built-in reservoir."""
    on_series = found.entry["source"] == "series_file"
    scoring = _metric(metric, found, on_series)
    design = (_on_series if on_series else _on_table)(found, subject)
    arm, entry = design.pop("subject")
    model = _configured(entry, on_series)
    controls = {name: _control(entry, keys) for name, keys in model.controls().items()}
    rivals: Arms = {rival: {"model": rival} for rival in design.pop("rivals")}
    challengers = design.pop("challengers")
    comparisons = {
        "advantage": ("Does the quantum part help?", [*rivals, *controls]),
        "entanglement": ("Is entanglement the reason?", [*controls]),
        "in_practice": ("Would anyone use it?", [*challengers]),
    }
    groups = [
        ("The model under test.", "quantum", {arm: entry}),
        ("The same, without entanglement.", "control", controls),
        ("Matched rivals.", "classical", rivals),
        ("What a practitioner would use instead.", "challenger", challengers),
    ]
    return _render(
        name=name,
        seeds=_SEEDS,
        on_series=on_series,
        metric=scoring,
        datasets={_dataset_name(found.entry["path"]): found.entry},
        groups=[
            (comment, {name: {"role": role} | keys for name, keys in arms.items()})
            for comment, role, arms in groups
        ],
        claims={
            claim: (question, _superiority(arm, against, scoring))
            for claim, (question, against) in comparisons.items()
            if against
        },
        **design,
    )


def _on_table(found: Inspection, subject: Subject | None) -> dict[str, Any]:
    profile = found.profile
    family = model_class(subject.entry["model"]).arm_family if subject else "features"
    folds = sizing.fold_count(profile, family)
    drafted, final = (_sizes(found, folds, draft) for draft in (True, not profile.held_back))
    parity: dict[str, Any] = {"trials": _TABLE_TRIALS, "refit": True}
    if subject is None:
        arm, noun = "ising", "an Ising reservoir"
        # Every qubit gets an input, and the readout has several rows for each feature.
        fitting = range(MIN_QUBITS, min(profile.inputs, _MOST_QUBITS) + 1)
        allowed = final.train // _ROWS_PER_FEATURE
        qubits = max((q for q in fitting if fixed_count(q) <= allowed), default=MIN_QUBITS)
        subject = Subject({"model": "ising", "n_qubits": qubits}, width=fixed_count(qubits))
        is_wide = profile.inputs > 2 * _MOST_QUBITS
        # By time, the first fold trains on about a third as many rows as the last.
        fewest = drafted.train // (4 if profile.timed else 2)
        rank = max(2, min(2 * _MOST_QUBITS, allowed, fewest)) if is_wide else None
    else:
        arm, noun = _name_of(subject)
        rank = components_for(found, subject.inputs) if family else None
        parity["scaling"] = ["standard", "unit"] if rank else ["standard", "given", "unit"]
    challengers = sizing.challengers(profile, final.train + final.validation)
    if subject.width:
        parity = {"width": subject.width} | parity
    return {
        "question": f"Does {noun} predict {found.entry['target']} better than classical models?",
        "subject": (arm, subject.entry),
        "rivals": MATCHED_RIVALS[family],
        "challengers": challengers,
        "folds": folds,
        "rank": rank,
        "parity": parity,
        "shared": _SHARED[family],
    }


def _on_series(found: Inspection, subject: Subject | None) -> dict[str, Any]:
    arm, noun = _name_of(subject) if subject else ("photonic", "a photonic reservoir")
    subject = subject or Subject({"model": "photonic"})
    horizon = found.entry["horizon"]
    allowed = _sizes(found, None, draft=True).train // _ROWS_PER_FEATURE
    family = model_class(subject.entry["model"]).arm_family
    width = max(min(allowed, _MOST_SERIES_WIDTH), _LEAST_SERIES_WIDTH, 2 * (subject.width or 0))
    steps = "one step" if horizon == 1 else f"{horizon} steps"
    return {
        "question": f"Does {noun} forecast {found.entry['target']} {steps} ahead better than "
        "classical models?",
        "subject": (arm, subject.entry),
        "rivals": _SERIES_RIVALS if family == "features" else MATCHED_RIVALS[family],
        "challengers": {name: {"model": name} for name in ("persistence", "boosting")},
        "folds": None,
        "rank": None,
        "parity": {
            "max_width": subject.width if family == "trained" else width,
            "trials": _SERIES_TRIALS,
            "refit": True,
        },
        "shared": _SHARED_ON_SERIES if family == "features" else _SHARED[family],
    }


def _sizes(found: Inspection, folds: int | None, draft: bool) -> Sizes:
    splitter = make_splitter(folds, (None, None, None), draft)
    return splitter.sizes(found.profile.rows - found.profile.held_back, found.profile.held_back)


def _name_of(subject: Subject) -> tuple[str, str]:
    is_circuit = model_class(subject.entry["model"]).has_fixed_inputs
    return ("circuit", "the circuit") if is_circuit else ("model", "the model")


def _configured(entry: dict[str, Any], on_series: bool) -> Model:
    parameters = {key: value for key, value in entry.items() if key not in ("model", "search")}
    return model_class(entry["model"], on_series).model_validate(parameters)


def _control(entry: dict[str, Any], keys: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in (entry | keys).items() if value is not None}


def _superiority(arm: str, against: list[str], metric: Metric) -> dict[str, Any]:
    return {"kind": "superiority", "arm": arm, "against": against, "min_effect": metric.min_effect}


def _metric(name: str | None, found: Inspection, on_series: bool) -> Metric:
    task = found.profile.task
    usual = "balanced_accuracy" if task == "classification" else "nrmse" if on_series else "rmse"
    suitable = {name: m for name in get_args(MetricName) if (m := Metric(name)).task == task}
    if (chosen := (name or usual).lower()) not in suitable:
        raise ProtocolError(f"The task is {task}: {unknown('metric', name, suitable)}")
    return suitable[chosen]


def _dataset_name(path: str | list[str]) -> str:
    """The name of its file, as far as a name allows."""
    stem = Path(path if isinstance(path, str) else path[0]).name.partition(".")[0]
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", stem)[:40].strip("_-")
    return name if is_name(name) else "data"


def _yaml(value: Any, inline: bool) -> str:
    """Users' text goes through the YAML writer, which quotes whatever needs it."""
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style, yaml.width = inline, 10**6 if inline else 100
    yaml.dump(value, text)
    return text.getvalue().rstrip("\n")


def _render(**values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("starters")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["block"] = lambda value: _yaml(value, inline=False)
    environment.filters["inline"] = lambda value: _yaml(value, inline=True)
    return environment.get_template("starter.yaml.j2").render(values)
