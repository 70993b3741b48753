"""The names of a file's columns: how they are tidied, matched and listed."""

from collections.abc import Iterable
from difflib import get_close_matches
from unicodedata import normalize

from qreferee.errors import DataError
from qreferee.spelling import setting


def loose(name: str) -> str:
    return " ".join(normalize("NFKC", name).split()).casefold()


def listed(names: list[str], most: int = 8) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def column_names(file: str, header: list[str]) -> list[str]:
    """Trim the names, name the blank ones, and refuse repeats."""
    names = [" ".join(name.split()) or f"column {k}" for k, name in enumerate(header, start=1)]
    first: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if first.setdefault(loose(name), position) != position:
            raise DataError(
                f"{file}: columns {first[loose(name)]} and {position} are both named '{name}', "
                "letter case aside. Rename one."
            )
    return names


def column_named(file: str, columns: Iterable[str], wanted: str, key: str) -> str:
    """The column that the protocol's `key` calls `wanted`, in any letter case."""
    names = {loose(name): name for name in columns}
    if loose(wanted) in names:
        return names[loose(wanted)]
    nearest = get_close_matches(loose(wanted), names, n=1, cutoff=0.75)
    hint = (
        f"Did you mean {names[nearest[0]]!r}?"
        if nearest
        else f"Its columns are {listed([*names.values()], 30)}."
    )
    raise DataError(f"{file} has no column '{wanted}', which {setting(key)} names. {hint}")
