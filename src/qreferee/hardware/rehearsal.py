"""A stand-in for the cloud, which samples the simulator and needs no token, network or Perceval."""

from collections.abc import Callable

import numpy as np

from qreferee.hardware.agreement import shares
from qreferee.hardware.request import Histogram, Request
from qreferee.hardware.service import Status
from qreferee.simulators.photonic.counts import DEVICES, IDEAL, Noise
from qreferee.simulators.photonic.member import click_patterns, simulate_phases


def noise_of(platform: str) -> Noise:
    """The operating point that a name such as "qpu:belenos" ends in, or else none."""
    device = DEVICES.get(platform.rpartition(":")[2])
    return device.noise if device else IDEAL


class Rehearsal:
    address = "rehearsal"

    def prepare(self, request: Request, steps: range, name: str) -> Callable[[], str]:
        return lambda: name

    def status(self, request: Request, job_id: str) -> Status:
        return Status("completed")

    def results(self, request: Request, steps: range, job_id: str) -> list[Histogram]:
        trajectory, noise = request.trajectory, noise_of(request.platform)
        m, n = trajectory.n_modes, trajectory.n_photons
        trace = simulate_phases(trajectory.interferometers, trajectory.phases[steps], n, noise)
        # A shot is a pulse with any detection at all.
        detected = 1 - (1 - noise.brightness * noise.transmittance) ** n
        names = [
            ",".join("01"[mode in modes] for mode in range(m)) for modes in click_patterns(m, n)
        ]
        histograms = []
        for step, probabilities, kept in zip(steps, trace.probabilities, trace.kept, strict=True):
            rng = np.random.default_rng([int(request.key, 16), step])
            events = min(request.samples, rng.binomial(request.shots, min(1, kept / detected)))
            counts = rng.multinomial(events, shares(probabilities)).tolist()
            histograms.append({name: c for name, c in zip(names, counts, strict=True) if c})
        return histograms
