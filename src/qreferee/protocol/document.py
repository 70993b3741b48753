"""A protocol file as plain data. This needs none of the schema, so it suits any frozen study."""

from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from qreferee.errors import ProtocolError

MAX_BYTES = 500_000
MAX_DEPTH = 20
MAX_VALUES = 200_000


class _DatesAsText(SafeConstructor):
    """YAML 1.2 has no dates, and a label such as 2020-01-01 must stay as it was typed."""


_DatesAsText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def _check_size(root: Node | None, origin: object) -> None:
    """Count what aliases expand to, before anything is built from them."""
    pending = [(root, 0)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        node, depth = pending.pop()
        if depth > MAX_DEPTH:
            raise ProtocolError(f"{origin} is nested more than {MAX_DEPTH} deep.")
        if isinstance(node, MappingNode):
            pending += [(part, depth + 1) for pair in node.value for part in pair]
        elif isinstance(node, SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
    raise ProtocolError(f"{origin} expands to more than {MAX_VALUES:,} values.")


def parse_document(data: bytes, origin: object) -> dict[str, Any]:
    if len(data) > MAX_BYTES:
        raise ProtocolError(
            f"{origin} is larger than {MAX_BYTES:,} bytes, the limit for a protocol."
        )
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesAsText
    try:
        root = yaml.compose(data)
        _check_size(root, origin)
        document = root and yaml.constructor.construct_document(root)
    except RecursionError:
        raise ProtocolError(f"{origin} is nested more than {MAX_DEPTH} deep.") from None
    except MarkedYAMLError as error:
        problem = str(error.problem)
        if isinstance(error, DuplicateKeyError):
            problem = problem.partition(" with value")[0].replace("found duplicate", "repeated")
        raise ProtocolError(f"{origin}, line {error.problem_mark.line + 1}: {problem}") from None
    except (YAMLError, ValueError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise ProtocolError(f"{origin} is not YAML text saved as UTF-8: {cause}") from None
    if not isinstance(document, dict):
        raise ProtocolError(f"{origin} must hold keys and values, starting with `format: 1`.")
    return document


def differences(old: Any, new: Any, key: str = "") -> list[str]:
    """A line for each key whose value differs between two documents."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [f"{key}: {old} -> {new}"]
    lines = []
    for name in {**old, **new}:
        path = f"{key}.{name}" if key else str(name)
        if name not in new:
            lines.append(f"{path}: removed")
        elif name not in old:
            lines.append(f"{path}: added as {new[name]}")
        else:
            lines += differences(old[name], new[name], path)
    return lines
