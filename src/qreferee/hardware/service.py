"""What the collector needs of a service, and the ways in which a service can fail."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from qreferee.errors import RunError
from qreferee.hardware.request import Histogram, Request

# An id becomes part of a URL.
JOB_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:-]{0,199}")


class DeviceError(RunError):
    """Counts cannot be had. Raised by a submission, it leaves open whether a job was created."""


class Refused(DeviceError):
    """The service turned the call down, so it created nothing."""


class Busy(Refused):
    """The same call may succeed later."""


@dataclass(frozen=True)
class Status:
    """A job's state, as the service reports it.

    `word` is the service's own. One that is not known never ends a job.
    """

    word: str
    message: str = ""

    @property
    def failed(self) -> bool:
        return self.word in ("canceled", "error")

    @property
    def ended(self) -> bool:
        return self.failed or self.word == "completed"

    def __str__(self) -> str:
        return f"'{self.word}'" + (f" ({self.message})" if self.message else "")


class Service(Protocol):
    address: str

    def prepare(self, request: Request, steps: range, name: str) -> Callable[[], str]:
        """Do all that is free. The function returned submits the job and gives its id."""

    def status(self, request: Request, job_id: str) -> Status: ...

    def results(self, request: Request, steps: range, job_id: str) -> list[Histogram]:
        """Of a job that has ended: one for each of the leading steps that it measured."""
