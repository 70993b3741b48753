"""Quandela's cloud, through Perceval's client. No other module touches that client or the token."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

import numpy as np

from qreferee.hardware.replies import failure_to_create
from qreferee.hardware.request import Histogram, Request, Trajectory
from qreferee.hardware.service import JOB_ID, Busy, DeviceError, Refused, Status
from qreferee.store.faults import MALFORMED

try:
    import perceval as pcvl
    import requests
    from perceval.algorithm import Sampler
    from perceval.providers.quandela import RemoteConfig
    from perceval.providers.quandela.rpc_handler import RPCHandler
    from perceval.serialization import deserialize
except ImportError:
    raise DeviceError("The cloud needs Perceval: pip install perceval-quandela") from None

TOKEN_VARIABLE = "PCVL_CLOUD_TOKEN"
_REQUEST_SECONDS = 60
_LONGEST_QUOTE = 300
_PASSING = (408, 409, 421, 423, 429)
# The client keeps only the text of most failed replies.
_HTTP_CODE = re.compile(r"status code (\d{3})|(\d{3}) (?:Client|Server) Error")
_QUOTED_REASON = re.compile(r"""'error': (['"])((?:\\.|.)*?)\1""")
_QUOTED_JOB_ID = re.compile(rf"'job_id': '({JOB_ID.pattern})'")


def default_address() -> str:
    return RemoteConfig().get_url()


def _http_code(error: Exception) -> int | None:
    found = _HTTP_CODE.search(str(error)) if isinstance(error, requests.HTTPError) else None
    return int(found[1] or found[2]) if found else None


def _reason(error: Exception) -> str:
    """The service's own sentence, or else all that is known of the failure."""
    # A failed read brings its reply along, perhaps in an error that the client has wrapped.
    for raised in (error, error.__context__):
        if isinstance(raised, requests.HTTPError) and raised.response is not None:
            with suppress(*MALFORMED):
                return str(raised.response.json()["error"])
    # A failed submission only quotes its reply.
    found = _QUOTED_REASON.search(str(error))
    return found[2] if found else str(error)


def _circuit(trajectory: Trajectory) -> Any:
    modes, (first, *later) = trajectory.n_modes, trajectory.interferometers
    circuit = pcvl.Circuit(modes).add(0, pcvl.Unitary(pcvl.Matrix(first)))
    for layer, interferometer in enumerate(later):
        for mode in range(modes):
            circuit.add(mode, pcvl.PS(pcvl.P(f"phi{layer * modes + mode}")))
        circuit.add(0, pcvl.Unitary(pcvl.Matrix(interferometer)))
    return circuit


def _named(phases: np.ndarray) -> dict[str, float]:
    return {f"phi{index}": phase for index, phase in enumerate(phases.tolist())}


def _histogram(entry: dict[str, Any], trajectory: Trajectory, step: int) -> Histogram:
    asked, echoed = _named(trajectory.phases[step]), entry["iteration"]["circuit_params"]
    if not all(abs(echoed[name] - phase) < 1e-5 for name, phase in asked.items()):
        raise DeviceError(f"Its result for step {step} is for other phases than were sent.")
    counts = entry["results"].items()
    if not all(
        state.m == trajectory.n_modes and isinstance(count, Integral) and 0 <= int(count) < 2**53
        for state, count in counts
    ):
        raise DeviceError(f"Its result for step {step} is not counts on this circuit's modes.")
    histogram: Histogram = {}
    for state, count in counts:
        photons = ",".join(map(str, state))
        histogram[photons] = histogram.get(photons, 0) + int(count)
    return histogram


class Cloud:
    """The service at one address.

    Creating one checks that there is a token, and sends nothing.
    """

    def __init__(self, address: str) -> None:
        self.address = address
        self._token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if not self._token:
            raise DeviceError(f"There is no token. Put your cloud token in {TOKEN_VARIABLE}.")
        if not re.fullmatch(r"[\w.~+/=:-]+", self._token, re.ASCII):
            raise DeviceError(f"{TOKEN_VARIABLE} holds characters that no token has. Copy it anew.")
        if self._token in address:
            raise DeviceError("The cloud's address is stored and shown, so it must hold no token.")

    def prepare(self, request: Request, steps: range, name: str) -> Callable[[], str]:
        trajectory, n = request.trajectory, request.trajectory.n_photons
        self._require_room(request)
        with self._reading(f"the details of {request.platform}"):
            processor = pcvl.RemoteProcessor(rpc_handler=self._client(request))
            try:
                # Given only probabilities, the client would make up the counts itself.
                if "sample_count" not in processor.available_commands:
                    raise RuntimeError("it does not offer sample_count")
                processor.set_circuit(_circuit(trajectory))
                processor.min_detected_photons_filter(n)
                processor.with_input(pcvl.BasicState([1] * n + [0] * (trajectory.n_modes - n)))
                sampler = Sampler(processor, max_shots_per_call=request.shots)
                sampler.add_iteration_list(
                    [{"circuit_params": _named(trajectory.phases[step])} for step in steps]
                )
                job = sampler.sample_count
            except RuntimeError as error:
                raise Refused(
                    f"{request.platform} cannot run this arm: {self._quote(error)}. Change the "
                    "arm or the platform."
                ) from None
        job.name = name
        return lambda: self._send(job, request.samples)

    def _require_room(self, request: Request) -> None:
        """Ask about the queue first, as Perceval does. With no answer, the submission will tell."""
        with suppress(requests.RequestException, *MALFORMED):
            queue = self._client(request).get_job_availability()
            if 0 < queue["max_jobs_in_queue"] <= queue["num_jobs_in_queue"]:
                raise Busy(f"Your account's queue at {self.address} is full.")

    def _send(self, job: Any, samples: int) -> str:
        try:
            job_id = str(job.execute_async(samples).id or "")
        except (requests.RequestException, AssertionError, *MALFORMED) as error:
            if quoted := _QUOTED_JOB_ID.search(str(error)):
                return quoted[1]
            kind = failure_to_create(_http_code(error), _reason(error))
            raise kind(self._explain("a new job", error)) from None
        if not JOB_ID.fullmatch(job_id):
            raise DeviceError("The service's reply holds no usable job id.")
        return job_id

    def status(self, request: Request, job_id: str) -> Status:
        # A resumed job object hides some failures and raises others, so ask through its handler.
        with self._reading("the job's status"):
            reply = self._client(request).get_job_status(job_id)
            # Any field of the reply may be null.
            word = (reply.get("status") or "unknown").lower()
            message = reply.get("status_message") or ""
            return Status(self._quote(word), self._quote(message))

    def results(self, request: Request, steps: range, job_id: str) -> list[Histogram]:
        with self._reading("the job's results"):
            text = self._client(request).get_job_results(job_id).get("results")
            results = deserialize(json.loads(text or "null"), strict=False) or {}
            entries = results.get("results_list") or []
            if len(entries) > len(steps):
                raise DeviceError(f"It has {len(entries)} results for {len(steps)} steps.")
            histograms = []
            for step, entry in zip(steps, entries, strict=False):
                if not entry or entry.get("results") is None:
                    break
                histograms.append(_histogram(entry, request.trajectory, step))
            return histograms

    def _client(self, request: Request) -> Any:
        client = RPCHandler(request.platform, self.address, self._token)
        client.request_timeout = _REQUEST_SECONDS
        return client

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """Around calls that change nothing, and so are safe to repeat."""
        try:
            yield
        except requests.RequestException as error:
            code = _http_code(error)
            lost = isinstance(error, requests.ConnectionError | requests.Timeout)
            passing = code in _PASSING or (code or 0) >= 500
            passing |= lost and not isinstance(error, requests.exceptions.SSLError)
            raise (Busy if passing else Refused)(self._explain(what, error)) from None
        except (*MALFORMED, AssertionError, RuntimeError) as error:
            raise DeviceError(
                f"The service sent {what} unreadably: {self._quote(error)}."
            ) from None

    def _explain(self, what: str, error: Exception) -> str:
        code, reason = _http_code(error), self._quote(_reason(error)).rstrip(".")
        status = f" (HTTP {code})" if code else ""
        # A 401 may also be about credits or the account.
        advice = f" Check {TOKEN_VARIABLE}." if code == 401 and "token" in reason.lower() else ""
        return f"Asking {self.address} for {what} failed{status}: {reason}.{advice}"

    def _quote(self, text: object) -> str:
        """A service may echo the token, and its words must not steer the terminal."""
        hidden = re.sub(re.escape(self._token), "[token]", str(text), flags=re.IGNORECASE)
        return "".join(c if c.isprintable() else " " for c in hidden[:_LONGEST_QUOTE])
