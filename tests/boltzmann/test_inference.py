"""The compiled passes and the stored diagnostics, against enumeration of every state."""

from itertools import combinations, permutations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from qreferee.simulators.boltzmann.elimination import eliminate, plan_inference
from qreferee.simulators.boltzmann.instances import solve
from qreferee.simulators.boltzmann.machine import Machine
from qreferee.simulators.boltzmann.resources import preparation_resources
from qreferee.simulators.boltzmann.settings import Training
from qreferee.simulators.boltzmann.spectrum import kept_spectrum
from qreferee.simulators.boltzmann.trajectories import train


def random_edges(rng, spins):
    """Anything from empty, through disconnected, to complete."""
    density = rng.choice([0.0, 0.25, 0.5, 0.75, 1.0], p=[0.1, 0.3, 0.3, 0.2, 0.1])
    return tuple(pair for pair in combinations(range(spins), 2) if rng.random() < density)


def random_target(rng, spins):
    edges = random_edges(rng, spins)
    return solve(rng.normal(size=spins), edges, rng.normal(size=len(edges)))


def all_features(spins, edges):
    z = np.array(list(product([1.0, -1.0], repeat=spins)))
    return np.column_stack([z, *(z[:, i] * z[:, j] for i, j in edges)])


def all_costs(target):
    return all_features(target.spins, target.edges) @ np.append(target.fields, target.couplings)


def enumerate_moments(target, edges, theta):
    features, costs = all_features(target.spins, edges), all_costs(target)
    exponents = -features @ theta
    p = np.exp(exponents - exponents.max())
    p /= p.sum()
    # Measuring from the likeliest state keeps this reference exact when p has collapsed.
    both = np.column_stack([features, costs])
    both -= both[p.argmax()].copy()
    both -= p @ both
    covariance = both.T @ (p[:, None] * both)
    return p, p @ costs, -covariance[:-1, -1], covariance[:-1, :-1]


@pytest.mark.parametrize("scale", [0.3, 3, 30, 1000])
@pytest.mark.parametrize("seed", range(15))
def test_moments(seed, scale):
    rng = np.random.default_rng(seed)
    spins = int(rng.integers(2, 9))
    target, edges = random_target(rng, spins), random_edges(rng, spins)
    machine = Machine(target, edges)
    thetas = scale * rng.normal(size=(3, spins + len(edges)))
    ours = machine.moments(thetas)
    assert_array_equal(machine.energies(thetas), ours.energy)
    for row, theta in enumerate(thetas):
        p, energy, gradient, fisher = enumerate_moments(target, edges, theta)
        noise = 1e-10 * fisher.max() + 1e-300
        assert ours.dominant_index[row] == p.argmax()
        assert_allclose(ours.energy[row], energy, rtol=0, atol=1e-11)
        assert_allclose(ours.dominant_probability[row], p.max(), rtol=1e-10)
        assert_allclose(ours.pstar[row], p[target.ground_index], rtol=1e-10, atol=1e-300)
        assert_allclose(ours.gradient[row], gradient, rtol=0, atol=10 * noise)
        assert_allclose(ours.fisher[row], fisher, rtol=0, atol=noise)


@pytest.mark.parametrize("seed", range(20))
def test_ground_state_and_gap_with_and_without_ties(seed):
    rng = np.random.default_rng(seed)
    smooth = random_target(rng, 8)
    tied = solve(np.round(smooth.fields / 2), smooth.edges, np.round(smooth.couplings))
    for target in (smooth, tied):
        costs = all_costs(target)
        lowest, second = np.sort(costs)[:2]
        assert target.ground_index == costs.argmin()
        assert target.ground_energy == pytest.approx(lowest, abs=1e-12)
        assert target.spectral_gap == pytest.approx(second - lowest, abs=1e-12)


def test_the_longest_chain_matches_its_closed_form():
    spins, coupling = 62, 0.7
    chain = tuple((i, i + 1) for i in range(spins - 1))
    target = solve(np.ones(spins), chain, -np.ones(spins - 1))
    assert (target.ground_index, target.spectral_gap) == (2**spins - 1, 4.0)
    theta = np.append(np.zeros(spins), np.full(spins - 1, -coupling))
    moments = Machine(target, chain).moments(theta[None])
    distances = np.abs(np.subtract.outer(range(spins), range(spins)))
    assert_allclose(moments.fisher[0, :spins, :spins], np.tanh(coupling) ** distances, atol=1e-13)
    assert_allclose(moments.energy, -(spins - 1) * np.tanh(coupling))


def test_refusals():
    with pytest.raises(ValueError, match="table entries"):
        plan_inference(24, tuple(combinations(range(24), 2)))
    machine = Machine(solve(np.ones(2), (), np.zeros(0)), ())
    with pytest.raises(ValueError, match=r"shape \(rows, 2\)"):
        machine.moments(np.zeros((1, 3)))
    with pytest.raises(ValueError, match="finite"):
        machine.moments(np.full((1, 2), np.nan))


@pytest.mark.parametrize("size", [1, 2, 7, 40])
def test_spectrum_against_lapack(size):
    rng = np.random.default_rng(size)
    matrices = [np.zeros((size, size)), np.eye(size), np.ones((size, size))]
    for scale in 10.0 ** rng.integers(-250, 3, size=67):
        values = scale * 10.0 ** rng.choice([0, 0, -3, -9, -14, -200], size=size)
        basis = np.linalg.qr(rng.normal(size=(size, size)))[0]
        matrices.append(np.diag(values) if rng.random() < 0.3 else (basis * values) @ basis.T)
    for matrix, *ours in zip(matrices, *kept_spectrum(np.array(matrices), 2e-12), strict=True):
        values = np.linalg.eigvalsh(matrix)
        kept = values[values > 2e-12 * values[-1]]
        assert ours[0] == len(kept)
        ends = kept[[0, -1]] if len(kept) else [0, 0]
        assert_allclose(ours[1:], ends, rtol=0, atol=3e-14 * values[-1])


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def plain_update(method, target, edges, theta, gradients):
    """One step, from the definitions: the update and the columns that describe it."""
    c = target.coefficients(edges)
    _, energy, g, fisher = enumerate_moments(target, edges, theta)
    if method == "adam":
        ages = np.arange(len(gradients))[::-1]
        mean = np.average(gradients, axis=0, weights=0.9**ages)
        square = np.average(np.square(gradients), axis=0, weights=0.999**ages)
        return -0.02 * mean / (np.sqrt(square) + 1e-8), {"accepted_alpha": np.nan}
    d = -np.linalg.pinv(fisher, rcond=1e-10, hermitian=True) @ g
    d *= min(1, 0.5 * np.linalg.norm(c) / np.linalg.norm(d))
    alpha = 1.0
    while enumerate_moments(target, edges, theta + alpha * d)[1] > energy + 1e-4 * alpha * g @ d:
        alpha /= 2
    return alpha * d, {
        "accepted_alpha": alpha,
        "exact_natural_target_cosine": cosine(d, c),
        "natural_rank": np.linalg.matrix_rank(fisher, rtol=1e-10),
    }


@pytest.mark.parametrize("method", ["adam", "exact_natural"])
@pytest.mark.parametrize("seed", range(6))
def test_every_diagnostic(method, seed):
    rng = np.random.default_rng(seed)
    spins = 6
    target, edges = random_target(rng, spins), random_edges(rng, spins)
    costs, c = all_costs(target), target.coefficients(edges)
    theta = 0.5 * rng.normal(size=len(c))
    training = Training(max_states=4, success_gap=1e-9)
    states = train(Machine(target, edges), method, theta[None], training).states
    gradients = []
    for step in range(3):
        p, energy, g, fisher = enumerate_moments(target, edges, theta)
        gradients.append(g)
        update, expected = plain_update(method, target, edges, theta, gradients)
        mode, values, beta = p.argmax(), np.linalg.eigvalsh(fisher), theta @ c / (c @ c)
        expected |= {
            "gap": energy - costs.min(),
            "normalized_gap": (energy - costs.min()) / np.diff(np.sort(costs))[0],
            "pstar": p[costs.argmin()],
            "dominant_index": mode,
            "dominant_probability": p[mode],
            "dominant_energy": costs[mode],
            "dominant_gap": costs[mode] - costs.min(),
            "dominant_hamming": bin(mode ^ costs.argmin()).count("1"),
            "dominant_local_min": costs[mode ^ 2 ** np.arange(spins)].min() >= costs[mode],
            "gradient_rms": np.linalg.norm(g) / np.sqrt(len(g)),
            "gradient_ratio": np.linalg.norm(g) / np.linalg.norm(gradients[0]),
            "target_cosine": cosine(theta, c),
            "target_beta": beta,
            "transverse_norm": np.linalg.norm(theta - beta * c),
            "transverse_ratio": abs(np.tan(np.arccos(cosine(theta, c)))),
            "fisher_rank": len(values),
            "fisher_min_kept": values[0],
            "fisher_max": values[-1],
            "fisher_condition": values[-1] / values[0],
            "update_norm": np.linalg.norm(update),
            "update_target_cosine": cosine(update, c),
            "omitted_cost_covariance_norm": np.linalg.norm(g + fisher @ c),
        }
        assert {name: states[name][step] for name in expected} == pytest.approx(
            expected, rel=1e-6, abs=1e-10, nan_ok=True
        )
        theta = theta + update
    assert states["update_norm"][3] == 0 and np.isnan(states["update_target_cosine"][3])


@pytest.mark.parametrize("seed", range(8))
def test_resources_against_every_order(seed):
    edges = random_edges(np.random.default_rng(seed), 6)
    orders = ([len(s) for s in eliminate(6, edges, o).values()] for o in permutations(range(6)))
    best = min((max(controls), sum(2**k for k in controls)) for controls in orders)
    resources = preparation_resources(6, edges)
    assert (resources.width, resources.table_entries) == best


def test_resources_past_the_search_are_flagged_unless_a_tree():
    chain = tuple((i, i + 1) for i in range(31))
    tree, ring = preparation_resources(32, chain), preparation_resources(32, (*chain, (0, 31)))
    assert (tree.width, tree.table_entries, tree.cnots, tree.upper_bound) == (1, 63, 62, False)
    assert (ring.width, ring.table_entries, ring.upper_bound) == (2, 30 * 4 + 2 + 1, True)
