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
    "photonic": "models.photonic:Photonic",
    "polynomial": "models.series_models:Polynomial",
    "persistence": "models.series_models:Persistence",
    "mlp": "models.challengers:Mlp",
    "small_network": "models.challengers:SmallNetwork",
    "logistic": "models.challengers:Logistic",
    "forest": "models.challengers:Forest",
    "boosting": "models.challengers:Boosting",
    "rbf_kernel": "models.kernels:RbfKernel",
    "laplacian_kernel": "models.kernels:LaplacianKernel",
    "polynomial_kernel": "models.kernels:PolynomialKernel",
    "products": "models.products.arms:Products",
    "product_kernel": "models.products.arms:ProductKernel",
    "trained_products": "models.products.arms:TrainedProducts",
    "network": "models.training.rivals:Network",
    "trainable_fourier": "models.training.rivals:TrainableFourier",
    "circuit": "models.users.circuits:CircuitMap",
    "circuit_kernel": "models.users.circuits:CircuitKernel",
    "trained_circuit": "models.users.circuits:TrainedCircuit",
    "kernel_function": "models.users.kernel_functions:KernelFunction",
    "perceval": "models.users.photons:Perceval",
    "transformer": "models.users.scikit:Transformer",
    "qiskit_model": "models.users.qiskit_models.arm:QiskitModel",
    "external": "models.users.external:External",
    "external_kernel": "models.users.external:ExternalKernel",
    "estimator": "models.users.scikit:Estimator",
    "torch_module": "models.users.networks.arm:TorchModule",
    "convolutional": "models.users.networks.convolutional:Convolutional",
}
# What these names mean on a series, where a model may carry state from step to step.
SERIES_MODELS = {
    "photonic": "models.photonic:RecurrentPhotonic",
    "esn": "models.series_models:RecurrentEchoState",
    "rff": "models.series_models:WindowFourier",
}


def model_class(name: str, on_series: bool = False) -> type[Model]:
    if str(name).lower() == "pennylane":
        raise ValueError(
            "the model 'pennylane' is now 'circuit'. Add `row_scale: 1` to keep that from being "
            "searched, and put `twin: mean_field` or `twin: gates_removed` for `entangle: false`"
        )
    return registered("model", MODELS | SERIES_MODELS if on_series else MODELS, name)
