"""The user's own model files, which recipes pin and a freeze archives."""

from pathlib import Path

from qreferee.errors import ProtocolError
from qreferee.store.layout import is_contained
from qreferee.store.stage_table import read_source

MAX_BYTES = 1_000_000_000


def read_user_file(folder: Path, path: str) -> bytes:
    file = folder / path
    if not is_contained(path):
        raise ProtocolError(
            f"An arm names the file '{path}'. Keep it inside the project folder and give its path "
            "from there, with '/', so that a freeze can include it."
        )
    if not file.is_file():
        raise ProtocolError(f"An arm names the file '{path}', which does not exist.")
    if file.stat().st_size > MAX_BYTES:
        raise ProtocolError(
            f"{path} is larger than {MAX_BYTES:,} bytes, the limit for an arm's file."
        )
    return read_source(file) if file.suffix in (".py", ".csv", ".tsv") else file.read_bytes()
