"""How a message names a setting: as a protocol's key, an option of `init` or a Python argument."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

Interface = Literal["protocol", "command", "python"]

_INTERFACE: ContextVar[Interface] = ContextVar("interface", default="protocol")
_FLAGS = {"path": "data", "kind": "as"}
_ARGUMENTS = {"group": "groups", "target": "y"}


@contextmanager
def addressing(interface: Interface) -> Iterator[None]:
    """Within the block, messages speak to the user of this interface."""
    token = _INTERFACE.set(interface)
    try:
        yield
    finally:
        _INTERFACE.reset(token)


def setting(key: str, value: object = None) -> str:
    """A setting in backticks, as the present user would type it.

    >>> setting("group", "site")
    '`group: site`'
    >>> with addressing("command"):
    ...     setting("label_case", "keep")
    '`--label-case keep`'
    >>> with addressing("python"):
    ...     setting("group", "site")
    "`groups='site'`"
    """
    interface = _INTERFACE.get()
    if interface == "python":
        name = _ARGUMENTS.get(key, key)
        return f"`{name}`" if value is None else f"`{name}={value!r}`"
    if interface == "protocol":
        return f"`{key}`" if value is None else f"`{key}: {value}`"
    flag = "--" + _FLAGS.get(key, key).replace("_", "-")
    if isinstance(value, dict):
        value = [f"{name}={each}" for name, each in value.items()]
    values = value if isinstance(value, list) else [value]
    typed = (flag if each is None else f"{flag} {shlex.quote(str(each))}" for each in values)
    return f"`{' '.join(typed)}`"
