"""Rotations by 0 or a half turn, whose tangents stretch the amplitudes furthest."""

import numpy as np
import pytest

from qreferee.models.ising_reservoir import IsingReservoir

SIZES = [3, 12, *(pytest.param(size, marks=pytest.mark.long) for size in (14, 21, 22))]


@pytest.mark.parametrize("n_qubits", SIZES)
@pytest.mark.parametrize("field", [0, np.pi / 2])
def test_uncoupled_state_vectors_equal_bloch_vectors(n_qubits, field):
    z = np.random.default_rng(0).normal(size=(4, 4 * n_qubits))
    z[:, 2 * n_qubits : 3 * n_qubits] = [[0], [np.pi], [-1e-17], [1e-9]]
    model = IsingReservoir(n_qubits, coupling=0, gain=1, steps=1, time=1, random_state=0).fit(z)
    model.fields_ = np.full(n_qubits, field)
    expected = model.transform(z)
    found = model.set_params(force_state_vector=True).transform(z)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12 if n_qubits < 20 else 1e-10)


@pytest.mark.parametrize("n_qubits", SIZES)
def test_a_basis_state_always_gives_its_own_bits(n_qubits):
    signs = np.where(np.arange(n_qubits) == 1, 1, -1)
    z = [np.concatenate([-signs * np.pi / 2, np.zeros(n_qubits)])]
    model = IsingReservoir(n_qubits, gain=1, steps=1, shots=50, random_state=0).fit(z)
    model.fields_ = np.zeros(n_qubits)
    assert (model.shot_record(z, 2) == signs).all()
