"""The protocol's JSON Schema, for editors. It comes from the models that validate a protocol."""

from typing import Any

from pydantic.json_schema import models_json_schema

from qreferee.claims.registry import KINDS
from qreferee.datasets.registry import SOURCES
from qreferee.protocol.schema import DESIGNS
from qreferee.strict import registered

# Each abstract model, the key that names its subclass, and the subclasses.
_CHOICES = {
    "Claim": ("kind", KINDS),
    "Source": ("source", SOURCES),
    "Protocol": ("design", DESIGNS),
}


def protocol_schema() -> dict[str, Any]:
    classes = {
        (key, name): registered(key, registry, name)
        for key, registry in _CHOICES.values()
        for name in registry
    }
    references, schema = models_json_schema([(cls, "validation") for cls in classes.values()])
    for base, (key, registry) in _CHOICES.items():
        options = [
            {"properties": {key: {"const": name}}} | references[classes[key, name], "validation"]
            for name in registry
        ]
        schema["$defs"][base] = {"anyOf": options}
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "$ref": "#/$defs/Protocol", **schema}
