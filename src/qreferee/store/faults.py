"""What can be wrong with a stored file."""

from dataclasses import dataclass
from pathlib import Path

# What Python raises on meeting JSON of another shape than qreferee writes.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass(frozen=True)
class Fault:
    """A file that is not as it should be.

    `state` is damaged, missing, unlisted or changed.
    """

    state: str
    path: Path
    detail: str = ""

    def __str__(self) -> str:
        text = f"{self.state}: {self.path}" + (f" ({self.detail})" if self.detail else "")
        # Names and details may come from a stranger's files, and must not steer the terminal.
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def listing(faults: list[Fault]) -> str:
    return "".join(f"\n  {fault}" for fault in faults)
