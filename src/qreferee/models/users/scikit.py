"""Any scikit-learn transformer or estimator: the object itself, or a function that makes it."""

from typing import Any

from qreferee.errors import ModelError
from qreferee.models.contract import FeatureMap, Predictor, Request
from qreferee.models.users.code import Code


def is_instance(found: Any) -> bool:
    """Whether this is a model itself, and not a function or class that makes one."""
    return hasattr(found, "fit") and not isinstance(found, type)


class Scikit(Code):
    """A model of the user's that has `fit`. Its first trial gets standardised inputs."""

    first_scaling = "standard"

    def unfitted(self, request: Request) -> Any:
        found = self.named(request)
        if not is_instance(found):
            return found(**self.arguments(found, request))
        from sklearn.base import clone

        copy = clone(found, safe=False)
        return copy.set_params(**self.model_extra) if self.model_extra else copy

    def seeded(self, request: Request, method: str) -> Any:
        """A fresh model, in which every part that has no seed gets the committed one."""
        model = self.unfitted(request)
        if not (hasattr(model, "fit") and hasattr(model, method)):
            raise ModelError(f"it must return an object with fit and {method}, not {model!r}")
        parameters = model.get_params() if hasattr(model, "get_params") else {}
        unseeded = [
            name
            for name, value in parameters.items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return model.set_params(**dict.fromkeys(unseeded, request.seed)) if unseeded else model


class Transformer(FeatureMap, Scikit):
    label = "the transformer"

    def make(self, request: Request) -> Any:
        return self.seeded(request, "transform")


class Estimator(Predictor, Scikit):
    label = "the estimator"

    def make(self, request: Request) -> Any:
        return self.seeded(request, "predict")
