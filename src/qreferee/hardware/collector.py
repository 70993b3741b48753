"""Bring in the counts that requests still lack, one job at a time, and never pay twice.

The intent is on disk before a job is sent, and its id right after. So a restart finds either a job
to resume, or a doubt that only the user can settle.
"""

import time
from collections.abc import Callable, Iterator
from itertools import count
from typing import TypeVar

from qreferee.hardware.go_ahead import GoAhead
from qreferee.hardware.journal import Attempt, Journal
from qreferee.hardware.order import Cost, Order
from qreferee.hardware.request import Request
from qreferee.hardware.service import Busy, DeviceError, Refused, Service, Status

_FIRST_PAUSE = 1.0
_LONGEST_PAUSE = 20.0
T = TypeVar("T")


def outstanding(journal: Journal, order: Order, requests: list[Request]) -> Cost:
    """What has not been asked for yet."""
    gaps = (gap for request in requests for gap in journal.unasked(request))
    return sum((order.cost(len(gap)) for gap in gaps), Cost())


def open_attempts(journal: Journal, requests: list[Request]) -> list[tuple[Request, Attempt]]:
    return [(request, a) for request in requests for a in journal.of(request) if a.is_open]


class Collector:
    """Sends a study's jobs, and records them and their counts in its journal.

    `study` is named in messages, and `say` is told of each job.
    """

    def __init__(
        self,
        study: str,
        journal: Journal,
        service: Service,
        go_ahead: GoAhead,
        say: Callable[[str], object],
    ) -> None:
        self._study, self._journal, self._service = study, journal, service
        self._go_ahead, self._say = go_ahead, say

    def collect(self, order: Order, requests: list[Request]) -> None:
        for request, attempt in open_attempts(self._journal, requests):
            if attempt.state == "intended":
                raise self._in_doubt(attempt, "An earlier run did not learn its outcome.")
            self._say(f"{attempt.platform}: resuming job {attempt.job_id}")
            self._finish(request, attempt)
        for request in requests:
            while gaps := self._journal.unasked(request):
                self._check_budget(outstanding(self._journal, order, requests))
                self._finish(request, self._submit(request, gaps[0][: order.steps_per_job]))

    def _check_budget(self, needed: Cost) -> None:
        """Part of a trajectory is of no use, so stop as soon as the rest cannot be paid for."""
        charged, budget = self._journal.charged, self._go_ahead.shot_budget
        if charged + needed.shots > budget:
            raise DeviceError(
                f"The budget of {budget:,} shots is too small, so nothing more is submitted. "
                f"{self._study} has asked for {charged:,} so far, and still needs {needed}. "
                f"To go on, give --shot-budget {charged + needed.shots} or more."
            )

    def _tries(self) -> Iterator[int]:
        """One try at once, and more after growing pauses until the time to wait is up."""
        deadline, pause = time.monotonic() + self._go_ahead.wait, _FIRST_PAUSE
        for number in count():
            yield number
            if (left := deadline - time.monotonic()) <= 0:
                return
            time.sleep(min(pause, left))
            pause = min(1.5 * pause, _LONGEST_PAUSE)

    def _patiently(self, call: Callable[[], T]) -> T:
        for _ in self._tries():
            try:
                return call()
            except Busy as error:
                cause = error
        raise DeviceError(
            f"{cause} That lasted {self._go_ahead.wait:g} s. Submit again later, which resumes "
            "where this stopped."
        )

    def _submit(self, request: Request, steps: range) -> Attempt:
        def once() -> Attempt:
            attempt = self._journal.next_attempt(request, steps, self._service.address)
            send = self._service.prepare(request, steps, attempt.name)
            attempt = self._journal.write(attempt)
            try:
                job_id = send()
            except Refused:
                self._journal.write(attempt, state="refused")
                raise
            except DeviceError as error:
                raise self._in_doubt(attempt, str(error)) from None
            return self._journal.write(attempt, state="submitted", job_id=job_id)

        attempt = self._patiently(once)
        self._say(f"{request.platform}: job {attempt.job_id} has steps {steps[0]} to {steps[-1]}")
        return attempt

    def _finish(self, request: Request, attempt: Attempt) -> None:
        job = f"job {attempt.job_id} on {attempt.platform}"
        try:
            if attempt.address != self._service.address:
                raise DeviceError(f"It was sent to {attempt.address!r}, not to this address.")
            status = self._wait_for(request, attempt.job_id)
            histograms = self._patiently(
                lambda: self._service.results(request, attempt.steps, attempt.job_id)
            )
            if not histograms and not status.failed:
                raise DeviceError("It is completed, but has no results yet.")
        except DeviceError as error:
            raise DeviceError(
                f"The {job} was not collected. {error}\nSubmitting again resumes it, and does "
                f"not pay for it twice. To give it up: {self._settle(attempt)} --abandon"
            ) from None
        self._journal.write_counts(attempt, histograms)
        if not histograms:
            raise DeviceError(
                f"The {job} ended as {status} with no results. Submitting again asks for its "
                "steps anew, within the budget."
            )
        if len(histograms) < len(attempt.steps):
            self._say(f"The {job} ended as {status}; its first {len(histograms)} steps are kept")

    def _wait_for(self, request: Request, job_id: str) -> Status:
        for _ in self._tries():
            try:
                status = self._service.status(request, job_id)
            except Busy as error:
                last = str(error)
                continue
            if status.ended:
                return status
            last = f"Its status is {status}."
        raise DeviceError(f"It did not end within {self._go_ahead.wait:g} s (--wait). {last}")

    def _settle(self, attempt: Attempt) -> str:
        return f"qreferee settle {self._study} {attempt.name}"

    def _in_doubt(self, attempt: Attempt, cause: str) -> DeviceError:
        return DeviceError(
            f"The job {attempt.name} may or may not exist on {attempt.platform}, so it is not "
            f"sent again. {cause}\nLook for that name in your account's list of jobs, then:\n"
            f"  if it is there: {self._settle(attempt)} --job-id ID\n"
            f"  if it is not:   {self._settle(attempt)} --not-created"
        )
