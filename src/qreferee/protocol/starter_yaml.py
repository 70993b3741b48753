"""A first protocol as YAML, with comments for the user who will edit it."""

import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from ruamel.yaml import YAML

from qreferee.evaluation.metrics import Metric
from qreferee.models.registry import model_class
from qreferee.protocol.starter import Document

_ROLES = {
    "quantum": "The model under test.",
    "control": "The same, with one ingredient removed.",
    "classical": "Matched rivals.",
    "challenger": "What a practitioner would use instead.",
}
_QUESTIONS = {
    "advantage": "Does the quantum part help?",
    "entanglement": "Is entanglement, or interference between photons, the reason?",
    "in_practice": "Would anyone use it?",
}
_SHARED = {
    "features": "All but the challengers give one readout the same width.",
    "kernel": "All but the challengers give their kernel to one solver.",
    "trained": "All but the challengers train about this many parameters alike.",
    "shell": "All but the challengers are your model, with its quantum parts replaced.",
    None: "",
}
_SHARED_ON_SERIES = "Each tunes its size, input window and averages under one cap."


def starter_yaml(name: str, document: Document) -> str:
    """`name` is the study's."""
    on_series = "max_width" in document["parity"]
    family = model_class(next(iter(document["arms"].values()))["model"]).arm_family
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("starters")),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["block"] = lambda value: _yaml(value, inline=False)
    environment.filters["inline"] = lambda value: _yaml(value, inline=True)
    return environment.get_template("starter.yaml.j2").render(
        {"folds": None, "sweep": None} | document,
        name=name,
        on_series=on_series,
        metric=Metric(document["metric"]),
        shared=_SHARED_ON_SERIES if on_series and family == "features" else _SHARED[family],
        roles=_ROLES,
        questions=_QUESTIONS,
    )


def _yaml(value: Any, inline: bool) -> str:
    """Users' text goes through the YAML writer, which quotes whatever needs it."""
    text, yaml = io.StringIO(), YAML(typ="safe", pure=True)
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style, yaml.width = inline, 10**6 if inline else 100
    yaml.dump(value, text)
    return text.getvalue().rstrip("\n")
