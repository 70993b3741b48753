"""Failures that a user can mend. The command line prints their message and no traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class QrefereeError(Exception):
    """The base of every error whose message names the cause and what to do next."""


class ProtocolError(QrefereeError):
    """A protocol is malformed or breaks parity."""


class DataError(QrefereeError):
    """A data set is absent, unreadable, ambiguous or past a size limit."""


class ModelError(QrefereeError):
    """An arm's model failed or broke its contract."""


class ArtifactError(QrefereeError):
    """A stored file is missing or damaged."""


class FormatError(QrefereeError):
    """A stored file is whole, but from a later release."""

    def __init__(self, what: object, version: object) -> None:
        super().__init__(f"{what} has format {version}, which needs a later qreferee. Upgrade it.")


class FreezeError(QrefereeError):
    """A frozen study disagrees with its freeze, or a freeze cannot be made."""


class RunError(QrefereeError):
    """A run cannot start or finish."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End the process with status 1 and a message, for any failure that is no fault in the code."""
    try:
        yield
    except (QrefereeError, OSError, MemoryError) as error:
        print(f"Error: {str(error) or 'out of memory'}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
