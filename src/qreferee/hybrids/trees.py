"""Values within lists, tuples and dicts, however deeply they lie."""

from collections.abc import Callable
from typing import Any


def mapped(change: Callable[[Any], Any], tree: Any) -> Any:
    """Lists, tuples and dicts with each leaf changed. One with no change is returned itself."""
    if not isinstance(tree, list | tuple | dict):
        return change(tree)
    before = list(tree.values() if isinstance(tree, dict) else tree)
    after = [mapped(change, item) for item in before]
    if all(new is old for new, old in zip(after, before, strict=True)):
        return tree
    if isinstance(tree, dict):
        return dict(zip(tree, after, strict=True))
    return tuple(after) if isinstance(tree, tuple) else after


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []

    def keep(leaf: Any) -> Any:
        found.append(leaf)
        return leaf

    mapped(keep, tree)
    return found
