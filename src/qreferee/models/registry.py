"""Every model that an arm can name."""

from qreferee.models.contract import Model
from qreferee.strict import registered

MODELS = {
    "ising": "models.ising:Ising",
    "classical_spins": "models.ising:ClassicalSpins",
    "haar": "models.ising:Haar",
    "no_evolution": "models.ising:NoEvolution",
    "esn": "models.random_maps:EchoState",
    "rff": "models.random_maps:Fourier",
    "tanh": "models.random_maps:TanhLayer",
    "nystroem": "models.random_maps:Nystroem",
    "linear": "models.challengers:Linear",
    "kernel_ridge": "models.challengers:KernelRidge",
    "rbf_svm": "models.challengers:RbfSvm",
    "mlp": "models.challengers:Mlp",
    "pennylane": "models.own.circuits:PennyLane",
    "perceval": "models.own.circuits:Perceval",
    "transformer": "models.own.scikit:Transformer",
    "estimator": "models.own.scikit:Estimator",
}


def model_class(name: str) -> type[Model]:
    return registered("model", MODELS, name)
