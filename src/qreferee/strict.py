"""The base of everything that a protocol can say, and lookup by name with helpful refusals."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib import import_module
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from qreferee.names import NAME_RULE, is_name


def _check_name(name: str) -> str:
    if not is_name(name):
        raise ValueError(NAME_RULE)
    return name


Name = Annotated[str, AfterValidator(_check_name)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


def explain(error: ValidationError, within: str = "") -> str:
    """A line for each fault, starting with the key that it concerns."""
    lines = []
    for fault in error.errors(include_url=False):
        path = ".".join(str(part) for part in (within, *fault["loc"]) if part not in ("", "[key]"))
        message = fault["msg"].removeprefix("Value error, ")
        if fault["type"] == "missing":
            message = "this key is required"
        elif fault["type"] != "value_error" and not isinstance(fault["input"], dict | list):
            message += f", not {fault['input']!r}"
        lines.append(f"{path}: {message}" if path else message)
    return "\n".join(lines)


def unknown(what: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `what`, with the nearest valid one or else all of them."""
    choices = sorted(set(valid))
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f"did you mean '{nearest[0]}'?" if nearest else f"choose from: {', '.join(choices)}"
    return f"unknown {what} '{name}'; {hint}"


class Strict(BaseModel):
    """An immutable record that refuses unknown keys and numbers that are not finite."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, given: Any) -> Any:
        """Accept keys and keywords in any letter case, and refuse what would be misread."""
        if not isinstance(given, Mapping):
            return given
        fields, read = cls.model_fields, {}
        for typed, value in given.items():
            key = str(typed).lower() if str(typed).lower() in fields else typed
            if key in read:
                raise ValueError(f"the key '{key}' is repeated")
            if key in fields:
                value = _checked(key, value, _leaves(fields[key].annotation))
            elif cls.model_config["extra"] == "forbid":
                raise ValueError(unknown("key", key, fields))
            read[key] = value
        return read


def _leaves(annotation: Any) -> list[Any]:
    """The types and keywords within an annotation, at any depth."""
    return [leaf for part in get_args(annotation) for leaf in _leaves(part)] or [annotation]


def _checked(key: str, value: Any, allowed: list[Any]) -> Any:
    if isinstance(value, list):
        return [_checked(key, item, allowed) for item in value]
    if isinstance(value, bool) and bool not in allowed and (int in allowed or float in allowed):
        raise ValueError(f"'{key}' needs a number, not {str(value).lower()}")
    return value.lower() if isinstance(value, str) and value.lower() in allowed else value


def registered(what: str, registry: Mapping[str, str], name: object) -> Any:
    """Import the class that `registry` lists for `name`, as "module:Class" under qreferee."""
    if str(name).lower() not in registry:
        raise ValueError(unknown(what, name, registry))
    module, attribute = registry[str(name).lower()].split(":")
    return getattr(import_module(f"qreferee.{module}"), attribute)


def parse_registered(key: str, registry: Mapping[str, str], entry: Any) -> Any:
    """Validate a mapping as the registered class that its `key` names."""
    if isinstance(entry, Strict):
        return entry
    spellings = (
        [typed for typed in entry if str(typed).lower() == key] if isinstance(entry, dict) else []
    )
    if not spellings:
        raise ValueError(f"needs the key '{key}', one of: {', '.join(registry)}")
    name = str(entry[spellings[0]]).lower()
    return registered(key, registry, name).model_validate({**entry, spellings[0]: name})
