"""Tell git to ignore whatever holds the user's rows, before it is written."""

import re
from collections.abc import Iterable
from pathlib import Path

from qreferee.store.atomic import write_atomically

GITIGNORE = ".gitignore"
_HEADING = "# These hold rows of data, so qreferee keeps them out of git. To commit one: git add -f"


def ignore_folder(folder: Path) -> None:
    if not (folder / GITIGNORE).exists():
        write_atomically(folder / GITIGNORE, b"*\n")


def ignore_paths(folder: Path, paths: Iterable[str]) -> list[str]:
    """Add paths within `folder` to its .gitignore. Return those that it did not yet name.

    The user's own lines stay, and a line "!/PATH" keeps that path from being added.
    """
    file = folder / GITIGNORE
    if file.is_symlink():
        return []  # git does not read it either
    text = file.read_bytes() if file.is_file() else b""
    present = {line.removeprefix(b"!") for line in text.splitlines()}
    lines = {path: "/" + re.sub(r"([\\*?\[]| $)", r"\\\1", path) for path in paths}
    added = [path for path, line in lines.items() if line.encode() not in present]
    if added:
        heading = [_HEADING] * (_HEADING.encode() not in present)
        ending = "\n" * bool(text and not text.endswith(b"\n"))
        folder.mkdir(parents=True, exist_ok=True)
        with file.open("ab") as end:
            end.write((ending + "\n".join([*heading, *(lines[p] for p in added), ""])).encode())
    return added
