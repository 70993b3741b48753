"""A stand-in for the cloud on loopback. Perceval decodes its jobs and computes their outcomes.

Its routes and replies follow version 2.8 of the service's OpenAPI description.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import perceval as pcvl
from perceval.serialization import deserialize, serialize

TOKEN = "_T_dummy-Token-7f3a9c51"


@dataclass
class Fate:
    """What happens to one submission.

    `code` None hangs up. `statuses` are words or HTTP codes, given in turn, and the last one lasts.
    `edit` changes the list of results. `error` is the service's sentence, if `code` is not 200.
    """

    code: int | None = 200
    created: bool = True
    tells_id: bool = True
    stalls: bool = False
    statuses: tuple = ("completed",)
    edit: object = None
    error: str = f"Not for Bearer {TOKEN} \x1b[2J"


def sample_counts(payload, rng):
    """Detectors resolve photon number, so bunched events come back too."""
    experiment = deserialize(payload["experiment"])
    circuit, backend = experiment.unitary_circuit(), pcvl.SLOSBackend()
    parameters = {parameter.name: parameter for parameter in circuit.get_parameters()}
    entries = []
    for iteration in payload["iterator"]:
        for name, value in iteration["circuit_params"].items():
            parameters[name].set_value(value)
        backend.set_circuit(circuit)
        backend.set_input_state(experiment.input_state)
        states, chances = zip(*backend.prob_distribution().items(), strict=True)
        counts = pcvl.BSCount()
        drawn = rng.multinomial(payload["max_samples"], np.array(chances) / sum(chances))
        for state, count in zip(states, drawn.tolist(), strict=True):
            counts[state] = count
        entries.append({"results": counts, "iteration": iteration})
    return entries


def _next(answers):
    return answers.pop(0) if len(answers) > 1 else answers[0]


class MockCloud(ThreadingHTTPServer):
    """`fates` are used up by submissions in turn. `calls` lists every request's method and path.

    `queued` is the length of the account's queue at each asking, and the last one lasts.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fates, self.calls, self.jobs = [], [], {}
        self.queued = [0]
        self.specs = {"available_commands": ["sample_count"], "constraints": {"max_mode_count": 12}}
        self.polled, self.closing = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def sizes(self):
        """The steps of each job created."""
        return [len(job["payload"]["iterator"]) for job in self.jobs.values()]

    @property
    def shots(self):
        limits = (job["payload"]["max_shots"] for job in self.jobs.values())
        return sum(size * limit for size, limit in zip(self.sizes, limits, strict=True))

    def create(self, body):
        fate = self.fates.pop(0) if self.fates else Fate()
        reply = {} if fate.code == 200 else {"detail": {}, "error": fate.error}
        if fate.created:
            job_id = f"job-{len(self.jobs)}"
            self.jobs[job_id] = body | {"fate": fate, "statuses": list(fate.statuses)}
            reply |= {"job_id": job_id} if fate.tells_id else {}
        if fate.stalls:
            self.closing.wait()
            return None, {}
        return fate.code, reply

    def status(self, job_id):
        self.polled.set()
        status = _next(self.jobs[job_id]["statuses"])
        if isinstance(status, int):
            return status, {}
        return 200, {"status": status, "status_message": f"time cap for {TOKEN}"}

    def result(self, job_id):
        job = self.jobs[job_id]
        entries = sample_counts(job["payload"], np.random.default_rng(int(job_id[4:])))
        entries = job["fate"].edit(entries) if job["fate"].edit else entries
        return 200, {"results": entries and json.dumps(serialize({"results_list": entries}))}

    def answer(self, path, body):
        # Perceval 1.3 calls the routes under /api/job, which those under /api/jobs supersede.
        path = re.sub(r"^/api/jobs/(.+)/(status|result)$", r"/api/job/\2/\1", path)
        route, _, last = path.rpartition("/")
        if path == "/api/jobs/availability":
            return 200, {"max_jobs_in_queue": 3, "num_jobs_in_queue": _next(self.queued)}
        if path in ("/api/job", "/api/jobs"):
            return self.create(json.loads(body))
        if route == "/api/platform":
            return 200, {"status": "available", "type": "simulator", "specs": self.specs}
        if route == "/api/job/status" and last in self.jobs:
            return self.status(last)
        if route == "/api/job/result" and last in self.jobs:
            return self.result(last)
        return 404, {"detail": {}, "error": "Not found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.calls.append((self.command, self.path))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Authorization"] == f"Bearer {TOKEN}":
            code, reply = self.server.answer(self.path, body)
        else:
            code, reply = 401, {"detail": {}, "error": "Invalid or expired job token"}
        if code:
            self.send_response(code)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
