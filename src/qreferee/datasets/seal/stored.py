"""A seal as a plan and a freeze store it: bits for each row, in the source's own order.

A table's rows are ordered by their hashes, so the bits tell nothing of any row. With the data file
they give the same held-back set again, without the drafts' records.
"""

import zlib
from base64 import b64decode, b64encode
from typing import Any

import numpy as np
import pandas as pd

from qreferee.errors import DataError

Seal = dict[str, Any] | None


def encode_seal(frame: pd.DataFrame, held_back: np.ndarray, left_out: np.ndarray) -> Seal:
    """None if the source's own choice of held-back rows stands."""
    if np.array_equal(held_back, frame["held_back"]):
        return None
    bits = np.packbits(np.concatenate([held_back, left_out]))
    return {
        "loaded": len(frame),
        "rows": int((~left_out).sum()),
        "held_back": int(held_back.sum()),
        "bits": b64encode(zlib.compress(bits.tobytes())).decode(),
    }


def decode_seal(frame: pd.DataFrame, seal: Seal) -> tuple[np.ndarray, np.ndarray]:
    """Which of the source's rows are held back, and which are left out."""
    if seal is None:
        return frame["held_back"].to_numpy(), np.zeros(len(frame), bool)
    if seal["loaded"] != len(frame):
        raise DataError(
            f"The data has {len(frame):,} rows, and was sealed with {seal['loaded']:,}."
        )
    bits = np.frombuffer(zlib.decompress(b64decode(seal["bits"])), np.uint8)
    held_back, left_out = np.unpackbits(bits, count=2 * len(frame)).astype(bool).reshape(2, -1)
    return held_back, left_out


def apply_seal(frame: pd.DataFrame, seal: Seal) -> pd.DataFrame:
    if seal is None:
        return frame
    held_back, left_out = decode_seal(frame, seal)
    return frame.assign(held_back=held_back)[~left_out].reset_index(drop=True)
