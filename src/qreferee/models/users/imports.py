"""Which files and libraries a user's file imports, read from its text.

The standard `modulefinder` fails on a folder that has no `__init__.py`.
"""

import ast
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from qreferee.errors import ProtocolError
from qreferee.store.user_files import read_user_file

# Each takes seconds to load. None starts a thread until it is used, so they survive a fork.
_CIRCUIT_LIBRARIES = {"pennylane", "qiskit", "torch"}


def parsed(project: Path, path: str) -> ast.Module:
    try:
        return ast.parse(read_user_file(project, path), path)
    except SyntaxError as error:
        raise ProtocolError(f"{path}, line {error.lineno}: {error.msg}") from None


def imported_files(project: Path, path: str) -> list[str]:
    """Those that it imports in turn included, as paths from the project."""
    found = [Path(path)]
    for file in found:
        for module in _modules(parsed(project, file.as_posix()), file, found[0].parent):
            for candidate in (module.with_suffix(".py"), module / "__init__.py"):
                if candidate not in found and (project / candidate).is_file():
                    found.append(candidate)
    return sorted(file.as_posix() for file in found[1:])


def imported_packages(project: Path, paths: list[str]) -> set[str]:
    """The top-level names that the Python files among `paths` import."""
    names = set()
    for path in paths:
        for node in ast.walk(parsed(project, path)) if path.endswith(".py") else ():
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def load_circuit_libraries(project: Path, paths: list[str]) -> None:
    """Import those of PennyLane, Qiskit and Torch that the files name, even inside a function."""
    for name in sorted(imported_packages(project, paths) & _CIRCUIT_LIBRARIES):
        # If one is absent or broken, the user's own import will say so, with its line.
        with suppress(Exception):
            import_module(name)


def _modules(tree: ast.Module, file: Path, beside: Path) -> Iterator[Path]:
    """Every place at which an import in `file` may be found, without a suffix."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
            for root in file.parents[level - 1 : level] if level else (beside, Path()):
                for alias in node.names:
                    module = root.joinpath(*package.split("."), *alias.name.split("."))
                    yield from (part for part in (module, *module.parents) if root in part.parents)
