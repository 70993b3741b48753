"""One contract that every model keeps, the users' examples included."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qreferee.evaluation.arm import Arm
from qreferee.evaluation.parity import Parity
from qreferee.models.contract import FeatureMap, Kernel, Request
from qreferee.models.registry import MODELS
from qreferee.protocol.document import parse_document

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN = parse_document((EXAMPLES / "config/own_models.yaml").read_bytes(), "the example")["arms"]
SETTINGS = {arm["model"]: arm for arm in OWN.values()}
SETTINGS["external"] = {"file": "device.csv", "id": "id", "declared_trials": 1}
SETTINGS["external_kernel"] = SETTINGS["external"]
SETTINGS["circuit_kernel"] = SETTINGS["circuit"]
SETTINGS["trained_circuit"] = {"code": "pennylane_features.py:circuit", "steps": 20}
SETTINGS["kernel_function"] = {"code": "models/scikit_models.py:cauchy"}
SETTINGS["qiskit_model"] = {"code": "models/qiskit_pipeline.py:model"}
SETTINGS["torch_module"] = {"code": "hybrid_network.py:top", "epochs": 20}
Z = np.random.default_rng(0).normal(size=(60, 4))
IDS = np.array([f"row{n}" for n in range(60)], dtype=object)
Y = (Z[:, 0] > 0).astype(int)


def outputs(model, request, rows=60):
    inputs = IDS if model.reads == "row_ids" else Z
    built = model.build(request)
    built.fit(inputs.copy(), Y)
    if isinstance(model, Kernel):
        return built.gram(inputs[:rows].copy(), inputs[:7].copy())
    apply = built.transform if isinstance(model, FeatureMap) else built.predict
    return np.asarray(apply(inputs[:rows].copy()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    copy = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("user") / "examples")
    features = pd.DataFrame(np.tile(Z, 5), pd.Index(IDS, name="id")).add_prefix("f")
    features.to_csv(copy / "device.csv")
    return copy


@pytest.mark.filterwarnings("ignore:.*Maximum iterations")
# The convolutional network takes only images, and is tried on those with the Torch modules.
@pytest.mark.parametrize("name", [name for name in MODELS if name != "convolutional"])
def test_a_model_is_finite_repeatable_and_blind_to_later_rows(name, folder):
    arm = Arm.model_validate(SETTINGS.get(name, {}) | {"role": "challenger", "model": name})
    (variant,) = arm.variants(name, {}, Parity(width=20), ["standard"])
    model, shape = variant.typical_model, variant.shape({}, *Z.shape)
    request = Request(shape, 7, "classification", folder)

    whole = outputs(model, request)
    assert np.isfinite(whole).all()
    assert np.ptp(whole, axis=0).max() > 0
    if isinstance(model, FeatureMap):
        assert whole.shape == (60, model.own_width(shape) or 20)
    else:
        assert whole.shape == ((60, 7) if isinstance(model, Kernel) else (60,))
    np.testing.assert_array_equal(outputs(model, request), whole)
    np.testing.assert_allclose(outputs(model, request, 25), whole[:25], atol=1e-5)
    assert model.label
    assert model.seconds(shape) >= 0
