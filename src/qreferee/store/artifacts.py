"""Parquet artifacts: one file each, provenance inside, written atomically, checked on read."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from qreferee.errors import ArtifactError, FormatError
from qreferee.store.atomic import replacing
from qreferee.store.content import ContentDigest
from qreferee.store.digests import canonical_json, sealed
from qreferee.store.faults import MALFORMED
from qreferee.store.jobs import FEATURES, TIMINGS

FORMAT = 1
_PROVENANCE = b"qreferee"


def _reference(path: Path) -> str:
    return f"{path.parent.name}/{path.stem}"


def write_artifact(path: Path, pieces: Iterable[pa.Table], provenance: dict[str, Any]) -> None:
    """Write one or more pieces as row groups, holding only one in memory at a time."""
    pieces = iter(pieces)
    first = next(pieces)
    schema = first.schema.remove_metadata()
    digest = ContentDigest(schema)
    flat = [field.name for field in schema if not pa.types.is_nested(field.type)]
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(
            file,
            schema,
            # Vectors of computed doubles do not compress; trying only costs time.
            compression=dict.fromkeys(flat, "zstd"),
            use_dictionary=flat,
            write_statistics=False,
            write_page_checksum=True,
            store_schema=False,
        ) as writer,
    ):
        for piece in chain([first], pieces):
            digest.update(piece)
            writer.write_table(piece, row_group_size=max(piece.num_rows, 1))
        identity = {"format": FORMAT, "artifact": _reference(path), "content": digest.hexdigest()}
        writer.add_key_value_metadata({_PROVENANCE: canonical_json(sealed(provenance | identity))})


def write_dropped(path: Path, schema: pa.Schema, provenance: dict[str, Any]) -> None:
    """Replace an artifact by one without rows, which still declares the digest that they had."""
    record = {_PROVENANCE: canonical_json(sealed(provenance | {"dropped": True}))}
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        pq.ParquetWriter(file, schema.remove_metadata(), store_schema=False) as writer,
    ):
        writer.add_key_value_metadata(record)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[pq.ParquetFile, dict[str, Any]]]:
    if not path.is_file():
        raise ArtifactError(f"{path} is missing. Run the study again to rebuild it.")
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            provenance = json.loads(file.metadata.metadata[_PROVENANCE])
            if provenance != sealed(provenance):
                raise ValueError("its provenance record was altered")
            if provenance["format"] != FORMAT:
                raise FormatError(path, provenance["format"])
            if provenance["artifact"] != _reference(path):
                raise ValueError(f"it holds {provenance['artifact']}")
            yield file, provenance
    except (OSError, pa.ArrowException, *MALFORMED) as error:
        cause = str(error).partition("\n")[0]
        raise ArtifactError(
            f"{path} is damaged ({cause}). Run the study again to rebuild it."
        ) from error


def read_provenance(path: Path) -> dict[str, Any]:
    """The recipe, input digests and content digest that an artifact declares."""
    with _opened(path) as (_, provenance):
        return provenance


def compared_content(provenance: dict[str, Any]) -> str | None:
    """The content digest that the chain records: none for timings, which never repeat."""
    return None if provenance["artifact"].startswith(TIMINGS) else provenance["content"]


def read_pieces(path: Path) -> Iterator[pa.Table]:
    """Yield the pieces as written. The content digest is checked after the last one."""
    with _opened(path) as (file, provenance):
        if provenance.get("dropped"):
            raise ArtifactError(
                f"{path} holds only the digest of its rows. `run --keep-features` rebuilds them."
            )
        digest = ContentDigest(file.schema_arrow)
        for index in range(file.num_row_groups):
            piece = file.read_row_group(index, use_threads=False)
            digest.update(piece)
            yield piece
        if digest.hexdigest() != provenance["content"]:
            raise ValueError("its content does not match its digest")


def read_artifact(path: Path) -> pa.Table:
    return pa.concat_tables(list(read_pieces(path)))


def check_artifact(path: Path) -> None:
    """Raise `ArtifactError` unless the whole file reads back as it was written."""
    if path.parent.name == FEATURES and read_provenance(path).get("dropped"):
        return
    for _ in read_pieces(path):
        pass
