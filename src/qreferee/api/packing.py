"""A user's objects as bytes, for another process."""

import io
from typing import Any

import cloudpickle


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A Lightning device that has run holds a state in C++. Without one, it makes another.
        if type(value).__name__ == "LightningStateVector":
            return type(None), ()
        return super().reducer_override(value)


def packed(value: Any) -> bytes | None:
    """None for what cannot be copied, such as a compiled device."""
    try:
        _Pickler(buffer := io.BytesIO()).dump(value)
    except Exception:
        return None
    return buffer.getvalue()
