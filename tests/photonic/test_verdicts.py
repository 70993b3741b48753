"""Whole studies of photonic circuits whose right verdicts are known."""

import numpy as np
import perceval as pcvl
import pytest
from scipy.stats import unitary_group

from qreferee import Circuit, referee

RIVALS = {"features": ["rff", "products"], "kernel": ["rbf_kernel"]}
QUICK = {"progress": False, "cores": 1, "seeds": 3, "folds": 2}
ONE_PHOTON = [0, 1, 0, 0, 0, 0]


def rows(count):
    return np.random.default_rng(0).uniform(-np.pi, np.pi, (count, 4))


def sandwich(last=0.4):
    first, second = map(pcvl.Unitary, unitary_group.rvs(6, size=2, random_state=0))
    optics = pcvl.Circuit(6) // first
    for mode in range(4):
        optics.add(mode, pcvl.PS(pcvl.P(f"x{mode}")))
    return optics // second // pcvl.BS(last)


def shuffle(x):
    return pcvl.PERM(np.argsort(x[:4]).tolist())


def labels(circuit, x, beyond=None):
    """The sign of a random sum of the outputs, less what the outputs of `beyond` explain."""
    features = circuit.features(x)
    score = features @ np.random.default_rng(1).normal(size=features.shape[1])
    if beyond is not None:
        known = beyond.features(x)
        score -= known @ np.linalg.lstsq(known, score)[0]
    return score >= np.median(score)


@pytest.mark.parametrize(
    ("optics", "state", "kind"),
    [
        (sandwich(), ONE_PHOTON, "features"),
        (sandwich(), ONE_PHOTON, "kernel"),
        (shuffle, [1, 1, 0, 0], "features"),
        (shuffle, [1, 1, 0, 0], "kernel"),
    ],
)
def test_photons_that_never_meet_get_no_yes_even_on_their_own_labels(optics, state, kind):
    x = rows(120)
    y = labels(Circuit(optics, 4, input_state=state), x)
    options = {"circuit": optics, "input_state": state, "kind": kind, "rivals": RIVALS[kind]}
    verdicts = referee(x, y, **options, **QUICK).verdicts
    assert "supported" not in verdicts.values()
    assert verdicts["entanglement"] == "unsupported"


def test_one_trained_photon_ties_with_its_retrained_twin():
    x, options = rows(120), {"input_state": ONE_PHOTON, "kind": "trained", "rivals": ["network"]}
    y = labels(Circuit(sandwich(), input_state=ONE_PHOTON), x)
    result = referee(x, y, circuit=sandwich(pcvl.P("theta")), trials=2, **options, **QUICK)
    assert "supported" not in result.verdicts.values()
    assert result.claims.set_index("claim").estimate["entanglement"] == 0


def test_labels_made_by_interference_get_a_yes():
    x, options = rows(1200), {"input_state": [1, 0, 1, 0, 1, 0], "outputs": "unbunched"}
    circuit = Circuit(sandwich(), **options)
    y = labels(circuit, x, beyond=circuit.twin("distinguishable"))
    options |= {"circuit": sandwich(), "rivals": RIVALS["features"]}
    result = referee(x, y, **options, **QUICK)
    assert result.verdicts["advantage"] == result.verdicts["entanglement"] == "supported"
