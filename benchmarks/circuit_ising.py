"""The Ising model's own kernels against the same circuit on the general simulator.

OMP_NUM_THREADS=1 python benchmarks/circuit_ising.py
"""

from functools import partial
from itertools import combinations

import numpy as np
from timing import best_seconds, print_table

from qreferee.models.ising_reservoir import IsingReservoir
from qreferee.simulators.gates.expressions import Expressions
from qreferee.simulators.gates.mean_field import MeanField
from qreferee.simulators.gates.program import Channel, Gate, PauliSum, Program, Rotation
from qreferee.simulators.gates.simulator import Simulator


def gate_list(model):
    graph, wires, dt = Expressions(), range(model.n_qubits), model.time / model.steps
    gain = graph.constant(model.gain)
    angles = [graph.apply("multiply", gain, graph.input(i)) for i in range(2 * len(wires))]
    parts = [Rotation("Y", (wire,), graph.constant(np.pi / 2)) for wire in wires]
    parts += [Rotation("YZ"[i // len(wires)], (i % len(wires),), a) for i, a in enumerate(angles)]
    for _ in range(model.steps):
        for pair in combinations(wires, 2) if model.coupling else ():
            angle = 2 * dt * model.coupling * model.couplings_[pair]
            parts.append(Rotation("ZZ", pair, graph.constant(angle)))
        parts += [Rotation("X", (w,), graph.constant(2 * dt * model.fields_[w])) for w in wires]
        parts += [Channel(model.channel, model.noise, (w,)) for w in wires if model.channel]
    groups = [(wire,) for wire in wires], list(combinations(wires, 2))
    outputs = [PauliSum(((1, p * len(on), on),)) for each in groups for p in "XYZ" for on in each]
    gates = tuple(Gate("", (part,)) for part in parts)
    return Program(len(wires), len(angles), 0, graph, gates, tuple(outputs))


def compare(n_qubits, rows, **settings):
    z = np.random.default_rng(0).normal(size=(rows, 2 * n_qubits))
    model = IsingReservoir(n_qubits, n_jobs=1, random_state=0, **settings).fit(z)
    general = (Simulator if model.coupling else MeanField)(gate_list(model), threads=1)
    np.testing.assert_allclose(general.features(z[:4], []), model.transform(z[:4]), atol=1e-10)
    own = 1e6 * best_seconds(partial(model.transform, z), 3) / rows
    other = 1e6 * best_seconds(partial(general.features, z, []), 3) / rows
    return [n_qubits, settings or "", own, f"{other:.3g} ({other / own:.1f}×)"]


if __name__ == "__main__":
    print_table(
        ["qubits", "settings", "own kernels, µs a row", "general simulator"],
        [
            *(compare(n_qubits, 2 ** (19 - n_qubits)) for n_qubits in (4, 8, 12, 16)),
            compare(6, 256, channel="depolarising", noise=0.01),
            compare(8, 16384, coupling=0),
        ],
    )
