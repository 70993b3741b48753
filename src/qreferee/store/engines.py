"""Which simulators a model runs on, so that editing one retunes only the arms that use it."""

import re
from functools import cache
from pathlib import Path

from qreferee.store.stage_table import ENGINES, PACKAGE, files_digest, read_source, source_files

_IMPORT = re.compile(rb"^ *from qreferee\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)


@cache
def _imported(file: Path) -> list[Path]:
    """The package's files that one imports, inside its functions too."""
    found = []
    for module, names in _IMPORT.findall(read_source(file)):
        path = PACKAGE.joinpath(*module.decode().split("."))
        found += [path, *(path / name for name in re.findall(r"\w+", names.decode()))]
    return [file for path in found if (file := path.with_suffix(".py")).is_file()]


@cache
def engines_of(module: str) -> tuple[str, ...]:
    """The folders among `ENGINES` that a module of the package can reach."""
    reached = [PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")]
    for file in reached:
        reached += [other for other in set(_imported(file)) if other not in reached]
    return tuple(
        engine for engine in ENGINES if any(f.is_relative_to(PACKAGE / engine) for f in reached)
    )


def engine_digest(engine: str) -> str:
    return files_digest(source_files(PACKAGE / engine))
