"""Feature matrices fill most of a study's disk, so each is dropped once its readout has run.

The file stays, with its provenance and content digest but no rows. The chain of digests is then
whole, and a scheduler sees nothing missing.
"""

import os
from pathlib import Path

import pyarrow.parquet as pq

from qreferee.store.artifacts import read_provenance, write_dropped


def is_dropped(path: Path) -> bool:
    return path.exists() and read_provenance(path).get("dropped", False)


def drop_rows(path: Path) -> None:
    if is_dropped(path):
        return
    times = path.stat()
    write_dropped(path, pq.read_schema(path), read_provenance(path))
    # Snakemake refuses an output that is older than the job's input.
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
