"""Perceval's circuits through `Circuit`, against Perceval itself."""

import math

import numpy as np
import perceval as pcvl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from perceval.utils import allstate_iterator
from scipy.stats import unitary_group
from support.manual import ROOT, fenced

from qreferee import Circuit
from qreferee.circuits.opening import is_circuit
from qreferee.errors import ModelError

X = np.random.default_rng(0).normal(0, 3, (3, 3))


def mesh(modes, seed):
    return pcvl.Unitary(unitary_group.rvs(modes, random_state=seed))


def random_optics(modes, seed, x, theta):
    """Each of three inputs and three weights, which are numbers or parameters, is used twice."""
    rng, circuit = np.random.default_rng(seed), pcvl.Circuit(modes) // mesh(modes, seed)
    for place in rng.permutation(6):
        value, mode = [*x, *theta][place], int(rng.integers(modes - 1))
        splitter = [pcvl.BS.Rx, pcvl.BS.Ry, pcvl.BS.H][rng.integers(3)]
        angles = rng.uniform(0, 6, 5).tolist()
        angles[0 if place % 2 else rng.integers(5)] = 0.7 * value + 0.1
        circuit.add(mode, splitter(*angles))
        circuit.add(int(rng.integers(modes)), pcvl.PS(1.3 * value))
        circuit.add(0, pcvl.PERM(rng.permutation(modes).tolist()))
    return circuit // mesh(modes, seed + 1)


def symbolic(modes, seed):
    names = [[pcvl.P(f"{family}{i}") for i in range(3)] for family in ("x", "theta")]
    return random_optics(modes, seed, *names)


def processor(circuit, state, threshold=False, **noise):
    made = pcvl.Processor("SLOS", circuit, noise=pcvl.NoiseModel(**noise))
    made.with_input(pcvl.BasicState(state))
    for mode in range(len(state)) if threshold else ():
        made.add(mode, pcvl.Detector.threshold())
    return made


def assert_is_distribution(values, made, keep=lambda state: True):
    """Ours lists every outcome that may occur, with the most photons first."""
    found = {tuple(s): p for s, p in made.probs(precision=0)["results"].items() if keep(tuple(s))}
    ordered = [found[s] for s in sorted(found, key=lambda s: (sum(s), s), reverse=True)]
    ordered = np.array(ordered) / sum(ordered)
    assert_allclose(values[values > 1e-13], ordered[ordered > 1e-13], rtol=0, atol=1e-10)


def assert_gradients_are_slopes(circuit):
    rng, w = np.random.default_rng(1), circuit.flat_weights
    cotangent = rng.normal(size=(len(X), circuit.n_outputs))
    by_weights, by_inputs = circuit.flat_gradient(X, cotangent, w, inputs=True)
    dx, dw = 1e-5 * rng.normal(size=X.shape), 1e-5 * rng.normal(size=w.shape)
    change = circuit.features(X + dx, w + dw) - circuit.features(X - dx, w - dw)
    assert_allclose(by_weights @ dw + np.sum(by_inputs * dx), np.sum(cotangent * change) / 2, 1e-6)


STATES = [[0, 1], [1, 1, 0], [2, 0, 1], [3, 2], [1, 0, 1, 1, 0, 1], [1, 1, 1] + [0] * 8]


@pytest.mark.parametrize(("seed", "state"), list(enumerate(STATES)))
def test_all_output_states_equal_percevals_in_its_order(seed, state):
    circuit = Circuit(symbolic(len(state), seed), input_state=state)
    assert (circuit.traced, circuit.n_inputs, circuit.n_weights) == (True, 3, 3)
    backend = pcvl.SLOSBackend()
    for row, values in zip(X, circuit.features(X), strict=True):
        backend.set_circuit(random_optics(len(state), seed, row, circuit.flat_weights))
        assert_allclose(values, backend.all_prob(pcvl.BasicState(state)), rtol=0, atol=1e-10)
    assert_gradients_are_slopes(circuit)


def test_unbunched_outputs_and_mode_expectations_follow_from_all_the_states():
    state = [1, 0, 1, 1, 0]
    every, unbunched, means = (
        Circuit(symbolic(5, 0), input_state=state, outputs=outputs)
        for outputs in ("all", "unbunched", "mode_expectations")
    )
    states = np.array([list(each) for each in allstate_iterator(pcvl.BasicState(state))])
    kept = every.features(X)[:, states.max(axis=1) == 1]
    assert_allclose(unbunched.features(X), kept / kept.sum(axis=1, keepdims=True), atol=1e-12)
    assert_allclose(means.features(X), every.features(X) @ states, atol=1e-12)
    assert_allclose(means.features(X, shots=7).sum(axis=1), 3)
    assert_gradients_are_slopes(unbunched)
    assert_gradients_are_slopes(means)


@pytest.mark.parametrize(
    ("state", "threshold", "noise"),
    [
        ([1, 1, 0, 1], True, {}),
        ([1, 1, 1, 1], False, {"indistinguishability": 0.6}),
        ([2, 0, 2, 0], False, {"indistinguishability": 0.8}),
        ([1, 1, 0, 1], False, {"transmittance": 0.6, "brightness": 0.9}),
        ([1, 2, 0, 0], True, {"transmittance": 0.3, "indistinguishability": 0.5}),
    ],
)
def test_a_processor_keeps_its_noise_and_detectors_and_so_does_its_twin(state, threshold, noise):
    circuit = Circuit(processor(symbolic(4, 1), state, threshold, **noise))
    optics = random_optics(4, 1, X[0], circuit.flat_weights)
    assert (circuit.traced, circuit.noisy) == (True, bool(noise))
    for each, changes in (
        (circuit, {}),
        (circuit.twin("distinguishable"), {"indistinguishability": 0}),
    ):
        theirs = processor(optics, state, threshold, **noise | changes)
        assert_is_distribution(each.features(X)[0], theirs)
        assert_gradients_are_slopes(each)


@pytest.mark.parametrize("outputs", ["unbunched", "all"])
def test_pairs_of_photons_are_simulated_for_full_click_patterns_and_left_to_perceval_otherwise(
    outputs,
):
    noise, state = {"g2": 0.05, "indistinguishability": 0.86, "transmittance": 0.2}, [1, 1, 0, 0]
    options = {"input_state": state, "detectors": "threshold", "outputs": outputs}
    circuit = Circuit(symbolic(4, 2), noise=pcvl.NoiseModel(**noise), **options)
    theirs = processor(random_optics(4, 2, X[0], circuit.flat_weights), state, True, **noise)
    assert circuit.traced == (outputs == "unbunched")
    assert_is_distribution(
        circuit.features(X[:1])[0], theirs, lambda s: outputs == "all" or sum(s) == 2
    )
    with pytest.raises(ModelError, match="fidelity kernel"):
        circuit.kernel(X)


def test_heralds_post_selection_and_mixed_detectors_are_kept():
    def selecting(optics):
        made = pcvl.Processor("SLOS", optics, noise=pcvl.NoiseModel(transmittance=0.8))
        made.add_herald(1, 1)
        made.add(0, pcvl.Detector.ppnr(3)).add(4, pcvl.Detector.threshold())
        made.set_postselection(pcvl.PostSelect("[2,3] < 2"))
        made.min_detected_photons_filter(2)
        made.with_input(pcvl.BasicState([1, 1, 0, 1]))
        return made

    circuit = Circuit(selecting(symbolic(5, 3)))
    assert (circuit.traced, circuit.size) == (True, "4 photons in 5 modes")
    theirs = selecting(random_optics(5, 3, X[1], circuit.flat_weights))
    assert_is_distribution(circuit.features(X)[1], theirs)
    with pytest.raises(ModelError, match="heralds or post-selects"):
        circuit.kernel(X)


@pytest.mark.parametrize("state", [[1, 0, 1, 1], [2, 0, 1, 0]])
def test_the_kernel_is_the_chance_of_returning_to_the_input_state(state):
    circuit = Circuit(symbolic(4, 4), input_state=state)
    first, second = (
        random_optics(4, 4, row, circuit.flat_weights).compute_unitary() for row in X[:2]
    )
    there_and_back = pcvl.Unitary(np.array(first).conj().T @ np.array(second))
    for each, alike in (circuit, 1), (circuit.twin("distinguishable"), 0):
        found = processor(there_and_back, state, indistinguishability=alike).probs(precision=0)
        assert_allclose(each.kernel(X)[0, 1], found["results"][pcvl.BasicState(state)], atol=1e-10)


def test_two_photons_show_the_hong_ou_mandel_dip_and_their_twin_does_not():
    circuit = Circuit(pcvl.BS(pcvl.P("x")), input_state=[1, 1])
    assert_allclose(circuit.features([np.pi / 2]), [[0.5, 0, 0.5]], atol=1e-14)
    assert_allclose(circuit.twin("distinguishable").features([np.pi / 2]), [[0.25, 0.5, 0.25]])
    assert circuit.diagnostics([np.pi / 2]) == {"interference": pytest.approx(0.5)}
    assert (circuit.resource, list(circuit.twins)) == (
        "interference between photons",
        ["distinguishable"],
    )
    assert "BS" in circuit.draw()


@pytest.mark.parametrize(
    ("angle", "reason"),
    [(np.tanh, None), (float, "Python number"), (lambda v: v if v > 0 else 1.0, "branches")],
)
def test_a_function_of_a_row_is_traced_if_it_can_be(angle, reason):
    def optics(row, theta):
        return random_optics(3, 5, [angle(value) for value in row[:3]], theta)

    circuit = Circuit(optics, weights=np.ones(3), input_state=[1, 0, 1], most_inputs=5).checked_on(
        X
    )
    assert circuit.n_inputs == 3
    assert circuit.traced if reason is None else reason in circuit.untraced_reason
    for row, values in zip(X, circuit.features(X), strict=True):
        assert_is_distribution(values, processor(optics(row, np.ones(3)), [1, 0, 1]))


def test_a_function_may_set_the_parameters_of_a_processor_that_it_keeps():
    made = processor(symbolic(3, 6), [1, 1, 0])
    parameters = made.get_circuit_parameters()

    def optics(x):
        for name, parameter in parameters.items():
            parameter.set_value(x[int(name[-1])] if name[0] == "x" else 0.5)
        return made

    circuit = Circuit(optics, 3)
    assert circuit.traced
    assert all(isinstance(float(each), float) for each in parameters.values())
    assert_is_distribution(circuit.features(X)[2], optics(X[2]))


def test_rows_on_which_a_reading_is_wrong_get_a_slower_one():
    def optics(x):
        angle = 0.0 if type(x[0]) is np.float64 and x[0] < -500 else x[0]
        return pcvl.BS(angle)

    circuit, rows = Circuit(optics, 1, input_state=[1, 0]), np.linspace(5, -501, 40)[:, None]
    checked = circuit.checked_on(rows)
    assert (circuit.traced, checked.traced) == (True, False)
    assert_allclose(checked.features(rows)[-1], [1, 0], atol=1e-12)


def test_a_parameter_wraps_within_its_bounds_as_in_perceval():
    def optics(x):
        return (
            pcvl.Circuit(3)
            // mesh(3, 0)
            // pcvl.PS(x)
            // pcvl.BS(x)
            // pcvl.PS(0.3 * x)
            // mesh(3, 1)
        )

    x = pcvl.P("x")
    given = optics(x)
    circuit = Circuit(given, input_state=[1, 1, 0])
    assert circuit.traced
    assert not x.defined
    for value in (-1.0, 2 * np.pi, 8.0):
        x.set_value(value)
        assert_is_distribution(circuit.features([value])[0], processor(given, [1, 1, 0]))


def test_parameters_that_have_values_are_the_weights():
    given = pcvl.Circuit(2) // pcvl.BS(pcvl.P("a")) // pcvl.PS(pcvl.P("b")) // pcvl.BS(pcvl.P("c"))
    with pytest.raises(ModelError, match="unclear which parameters take the row"):
        Circuit(given, input_state=[1, 1])
    given.assign({"a": 0.4, "c": 0.9})
    circuit = Circuit(given, input_state=[1, 1])
    assert (circuit.row_arguments, circuit.weights_drawn) == (("b",), False)
    assert_array_equal(circuit.flat_weights, [0.4, 0.9])


def test_the_phases_of_a_mesh_are_weights():
    names = "theta_li0", "px1", "theta_lo0", "px2"
    given = pcvl.Circuit(2)
    for name in names:
        given.add(0, pcvl.PS(pcvl.P(name))).add(0, pcvl.BS())
    assert Circuit(given, input_state=[1, 1]).row_arguments == ("px1", "px2")


def test_a_large_circuit_is_checked_by_its_unitary_and_not_by_all_its_states(monkeypatch):
    state, backend = [1, 0] * 7, pcvl.NaiveBackend()
    monkeypatch.delattr(pcvl.Processor, "probs")
    circuit = Circuit(symbolic(14, 7), input_state=state, outputs="unbunched").checked_on(X)
    backend.set_circuit(random_optics(14, 7, X[0], circuit.flat_weights))
    backend.set_input_state(pcvl.BasicState(state))
    first, last = (backend.probability(pcvl.BasicState(sorted(state, reverse=r))) for r in (1, 0))
    values = circuit.features(X)[0]
    assert circuit.traced
    assert_allclose(values[0] / values[-1], first / last, rtol=1e-10)


def test_feed_forward_runs_in_perceval_and_so_does_its_twin():
    def adaptive(x, **noise):
        made = pcvl.Processor("SLOS", 3, noise=pcvl.NoiseModel(**noise))
        made.add(0, mesh(3, 0)).add(0, pcvl.PS(x)).add(0, mesh(3, 1)).add(0, pcvl.Detector.pnr())
        choice = pcvl.FFCircuitProvider(1, 0, pcvl.Circuit(2))
        made.add(0, choice.add_configuration([1], pcvl.BS(0.8)))
        made.with_input(pcvl.BasicState([1, 1, 0]))
        return made

    circuit = Circuit(adaptive(pcvl.P("x")))
    assert (circuit.untraced_reason, circuit.cost().method) == (
        "it has feed-forward",
        "Perceval itself",
    )
    assert_is_distribution(circuit.features([0.7])[0], adaptive(0.7))
    twin = circuit.twin("distinguishable")
    assert_is_distribution(twin.features([0.7])[0], adaptive(0.7, indistinguishability=0))
    assert set(circuit.features([0.7], shots=1)[0]) == {0, 1}


def test_a_row_outside_the_domain_gives_nan_and_leaves_the_others_alone():
    circuit = Circuit(lambda x: pcvl.BS(np.arcsin(x[0])), 1, input_state=[1, 1])
    values = circuit.features([0.3, 2.0, 0.3], shots=50)
    assert np.isnan(values[1]).all()
    assert_array_equal(values[0], values[2])


def test_a_remote_processor_is_refused_without_a_word_to_it():
    # It is never initialised, so it has no address to reach.
    remote = object.__new__(pcvl.RemoteProcessor)
    assert is_circuit(remote)
    with pytest.raises(ModelError, match="never contacts"):
        Circuit(remote)


@pytest.mark.parametrize(
    ("modes", "options", "message"),
    [
        (3, {}, r"needs an `input_state`.*\[1, 0, 1\]"),
        (3, {"input_state": [1, 0]}, "has 2 modes, but the circuit has 3"),
        (3, {"input_state": [0, 0, 0]}, "no photon"),
        (3, {"input_state": [1, 0.5, 0]}, "must list the photons"),
        (3, {"input_state": [2, 1, 1], "outputs": "unbunched"}, "No outcome is left"),
        (3, {"input_state": [1, 1, 0], "outputs": "some"}, "must be one of all, unbunched"),
        (3, {"input_state": [1, 1, 0], "noise": 0.01}, "NoiseModel"),
        (3, {"input_state": [1, 1, 0], "noise": pcvl.NoiseModel(phase_error=0.1)}, "drawn anew"),
        (3, {"input_state": [17, 0, 0]}, "17 photons, and the limit is 16"),
        (24, {"input_state": [1, 0] * 12}, "output states, and the limit is 500,000"),
        (300, {"input_state": [1] + [0] * 299}, "300 modes, and the limit is 256"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_cause(modes, options, message):
    with pytest.raises(ModelError, match=message):
        Circuit(pcvl.Circuit(modes) // pcvl.BS(pcvl.P("x")), **options)


def test_circuits_are_told_from_other_objects():
    assert all(map(is_circuit, [pcvl.BS(), pcvl.Experiment(2), symbolic, "circuit.qasm"]))
    assert not any(map(is_circuit, [np.eye(2), pcvl.BasicState([1]), math.sin, pcvl.Circuit]))


def test_the_manuals_example_gives_what_it_says():
    names = {}
    exec("\n".join(fenced(ROOT / "docs/photons.md", "python")), names)
    assert_allclose(
        [*names["dip"], *names["no_dip"]], [[0.5, 0, 0.5], [0.25, 0.5, 0.25]], atol=1e-4
    )
