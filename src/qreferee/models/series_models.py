"""The classical rivals of a reservoir on a series. Each reads the memory stage's window."""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field

from qreferee.models import series_maps
from qreferee.models.contract import Choice, FeatureMap, Predictor, Range, Request, Shape

# A list, because no draw from a range is exactly 1, which switches the leak off.
LEAKS = Choice(choices=[1, 0.9, 0.7, 0.5, 0.3, 0.1, 0.03])


@dataclass(frozen=True)
class _Untrained:
    """A function of the inputs, as a transformer or an estimator that has nothing to learn."""

    function: Callable[[np.ndarray], np.ndarray]

    def fit(self, z: np.ndarray, y: object = None) -> Self:
        return self

    def transform(self, z: np.ndarray) -> np.ndarray:
        return self.function(z)

    predict = transform


class RecurrentEchoState(FeatureMap):
    spectral_radius: float = Field(0.9, ge=0)
    input_scaling: float = Field(0.1, gt=0, description="Divided by the root of the input count.")
    leak_rate: float = Field(1.0, gt=0, le=1)
    sparsity: float = Field(0.0, ge=0, lt=1, description="The share of connections left out.")

    label = "echo state network"
    # Its customary form, which a search that starts from a long window seldom finds.
    first_memory: ClassVar[dict[str, int]] = {"window": 1, "averages": 0, "block": 1}
    search: ClassVar[dict[str, Range | Choice]] = {
        "spectral_radius": Range(low=0.1, high=1.5),
        "input_scaling": Range(low=0.01, high=20, log=True),
        "leak_rate": LEAKS,
    }

    def build(self, request: Request) -> Any:
        network = series_maps.EchoStateNetwork(
            request.shape.width,
            channels=request.shape.inputs,
            leak=self.leak_rate,
            spectral_radius=self.spectral_radius,
            input_scaling=self.input_scaling / sqrt(request.shape.inputs),
            sparsity=self.sparsity,
            seed=request.seed,
        )
        return _Untrained(network.transform)

    def multiply_adds(self, shape: Shape) -> float:
        return shape.width * (shape.width * (1 - self.sparsity) + shape.inputs + 3)

    def seconds(self, shape: Shape) -> float:
        return super().seconds(shape) + shape.rows * 5e-6 + shape.width**2 * 2e-7


class WindowFourier(FeatureMap):
    gamma: float = Field(0.1, gt=0, description="The RBF kernel's gamma, times the input count.")

    label = "random Fourier features"
    search: ClassVar[dict[str, Range | Choice]] = {"gamma": Range(low=1e-4, high=400, log=True)}

    def build(self, request: Request) -> Any:
        width, gamma = request.shape.width, self.gamma / request.shape.inputs
        return _Untrained(lambda z: series_maps.fourier_features(z, width, gamma, request.seed))

    def multiply_adds(self, shape: Shape) -> float:
        return shape.width * (shape.inputs + 1)


class Polynomial(FeatureMap):
    degree: int = Field(2, ge=1, le=20, description="The most inputs in one product.")

    label = "polynomial"
    search: ClassVar[dict[str, Range | Choice]] = {"degree": Choice(choices=[2, 3])}

    def build(self, request: Request) -> Any:
        return _Untrained(lambda z: series_maps.monomials(z, self.degree))

    def own_width(self, shape: Shape) -> int:
        return series_maps.monomial_count(shape.inputs, self.degree)

    def multiply_adds(self, shape: Shape) -> float:
        return self.own_width(shape) - shape.inputs


class Persistence(Predictor):
    """Forecasts that the target stays at its present value."""

    label = "persistence"
    reads = "present"

    def build(self, request: Request) -> Any:
        return _Untrained(lambda present: present[:, 0])

    def multiply_adds(self, shape: Shape) -> float:
        return 0

    def seconds(self, shape: Shape) -> float:
        return 0
