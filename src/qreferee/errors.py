"""Failures that a user can mend. The command line prints their message and no traceback."""


class QrefereeError(Exception):
    """The base of every error whose message names the cause and what to do next."""


class ProtocolError(QrefereeError):
    """A protocol is malformed or breaks parity."""


class DataError(QrefereeError):
    """A data set is absent, unreadable, ambiguous or past a size limit."""


class ModelError(QrefereeError):
    """An arm's model failed or broke its contract."""


class ArtifactError(QrefereeError):
    """A stored file is missing, damaged or of an unknown format."""


class FreezeError(QrefereeError):
    """A frozen study disagrees with its freeze, or a freeze cannot be made."""


class RunError(QrefereeError):
    """A run cannot start or finish."""
