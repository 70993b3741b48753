"""Any scikit-learn transformer or estimator, as the user's function returns it."""

from typing import Any

from qreferee.errors import ModelError
from qreferee.models.contract import FeatureMap, Predictor, Request
from qreferee.models.own.code import Code


def _ready(model: Any, method: str, seed: int) -> Any:
    """Give the committed seed to every part of the model that has none."""
    if not (hasattr(model, "fit") and hasattr(model, method)):
        raise ModelError(f"it must return an object with fit and {method}, not {model!r}")
    parameters = model.get_params() if hasattr(model, "get_params") else {}
    unseeded = [
        name
        for name, value in parameters.items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else model


class Transformer(FeatureMap, Code):
    label = "the user's transformer"

    def make(self, request: Request) -> Any:
        return _ready(self.call(request), "transform", request.seed)


class Estimator(Predictor, Code):
    label = "the user's estimator"

    def make(self, request: Request) -> Any:
        return _ready(self.call(request), "predict", request.seed)
