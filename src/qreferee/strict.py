"""The base of everything that a protocol can say, and lookup by name with helpful refusals."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `what`, with the nearest valid one or else all of them."""
    choices = sorted(valid)
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(choices)}"
    return f"unknown {what} '{name}'; {hint}"


class Strict(BaseModel):
    """An immutable record that refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and cls.model_config["extra"] == "forbid":
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", key, cls.model_fields))
        return given


def registered(what: str, registry: Mapping[str, str], name: object) -> Any:
    """Import the class that `registry` lists for `name`, as "module:Class" under qreferee."""
    if not isinstance(name, str) or name not in registry:
        raise ValueError(unknown(what, name, registry))
    module, attribute = registry[name].split(":")
    return getattr(import_module(f"qreferee.{module}"), attribute)
