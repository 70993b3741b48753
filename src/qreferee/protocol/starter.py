"""A first protocol for a user's data, sized to it."""

import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from ruamel.yaml import YAML

from qreferee.datasets.source import Profile
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.splits import HoldOut
from qreferee.simulators.ising.counts import MIN_QUBITS, fixed_count

_MOST_QUBITS = 8
_ROWS_PER_FEATURE = 3
_RIVALS = ("rff", "nystroem", "tanh")
_LEAST_SERIES_WIDTH, _MOST_SERIES_WIDTH = 30, 200


def _yaml(value: Any) -> str:
    """Users' text goes through the YAML writer, which quotes whatever needs it."""
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output, yaml.width = False, 100  # type: ignore[assignment]
    yaml.default_flow_style = False
    yaml.dump(value, text)
    return text.getvalue().rstrip("\n")


def _render(template: str, **values: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("starters")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _yaml
    return environment.get_template(template).render(values)


def training_rows(profile: Profile) -> int:
    sizes = HoldOut((None, None, None), True).sizes(
        profile.rows - profile.held_back, profile.held_back
    )
    return sizes.train


def _features_allowed(profile: Profile) -> int:
    return training_rows(profile) // _ROWS_PER_FEATURE


def _table_metric(profile: Profile) -> Metric:
    return Metric("balanced_accuracy" if profile.task == "classification" else "rmse")


def table_protocol(name: str, entry: dict[str, Any], profile: Profile) -> str:
    """Every qubit gets an input, and the readout has several training rows for each feature."""
    fitting = range(MIN_QUBITS, min(profile.inputs, _MOST_QUBITS) + 1)
    allowed = _features_allowed(profile)
    qubits = max((q for q in fitting if fixed_count(q) <= allowed), default=MIN_QUBITS)
    return _render(
        "table.yaml.j2",
        name=name,
        question=f"Does an Ising reservoir predict {entry['target']} better than classical maps?",
        entry=entry,
        metric=_table_metric(profile),
        rivals=_RIVALS,
        qubits=qubits,
        width=fixed_count(qubits),
        rank=min(2 * _MOST_QUBITS, max(allowed, 2)) if profile.inputs > 2 * _MOST_QUBITS else None,
    )


def circuit_protocol(
    name: str,
    entry: dict[str, Any],
    profile: Profile,
    files: dict[str, Any],
    inputs: int,
    width: int,
    entangles: bool,
) -> str:
    """For a user's circuit, whose `code` and `needs` are in `files`."""
    return _render(
        "circuit.yaml.j2",
        name=name,
        question=f"Does the circuit predict {entry['target']} better than classical maps?",
        entry=entry,
        metric=_table_metric(profile),
        # Nyström has at most one feature for each training row.
        rivals=[r for r in _RIVALS if r != "nystroem" or width <= training_rows(profile)],
        files=files,
        rank=inputs,
        width=width,
        entangles=entangles,
    )


def series_protocol(name: str, entry: dict[str, Any], profile: Profile) -> str:
    steps = "one step" if entry["horizon"] == 1 else f"{entry['horizon']} steps"
    return _render(
        "series.yaml.j2",
        name=name,
        question=f"Does a photonic reservoir forecast {entry['target']} {steps} ahead better than "
        "classical models?",
        entry=entry,
        metric=Metric("nrmse"),
        width=min(max(_features_allowed(profile), _LEAST_SERIES_WIDTH), _MOST_SERIES_WIDTH),
    )
