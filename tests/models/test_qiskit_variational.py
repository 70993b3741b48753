"""Qiskit's trained classifiers and regressors, with their networks swapped, against Qiskit."""

from copy import deepcopy
from functools import partial

import numpy as np
import pytest
from qiskit.circuit.library import real_amplitudes, z_feature_map
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer.noise import NoiseModel, depolarizing_error
from qiskit_aer.primitives import SamplerV2
from qiskit_machine_learning.algorithms import VQC, VQR, NeuralNetworkClassifier
from qiskit_machine_learning.neural_networks import EstimatorQNN, SamplerQNN
from qiskit_machine_learning.optimizers import ADAM, COBYLA, L_BFGS_B, NFT, SPSA
from scipy.optimize import minimize
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from support.handed import handed, request_for, subject
from support.qiskit_models import blobs, departures, fitted

from qreferee.errors import ModelError
from qreferee.models.users.qiskit_models.arm import NETWORK_STAND_INS, QiskitModel
from qreferee.models.users.qiskit_models.stand_ins import Outputs
from qreferee.models.users.seeding import Streams

ENCODING, ANSATZ = z_feature_map(2, reps=1), real_amplitudes(2, reps=1)
PARTS = {"feature_map": ENCODING, "ansatz": ANSATZ}
NETWORK = {
    "circuit": ENCODING.compose(ANSATZ),
    "input_params": ENCODING.parameters,
    "weight_params": ANSATZ.parameters,
}
Z, Y = blobs(6)
THREE = blobs(6, classes=3)[1]
NUMBERS = np.sin(Z[:, 0])


def steps():
    return ADAM(maxiter=2, lr=0.3)


# Each model, the labels that we are given, and those that Qiskit needs.
MODELS = {
    "VQC": (lambda: VQC(**PARTS, optimizer=steps()), Y, Y),
    "three classes": (lambda: VQC(**PARTS, optimizer=COBYLA(10), output_shape=3), THREE, THREE),
    "SPSA": (lambda: VQC(**PARTS, optimizer=SPSA(3, learning_rate=1.0, perturbation=0.1)), Y, Y),
    "given start": (lambda: VQC(**PARTS, optimizer=steps(), initial_point=[0.5] * 4), Y, Y),
    "signs": (
        lambda: NeuralNetworkClassifier(EstimatorQNN(**NETWORK), optimizer=steps()),
        Y,
        2 * Y - 1,
    ),
    "expected loss": (
        lambda: NeuralNetworkClassifier(
            SamplerQNN(**NETWORK, interpret=lambda k: k % 2, output_shape=2), optimizer=steps()
        ),
        Y,
        Y,
    ),
    "VQR": (
        lambda: VQR(**PARTS, observable=SparsePauliOp("XZ", 2), optimizer=L_BFGS_B(maxiter=2)),
        NUMBERS,
        NUMBERS,
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_first_trial_reaches_qiskits_weights_and_predictions(name):
    make, y, theirs_y = MODELS[name]
    with Streams(4).active():
        theirs = make().fit(Z, theirs_y)
    ours = fitted(make(), Z, y, seed=4)
    (use,) = ours.swap.uses.values()
    assert use.weights == pytest.approx(np.ravel(theirs.weights), abs=1e-6)
    expected = np.ravel(theirs.predict(Z))
    assert ours.predict(Z) == pytest.approx(expected if y is theirs_y else (expected + 1) / 2)
    assert not departures(ours, Z)


@pytest.mark.parametrize("stand_in", NETWORK_STAND_INS)
def test_each_rival_learns_under_the_same_optimiser_with_as_many_weights(stand_in):
    (z, y), parts = blobs(60), PARTS | {"ansatz": real_amplitudes(2, reps=5)}
    rival = fitted(VQC(**parts, optimizer=ADAM(maxiter=40, lr=0.1)), z, y, stand_in=stand_in)
    assert np.mean(rival.predict(z) == y) > 0.9
    assert rival.n_parameters_ in ([3] if stand_in == "bypass" else range(12, 16))
    numbers = 3 * z[:, 0]
    rival = fitted(VQR(**parts, optimizer=L_BFGS_B(maxiter=40)), z, numbers, stand_in=stand_in)
    assert np.std(rival.predict(z) - numbers) < 0.2 * numbers.std()


@pytest.mark.parametrize("outputs", [Outputs(3, True, True), Outputs(2, False, True)])
def test_the_gradient_of_a_rivals_outputs_matches_differences(outputs):
    rng = np.random.default_rng(0)
    scores, step = rng.normal(size=(2, 4, outputs.scores))
    cotangent = rng.normal(size=(4, outputs.count))
    change = (outputs.of(scores + 1e-6 * step) - outputs.of(scores - 1e-6 * step)) / 2e-6
    pulled = outputs.pulled_back(outputs.of(scores), cotangent)
    assert np.vdot(pulled, step) == pytest.approx(np.vdot(cotangent, change))


def test_it_runs_within_scikit_learns_wrappers_and_calls_no_callback():
    (z, y), calls = blobs(30), []
    inner = VQC(**PARTS, optimizer=SPSA(30), callback=lambda *values: calls.append(values))
    model = make_pipeline(MinMaxScaler((0, 2)), OneVsRestClassifier(inner))
    assert np.mean(fitted(model, z, y).predict(z) == y) > 0.8
    assert not calls


@pytest.mark.parametrize("keys", [{}, {"twin": "mean_field"}, {"stand_in": "fourier"}])
def test_every_arm_tries_other_starting_points(keys):
    arm = QiskitModel(code=handed(MODELS["given start"][0]()), **keys)

    def chances(draw):
        request = request_for(*Z.shape, task="classification", draw=draw)
        return arm.build(request).fit(Z, Y).predict_proba(Z).tobytes()

    assert len({chances(draw) for draw in (0, 1, 2, 1)}) == 3


def test_an_earlier_fit_is_forgotten_and_the_users_model_is_left_alone():
    fresh = VQC(**PARTS, optimizer=COBYLA(maxiter=8), warm_start=True)
    trained = deepcopy(fresh).fit(Z, Y)
    weights, ours = trained.weights.copy(), fitted(trained, Z, Y)
    assert (ours.predict_proba(Z) == fitted(fresh, Z, Y).predict_proba(Z)).all()
    assert "fitted already" in departures(ours, Z)
    assert (trained.weights == weights).all()


def test_an_initial_point_that_was_fitted_to_noise_is_drawn_afresh():
    rng = np.random.default_rng(0)
    z, y = rng.uniform(0, 3, (40, 2)), rng.permutation(40) % 2
    parts = {"feature_map": z_feature_map(2), "ansatz": real_amplitudes(2, reps=3)}
    (use,) = fitted(VQC(**parts, optimizer=COBYLA(maxiter=150)), z, y).swap.uses.values()

    def from_point(point, **keys):
        return fitted(VQC(**parts, optimizer=steps(), initial_point=point), z, y, **keys)

    assert "as if it had been fitted" in departures(from_point(use.weights), z)
    assert (from_point(use.weights).predict_proba(z) == from_point(None).predict_proba(z)).all()
    assert not departures(from_point(rng.uniform(0, 6, 8)), z)
    assert not departures(from_point(use.weights, weights_from="another table"), z)


def test_shots_and_precision_blur_the_outputs_as_much_as_in_qiskit():
    same, options = np.tile(Z[:1], (4000, 1)), PARTS | {"optimizer": COBYLA(maxiter=6)}
    sampled = fitted(VQC(**options, sampler=StatevectorSampler(default_shots=50)), Z, Y)
    chances = sampled.predict_proba(np.linspace(Z[0], Z[0] + 1e-9, 4000))[:, 0]
    assert chances.var() == pytest.approx(chances.mean() * (1 - chances.mean()) / 50, rel=0.1)
    blurred = fitted(VQR(**options, estimator=StatevectorEstimator()), Z, NUMBERS)
    assert blurred.predict(same).std() == pytest.approx(0.015625, rel=0.1)


def test_the_model_suffers_its_backends_noise_and_its_twins_do_not():
    (z, y), noise = blobs(60), NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(0.9, 2), ["cx"])
    sampler = SamplerV2(options={"backend_options": {"noise_model": noise}})
    model = VQC(**PARTS, optimizer=COBYLA(40), sampler=sampler)
    assert fitted(model, z, y).predict_proba(z).max() < 0.62
    for keys in ({"twin": "mean_field"}, {"exact": True}):
        assert fitted(model, z, y, **keys).predict_proba(z).max() > 0.8
    kinds = {
        each.name: each.kind for each in subject(handed(model), z, "classification").comparisons
    }
    assert kinds["exact"] == "approximation"


def test_what_could_flatter_the_model_is_recorded():
    for keys in ({"optimizer": NFT(maxiter=3)}, {"sampler": StatevectorSampler()}):
        ours = fitted(VQC(**PARTS, **{"optimizer": steps()} | keys), Z, Y)
        assert [each["can_flatter"] for each in ours.diagnostics(Z)["departures"]] == [True]


class ByEpochs:
    """It builds its classifier in `fit`, trains it in a loop, and calls the network itself."""

    def fit(self, X, y):
        self.network = EstimatorQNN(**NETWORK)
        self.classifier = NeuralNetworkClassifier(self.network, optimizer=steps(), warm_start=True)
        for _ in range(3):
            self.classifier.fit(X, 2 * y - 1)

    def decision_function(self, X):
        return self.network.forward(X, self.classifier.weights).ravel()

    def predict(self, X):
        return 1 * (self.classifier.predict_proba(X).ravel() > 0)


def test_a_class_that_builds_and_drives_its_own_model_gives_what_it_gives_in_qiskit(monkeypatch):
    with Streams(2).active():
        (theirs := ByEpochs()).fit(Z, Y)
    expected = theirs.decision_function(Z)
    monkeypatch.delattr(EstimatorQNN, "_backward")
    assert fitted(ByEpochs(), Z, Y, seed=2).decision_function(Z) == pytest.approx(expected)
    assert fitted(ByEpochs(), Z, Y, stand_in="bypass").n_parameters_ == 3
    assert (fitted(ByEpochs(), Z, Y, stand_in="bypass").predict(Z) == Y).all()


def test_an_optimiser_with_bounds_for_each_weight_gets_rivals_of_that_size():
    bounded = partial(minimize, method="L-BFGS-B", bounds=[(-9, 9)] * 4)
    model, (z, y) = VQC(**PARTS, optimizer=bounded), blobs(40)
    found = subject(handed(model), z, "classification")
    assert all(each.entry["same_size"] for each in found.comparisons)
    for name in NETWORK_STAND_INS:
        rival = fitted(model, z, y, stand_in=name, same_size=True)
        assert (rival.n_parameters_, np.mean(rival.predict(z) == y) > 0.85) == (4, True)
    assert "same_size" not in subject(handed(VQC(**PARTS)), z, "classification").entry


@pytest.mark.parametrize(("output_shape", "lost"), [(None, 1), (3, 0)])
def test_a_class_that_only_its_rivals_can_predict_blocks_unsupported(output_shape, lost):
    model = VQC(**PARTS, optimizer=steps(), output_shape=output_shape)
    found = fitted(model, Z, THREE).diagnostics(Z)["departures"]
    hurting = [each["sentence"] for each in found if each.get("can_hurt")]
    assert ["output 2 is always 0" in sentence for sentence in hurting] == [True] * lost


def test_the_wrong_kind_of_target_is_refused():
    with pytest.raises(ModelError, match="VQC is a classifier, but the target is a number"):
        subject(handed(VQC(**PARTS)), Z, "regression")
    with pytest.raises(ModelError, match="a regressor, but the target is a class"):
        subject(handed(VQR(**PARTS)), Z, "classification")
