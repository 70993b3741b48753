"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from qreferee.errors import ProtocolError

PROJECT = Path()


def study_name(given: str | None) -> str | None:
    """What was given, or the study's name if that was the path of its protocol."""
    if given is None or (path := Path(given)).suffix.lower() not in (".yaml", ".yml"):
        return given
    if path.parent != Path() and path.parent.resolve() != (PROJECT / "config").resolve():
        raise ProtocolError(
            f"{given} is not in this folder's config/. A study is config/NAME.yaml, and commands "
            "run in the folder that holds config/."
        )
    return path.stem


Name = Annotated[
    str, Argument(metavar="NAME", callback=study_name, help="The study in config/NAME.yaml.")
]
AnyName = Annotated[
    str | None, Argument(metavar="NAME", callback=study_name, help="A study; by default, all.")
]
Cores = Annotated[
    int | None, Option("--cores", "-c", metavar="N", min=1, help="Cores to use; by default, all.")
]
Passed = Annotated[list[str] | None, Argument(metavar="-- SNAKEMAKE_OPTION", hidden=True)]


def column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)
