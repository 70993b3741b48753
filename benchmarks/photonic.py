"""Time the photonic reservoir beside Perceval, and the echo state network beside ReservoirPy.

Run with one thread: OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 python benchmarks/photonic.py

Outputs are compared before timing, and set-up and compilation are left out on both sides. Ours
is always `transform` with feedback. Perceval runs the same loop ("with feedback"), and also a
bare one that is handed its phases and only forms U, simulates it and normalises.
"""

from functools import partial

import exqalibur
import numpy as np
import perceval as pcvl
from reservoirpy.nodes import Reservoir
from scipy.sparse import csr_array
from timing import best_seconds, peak_megabytes, print_table

from qreferee.models.photonic_reservoir import PhotonicReservoir
from qreferee.models.series_maps import EchoStateNetwork, largest_modulus, windows
from qreferee.simulators.photonic.member import click_patterns

# Modes, photons, and the steps that Perceval is timed on.
IDEAL_SIZES = [(12, 2, 2000), (12, 3, 1000), (20, 3, 500), (24, 4, 100)]
UNTUNED_SIZES = [(9, 4, 500), (40, 2, 500), (14, 6, 100), (16, 8, 20)]
NOISY_SIZES = [(12, 2, 40), (12, 3, 10), (20, 3, 5)]
SERIES = np.random.default_rng(0).standard_normal((2000, 1))


def compiled_kernel(m, n):
    """Perceval's fastest ideal route: its SLOS kernel, masked to outputs without bunching."""
    slos = exqalibur.SLOS_V3()
    slos.set_unitary(np.eye(m, dtype=complex))
    slos.set_mask(exqalibur.FSMask(m, m, ["1" * m]))
    slos.set_input_state(pcvl.BasicState([1] * n + [0] * (m - n)))
    size = len(click_patterns(m, n))

    def clicks(unitary):
        slos.set_unitary(unitary)
        return np.fromiter(slos.all_probabilities(), float, size)

    return clicks


def noisy_routes(m, n, noise):
    """A simulator built once, and a processor built for each step."""
    model = pcvl.NoiseModel(**vars(noise))
    photons = pcvl.BasicState([1] * n + [0] * (m - n))
    detectors = [pcvl.Detector.threshold() for _ in range(m)]
    states = [pcvl.BasicState([int(j in each) for j in range(m)]) for each in click_patterns(m, n)]

    def processor(unitary):
        built = pcvl.Processor("SLOS", pcvl.Unitary(pcvl.Matrix(unitary)), noise=model)
        for mode, detector in enumerate(detectors):
            built.add(mode, detector)
        built.min_detected_photons_filter(n)
        built.with_input(photons)
        return built

    def select(answer):
        results = answer["results"]
        return np.array([results[state] for state in states])

    simulator = pcvl.SimulatorFactory.build(processor(np.eye(m)))
    simulator.set_precision(1e-6)
    source = pcvl.Source.from_noise_model(model)

    def reuse(unitary):
        simulator.set_circuit(pcvl.Unitary(pcvl.Matrix(unitary)))
        return select(simulator.probs_svd((source, photons), detectors))

    return [reuse, lambda unitary: select(processor(unitary).probs())]


def peer_step(clicks, member, phases):
    first, last = member.interferometers
    q = clicks((last * np.exp(1j * phases)) @ first)
    return q / q.sum()


def bare_loop(clicks, member, phases):
    for row in phases:
        peer_step(clicks, member, row)


def feedback_loop(clicks, model, series):
    (member,) = model.members_
    size = member.n_patterns
    drives = member.bias + model.gain * windows(series, model.window) @ member.input_weights.T
    weights = model.feedback * member.feedback_weights
    states, state = np.empty((len(series), size)), np.full(size, 1 / size)
    for t, drive in enumerate(drives):
        p = peer_step(clicks, member, drive + weights @ (size * state - 1))
        states[t] = state = (1 - model.leak) * state + model.leak * p
    return states


def micros(work, steps):
    return 1e6 * best_seconds(work) / steps


def photonic_row(m, n, steps, device=None):
    model = PhotonicReservoir(m, n, device=device).fit(SERIES)
    routes = noisy_routes(m, n, model.noise_) if device else [compiled_kernel(m, n)]
    short, series = SERIES[:steps], SERIES[: 200 if device else 1000 if steps <= 100 else None]
    for clicks in routes:
        theirs = feedback_loop(clicks, model, short)
        tolerance = 2e-5 if device else 1e-10
        np.testing.assert_allclose(model.transform(short), theirs, rtol=0, atol=tolerance)
    (member,), (trace,) = model.members_, model.trace(short)
    ours = micros(partial(model.transform, series), len(series))
    bare = min(micros(partial(bare_loop, each, member, trace.phases), steps) for each in routes)
    whole = min(micros(partial(feedback_loop, each, model, short), steps) for each in routes)
    peak = peak_megabytes(partial(model.transform, series))
    output = len(series) * member.n_patterns * 8 / 1e6
    times = [f"{value:,.1f}" for value in (bare, bare / ours, whole, whole / ours)]
    return [f"({m}, {n})", device or "none", ours, *times, f"{peak:.1f} ({output:.1f})"]


def echo_row(units, sparsity):
    network = EchoStateNetwork(units, leak=0.5, sparsity=sparsity)
    series, peers = SERIES[:500], []
    bias, inputs = network.input_weights[:, 0], network.input_weights[:, 1:]
    for weights in (network.weights, csr_array(network.weights)):
        peer = Reservoir(W=weights, Win=inputs, bias=bias, lr=0.5)
        np.testing.assert_allclose(network.transform(series), peer.run(series), atol=1e-10)
        peers.append(micros(partial(peer.run, series), len(series)))
    ours = micros(partial(network.transform, series), len(series))
    radius = 1e3 * best_seconds(partial(largest_modulus, network.weights), 1)
    dense = 1e3 * best_seconds(partial(np.linalg.eigvals, network.weights), 1)
    peak = peak_megabytes(partial(network.transform, series))
    return [units, sparsity, ours, min(peers), min(peers) / ours, radius, dense, peak]


if __name__ == "__main__":
    peer = ["Perceval bare, µs", "ratio", "Perceval with feedback, µs", "ratio"]
    print_table(
        ["(modes, photons)", "noise", "ours, µs a step", *peer, "peak MB (output)"],
        [photonic_row(*size) for size in IDEAL_SIZES + UNTUNED_SIZES]
        + [photonic_row(*size, device="ascella") for size in NOISY_SIZES],
    )
    print()
    radius = ["radius, ms", "all eigenvalues, ms"]
    print_table(
        ["units", "sparsity", "ours, µs a step", "ReservoirPy, µs", "ratio", *radius, "peak MB"],
        [echo_row(units, sparsity) for units in (200, 1000) for sparsity in (0.0, 0.7, 0.9)],
    )
