"""The digest of a table's logical content, whatever its chunks, compression or writer.

Each column hashes three little-endian streams: which values are present, the length of each
text or vector, and the values. The table's digest covers those, the column names, the kinds
of value and the row count.
"""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qreferee.store.digests import digest_json

_KINDS = {
    "boolean": (pa.types.is_boolean,),
    "integer": (pa.types.is_integer,),
    "number": (pa.types.is_floating,),
    "text": (pa.types.is_string, pa.types.is_large_string, pa.types.is_null),
    "bytes": (pa.types.is_binary, pa.types.is_large_binary),
    "vector": (pa.types.is_list, pa.types.is_large_list),
}


def _kind(field: pa.Field) -> str:
    for kind, tests in _KINDS.items():
        if any(test(field.type) for test in tests):
            return kind
    raise TypeError(f"column '{field.name}' has type {field.type}, which artifacts cannot hold")


def _numbers(values: pa.Array) -> np.ndarray:
    numbers = np.ascontiguousarray(values.to_numpy(zero_copy_only=False), dtype="<f8")
    undefined = np.isnan(numbers)
    # A computed NaN and a literal one differ in their bits.
    return np.where(undefined, np.nan, numbers) if undefined.any() else numbers


class _ColumnDigest:
    def __init__(self, field: pa.Field) -> None:
        self.name, self.kind = field.name, _kind(field)
        self.present, self.lengths, self.values = (hashlib.sha256() for _ in range(3))

    def update(self, chunk: pa.Array) -> None:
        self.present.update(chunk.is_valid().to_numpy(zero_copy_only=False))
        chunk = chunk.drop_null() if chunk.null_count else chunk
        if len(chunk) == 0:
            return
        if self.kind == "number":
            self.values.update(_numbers(chunk).data)
        elif self.kind == "vector":
            self.lengths.update(pc.list_value_length(chunk).to_numpy().astype("<i8"))
            self.values.update(_numbers(chunk.flatten()).data)
        elif self.kind in ("text", "bytes"):
            chunk = chunk.cast(pa.large_binary())
            _, offsets, data = chunk.buffers()
            ends = np.frombuffer(offsets, np.int64)[chunk.offset : chunk.offset + len(chunk) + 1]
            self.lengths.update(np.diff(ends).astype("<i8").data)
            self.values.update(memoryview(data or b"")[ends[0] : ends[-1]])
        else:
            self.values.update(chunk.to_numpy(zero_copy_only=False).astype("<i8"))

    def summary(self) -> list[str]:
        streams = (self.present, self.lengths, self.values)
        return [self.name, self.kind, *(stream.hexdigest() for stream in streams)]


class ContentDigest:
    """Fed a table piece by piece, in row order."""

    def __init__(self, schema: pa.Schema) -> None:
        self._columns = [_ColumnDigest(field) for field in schema]
        self._rows = 0

    def update(self, table: pa.Table) -> None:
        self._rows += table.num_rows
        for digest, column in zip(self._columns, table.columns, strict=True):
            for chunk in column.chunks:
                digest.update(chunk)

    def hexdigest(self) -> str:
        return digest_json([self._rows, [column.summary() for column in self._columns]])


def digest_table(table: pa.Table) -> str:
    digest = ContentDigest(table.schema)
    digest.update(table)
    return digest.hexdigest()
