"""Any scikit-learn transformer or estimator: the object itself, or a function that makes it."""

from dataclasses import dataclass
from typing import Any, Self

from qreferee.errors import ModelError
from qreferee.models.contract import FeatureMap, Predictor, Request
from qreferee.models.users.code import Code


def is_instance(found: Any) -> bool:
    """Whether this is a model itself, and not a function or class that makes one."""
    return hasattr(found, "fit") and not isinstance(found, type)


def last_step(model: Any) -> tuple[str, Any]:
    """How the parameters of a pipeline's last step begin, and that step. Or else the model."""
    prefix = ""
    while hasattr(model, "named_steps"):
        name, model = model.steps[-1]
        prefix += f"{name}__"
    return prefix, model


@dataclass
class SignedLabels:
    """A Qiskit classifier whose network has one output, so that its classes must be −1 and 1."""

    model: Any

    def fit(self, z: Any, y: Any) -> Self:
        import numpy as np

        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ModelError(f"its one output tells 2 classes apart, not {len(self.classes_)}")
        self.model.fit(z, np.where(y == self.classes_[1], 1, -1))
        return self

    def decision_function(self, z: Any) -> Any:
        # Despite its name, this gives the network's output as it is.
        return self.model.predict_proba(z).ravel()

    def predict(self, z: Any) -> Any:
        return self.classes_[1 * (self.decision_function(z) > 0)]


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
        model = self.seeded(request, "predict")
        network = getattr(last_step(model)[1], "neural_network", None)
        is_signed = getattr(network, "output_shape", ()) == (1,) and hasattr(model, "predict_proba")
        return SignedLabels(model) if is_signed and request.task == "classification" else model
