import numpy as np
import pennylane as qml
import pytest
from scipy.spatial.transform import Rotation
from support import ising_oracle

from qreferee.models.ising_reservoir import IsingReservoir
from qreferee.simulators.channels import CHANNELS


def random_case(seed, n_qubits, rows=2, **settings):
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, rng.integers(1, 6 * n_qubits)))
    drawn = {
        "coupling": rng.uniform(0.2, 2),
        "time": rng.uniform(0.25, 3),
        "steps": int(rng.integers(1, 4)),
        "gain": rng.uniform(0.1, 2),
        "family": ["all_to_all", "chain", "long_range"][seed % 3],
        "observables": "pool",
    }
    return IsingReservoir(n_qubits, random_state=seed, **drawn | settings).fit(z), z


def assert_equals_pennylane(model, z):
    expected = ising_oracle.expectations(model, z)
    np.testing.assert_allclose(model.transform(z), expected, rtol=0, atol=1e-10)


def test_known_values_with_overwritten_couplings_and_fields():
    z = [[0.3, -1.2, 0.8, 0.5, -0.4, 1.1, 0.9]]
    model = IsingReservoir(3, coupling=0.8, gain=0.7, observables="pool").fit(z)
    model.couplings_ = [[0, 0.5, -0.3], [0.5, 0, 0.2], [-0.3, 0.2, 0]]
    model.fields_ = [0.6, 1.0, 1.4]
    found = dict(zip(model.get_feature_names_out(), model.transform(z)[0], strict=True))
    expected = {
        "X0": 0.940843052363,
        "Y1": 0.462687315000,
        "Z2": -0.771897404816,
        "Z0Z1": -0.086024549950,
        "X0X2": 0.453453733401,
        "Y1Z2": -0.460026074355,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize("n_qubits", [2, 3, 4, 5, 6, 7, 8, 9, 10, 12])
def test_random_circuits_equal_pennylane(n_qubits):
    assert_equals_pennylane(*random_case(n_qubits, n_qubits, rows=2 if n_qubits < 8 else 1))


@pytest.mark.long
@pytest.mark.parametrize("n_qubits", range(11, 19))
def test_large_circuits_equal_pennylane(n_qubits):
    assert_equals_pennylane(*random_case(n_qubits, n_qubits, rows=1))


@pytest.mark.parametrize(
    "settings",
    [
        {"observables": "fixed"},
        {"observables": "random", "n_observables": 7},
        {"coupling": 0},
        {"coupling": 0, "force_state_vector": True},
        {"coupling": 0, "dynamics": "spins"},
        {"dynamics": "none"},
        {"dynamics": "none", "force_state_vector": True},
        {"dynamics": "haar"},
    ],
    ids=str,
)
def test_policies_and_controls_equal_pennylane(settings):
    assert_equals_pennylane(*random_case(0, 4, **settings))


@pytest.mark.parametrize("angle", [0, np.pi, -3 * np.pi, 99_999.0, 1e9, 1e200])
def test_half_turns_and_huge_angles(angle):
    z = np.full((1, 18), angle)
    model = IsingReservoir(3, gain=1, steps=1, time=np.pi / 2, random_state=0).fit(z)
    model.fields_ = np.ones(3)
    assert_equals_pennylane(model, z)


@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize(("n_qubits", "coupling"), [(2, 1.0), (3, 0.0), (3, 0.7), (5, 0.7)])
def test_channels_equal_default_mixed(channel, n_qubits, coupling):
    settings = {"channel": channel, "noise": 0.07, "coupling": coupling, "steps": 2}
    assert_equals_pennylane(*random_case(n_qubits, n_qubits, rows=1, **settings))


@pytest.mark.long
@pytest.mark.parametrize("channel", CHANNELS)
@pytest.mark.parametrize("noise", [0.02, 0.8])
def test_channels_equal_default_mixed_at_eight_qubits(channel, noise):
    assert_equals_pennylane(*random_case(1, 8, rows=1, channel=channel, noise=noise))


def test_classical_spins_precess_in_the_mean_field():
    model, z = random_case(3, 4, dynamics="spins", channel="amplitude_damping", noise=0.1)
    dt = model.time / model.steps

    def rotate(axis, angles, spins):
        return Rotation.from_rotvec(np.outer(angles, np.eye(3)[axis])).apply(spins)

    for row, features in zip(z, model.transform(z), strict=True):
        spins = np.tile([1.0, 0, 0], (4, 1))
        for about_y, about_z in model.gain * np.pad(row, (0, -len(row) % 8)).reshape(-1, 2, 4):
            spins = rotate(2, about_z, rotate(1, about_y, spins))
            for _ in range(model.steps):
                spins = rotate(2, 2 * dt * model.coupling * model.couplings_ @ spins[:, 2], spins)
                spins = rotate(0, 2 * dt * model.fields_, spins)
                spins = spins * [0.9**0.5, 0.9**0.5, 0.9] + [0, 0, 0.1]
        expected = [
            np.prod([spins[qubit, "XYZ".index(axis)] for axis, qubit in ising_oracle.factors(name)])
            for name in model.get_feature_names_out()
        ]
        np.testing.assert_allclose(features, expected, atol=1e-12)


@pytest.mark.parametrize(
    ("n_qubits", "cut", "wires"),
    [(4, "halves", [0, 1]), (5, "halves", [0, 1]), (5, "checkerboard", [0, 2, 4])],
)
def test_entanglement_equals_pennylane(n_qubits, cut, wires):
    model, z = random_case(0, n_qubits, rows=5)
    bits = ising_oracle.measure(model, z, lambda: qml.vn_entropy(wires, log_base=2))
    np.testing.assert_allclose(model.entanglement(z, cut), bits / 2, atol=1e-10)


@pytest.mark.parametrize("forced", [False, True])
def test_uncoupled_qubits_are_not_entangled(forced):
    model, z = random_case(0, 4, coupling=0, force_state_vector=forced)
    np.testing.assert_allclose(model.entanglement(z), 0, atol=1e-12)
