"""Make named columns of the rows of a text file or a workbook."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from qreferee.datasets.tables.cells import Cells, check_shape
from qreferee.datasets.tables.header import Row, find_header
from qreferee.datasets.tables.names import column_names, listed
from qreferee.datasets.tables.settings import FileFormat
from qreferee.errors import DataError

SAMPLE_ROWS = 100
CHUNK_CELLS = 500_000


def gather(
    file: str, rows: Iterator[Row], reading: FileFormat, expected: str | None, found: dict[str, Any]
) -> Cells:
    head = list(islice(rows, SAMPLE_ROWS))
    if len(head) < 2:
        raise DataError(f"{file} holds no rows of data.")
    top, header, end = find_header(file, head, reading, expected)
    while not header[-1].strip() and not any("".join(r[len(header) - 1 :]) for _, r in head):
        header = header[:-1]
    width, is_text = len(header), "separator" in found
    check_shape(file, 0, width)
    names = column_names(file, header)

    model = f"the header on line {top}" if top else "the first row"

    def fitted(line: int, row: list[str]) -> list[str]:
        if "".join(row[width:]).strip() or (is_text and len(row) < width):
            raise DataError(
                f"{file}, line {line}: {len(row)} cells, but {model} has "
                f"{width}. Correct or delete that line, which starts {listed(row[:3])}."
            )
        return (row + [""] * width)[:width]

    body = (row for row in chain(head, rows) if row[0] > end)
    lines: list[int] = []
    pieces: list[list[pa.Array]] = [[] for _ in names]
    while chunk := list(islice(body, CHUNK_CELLS // width)):
        lines += [line for line, _ in chunk]
        check_shape(file, len(lines), width)
        even = [row if len(row) == width else fitted(line, row) for line, row in chunk]
        if top and header in even:
            line = chunk[even.index(header)][0]
            raise DataError(f"{file}, line {line}: the header is repeated. Delete that line.")
        flat = pa.array(list(chain.from_iterable(even)), pa.string())
        for position, piece in enumerate(pieces):
            piece.append(flat.take(np.arange(position, len(flat), width)))
    columns = {n: pa.chunked_array(p, pa.string()) for n, p in zip(names, pieces, strict=True)}
    found = {**found, "header_row": top}
    return Cells(file, columns, np.array(lines), "line" if is_text else "row", found)
