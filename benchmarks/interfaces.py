"""Each simulator through Python, the CLI and Snakemake, on a small and a large study, on one core.

No kernel was tuned to these sizes. The peer and the Python interface are charged for the simulation
alone. The two commands also start up, fit a rival and the readouts, and write the report.
The peer's time is its rate on a few of the study's rows, times all of them.
"""

import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import boltzmann
import ising_peers
import photonic
from commands import QREFEREE, SNAKEMAKE, built_in, from_scratch, write_protocol
from timing import best_seconds, peak_megabytes, print_table

from qreferee import IsingReservoir, PhotonicReservoir
from qreferee.running.repair import begin
from qreferee.simulators.boltzmann.settings import Ensemble, Training
from qreferee.store.layout import Study
from qreferee.worker import execute


def supervised(arm, **sections):
    return {
        "format": 1,
        "question": "How long does it take?",
        "seeds": [1, 2],
        "arms": {"ours": {"role": "quantum", **arm}, "rff": {"role": "classical", "model": "rff"}},
        "claims": {"advantage": {"kind": "superiority", "arm": "ours", "against": ["rff"]}},
    } | sections


def simulated(project, reservoir):
    """Run the study here. Return the rows and CPU seconds in `transform`, and its last call."""
    calls, transform = [], reservoir.transform

    def timed(model, rows):
        start = time.process_time()
        features = transform(model, rows)
        calls.append((len(rows), time.process_time() - start, model, rows))
        return features

    study = Study(project, "timed")
    with patch.object(reservoir, "transform", timed):
        for job in begin(study).plan.jobs:
            execute(study, job, project)
    # The first call loads the kernels.
    counts, seconds, models, inputs = zip(*calls[1:], strict=True)
    rows = sum(counts) + calls[0][0]
    return rows, sum(seconds) * rows / sum(counts), models[-1], inputs[-1]


def reservoir_case(protocol, reservoir, peer, sample, project):
    write_protocol(project, "timed", protocol)
    rows, seconds, model, inputs = simulated(project, reservoir)
    theirs = best_seconds(partial(peer(model), inputs[:sample]), 1) / sample * rows
    return rows, theirs, seconds, peak_megabytes(partial(model.transform, inputs))


def ising(n_qubits, trials, peer, sample, **settings):
    protocol = supervised(
        {"model": "ising", "n_qubits": n_qubits, **settings},
        datasets={"digits": {"source": "digits"}},
        sweep={"rank": [2 * n_qubits]},
        parity={"width": 3 * n_qubits * (n_qubits + 1) // 2, "trials": trials},
    )
    return partial(reservoir_case, protocol, IsingReservoir, peer, sample)


def photons(modes, n_photons, length, trials):
    def peer(model):
        return partial(photonic.feedback_loop, photonic.compiled_kernel(modes, n_photons), model)

    arm = {"model": "photonic", "n_modes": modes, "n_photons": n_photons, "depth": 1}
    protocol = supervised(
        arm | {"feedback": 0.3},
        datasets={"narma": {"source": "narma", "length": length}},
        metric="nrmse",
        parity={"max_width": 500, "trials": trials},
    )
    return partial(reservoir_case, protocol, PhotonicReservoir, peer, 200)


def boltzmann_case(spins, instances, project):
    protocol = built_in("qbm")
    del protocol["reproduces"], protocol["longer_budget"]
    protocol["ensemble"] |= {"spins": spins, "engineering_instances": instances}
    write_protocol(project, "timed", protocol)
    drawn = boltzmann.instances_of(Ensemble(**protocol["ensemble"]), "engineering")
    seconds, summaries = boltzmann.measure([(instance, Training()) for instance in drawn])
    states = int((summaries["final_step"] + 1).sum())
    brief = [(drawn[0], Training(max_states=10))]
    theirs, few = boltzmann.measure(brief, machine_class=boltzmann.EnumeratingMachine)
    peak = peak_megabytes(partial(boltzmann.run_instance, drawn[0], Training()))
    return states, theirs / (few["final_step"] + 1).sum() * states, seconds, peak


def sampling(model):
    return ising_peers.with_lightning(model, model.shots)


NOISE = {"channel": "dephasing", "noise": 0.01}
CASES = {
    "Ising, 5 qubits; Qulacs": ising(5, 4, ising_peers.with_qulacs, 200),
    "Ising, 13 qubits; Qulacs": ising(13, 16, ising_peers.with_qulacs, 32),
    "100 shots, 5 qubits; Lightning": ising(5, 4, sampling, 32, shots=100),
    "700 shots, 11 qubits; Lightning": ising(11, 16, sampling, 32, shots=700),
    "noise, 3 qubits; `default.mixed`": ising(3, 4, ising_peers.with_default_mixed, 64, **NOISE),
    "noise, 7 qubits; `default.mixed`": ising(7, 16, ising_peers.with_default_mixed, 4, **NOISE),
    "photonic (10, 2); Perceval": photons(10, 2, 1000, 4),
    "photonic (11, 4); Perceval": photons(11, 4, 20_000, 12),
    "Boltzmann, 10 spins; enumeration": partial(boltzmann_case, 10, 2),
    "Boltzmann, 18 spins; enumeration": partial(boltzmann_case, 18, 8),
}


def row(name, case):
    with tempfile.TemporaryDirectory() as folder:
        count, theirs, seconds, peak = case(project := Path(folder))
        commands = [*QREFEREE, "run", "timed", "-c1"], [*SNAKEMAKE, "timed", "-c1"]
        costs = [from_scratch(command, project) for command in commands]
    ways = [(seconds, peak), *((cost.wall, cost.peak_mb) for cost in costs)]
    cells = [f"{seconds:.2g} s, {theirs / seconds:.3g}×, {peak:.0f} MB" for seconds, peak in ways]
    return [name, f"{count:,}", f"{theirs:,.1f} s", *cells]


if __name__ == "__main__":
    headings = ["study; peer", "rows, steps or states", "peer", "Python", "CLI", "Snakemake"]
    print_table(headings, (row(*case) for case in CASES.items()))
