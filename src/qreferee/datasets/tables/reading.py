"""Read a file into cells, by the kind that its name says it is."""

from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile
from zlib import error as CorruptStream

import pyarrow as pa

from qreferee.datasets.tables.arrays import read_numpy, read_parquet
from qreferee.datasets.tables.cells import Cells, check_bytes
from qreferee.datasets.tables.delimited import read_delimited
from qreferee.datasets.tables.settings import FileFormat
from qreferee.datasets.tables.workbook import read_workbook
from qreferee.errors import DataError

_TEXT = (
    ".csv",
    ".tsv",
    ".txt",
    ".tab",
    ".dat",
    ".data",
    ".train",
    ".test",
    ".trn",
    ".tst",
    ".tra",
    ".tes",
)
_DAMAGE = (ValueError, KeyError, EOFError, BadZipFile, CorruptStream, ParseError, pa.ArrowException)


def read_cells(project: Path, file: str, reading: FileFormat, expected: str | None = None) -> Cells:
    """`expected` is a column's name, which helps to find the header and the sheet."""
    path = project / file
    kind = path.suffix.lower()
    try:
        check_bytes(file, path.stat().st_size)
        if kind in _TEXT:
            return read_delimited(file, path, reading, expected)
        if kind == ".xlsx":
            return read_workbook(file, path, reading, expected)
        if kind in (".parquet", ".pq"):
            return read_parquet(file, path)
        if kind in (".npy", ".npz"):
            return read_numpy(file, path)
    except OSError as error:
        raise DataError(f"Cannot read {file}: {error.strerror or error}.") from error
    except _DAMAGE as error:
        raise DataError(f"{file} is not a readable {kind} file ({error}).") from error
    raise DataError(
        f"Cannot read {file}. Save it as a .csv, .tsv, .xlsx, .parquet, .npy or .npz file."
    )
