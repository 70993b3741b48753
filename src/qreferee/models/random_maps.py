"""Classical feature maps of any width: the matched rivals."""

from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from qreferee.models.contract import Choice, FeatureMap, Range, Request, Shape


class OneLayer(FeatureMap):
    has_random_weights = True

    def multiply_adds(self, shape: Shape) -> float:
        return shape.width * (shape.inputs + 1)

    def seconds(self, shape: Shape) -> float:
        return super().seconds(shape) / 4 + shape.rows * shape.width * 1.5e-8


class Fourier(OneLayer):
    gamma: float = Field(1.0, gt=0, description="The RBF kernel's gamma, times the input count.")

    label = "random Fourier features"
    separate_columns = True
    search: ClassVar[dict[str, Range | Choice]] = {"gamma": Range(low=0.001, high=5, log=True)}

    def build(self, request: Request) -> Any:
        from sklearn.kernel_approximation import RBFSampler

        shape = request.shape
        return RBFSampler(
            gamma=self.gamma / shape.inputs, n_components=shape.width, random_state=request.seed
        )


class Nystroem(Fourier):
    label = "Nyström RBF features"
    separate_columns = False

    def build(self, request: Request) -> Any:
        from sklearn import kernel_approximation
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        shape = request.shape
        landmarks = min(shape.width, shape.rows or shape.width)
        features = kernel_approximation.Nystroem(
            gamma=self.gamma / shape.inputs, n_components=landmarks, random_state=request.seed
        )
        if landmarks == shape.width:
            return features
        # With every training row as a landmark it is exact, so further columns only repeat these.
        columns = np.arange(shape.width) % landmarks
        return make_pipeline(features, FunctionTransformer(lambda mapped: mapped[:, columns]))

    def multiply_adds(self, shape: Shape) -> float:
        return super().multiply_adds(shape) + shape.width**2


class TanhLayer(OneLayer):
    input_scaling: float = Field(1.0, gt=0, description="Standard deviation of a unit's input.")
    bias_scaling: float = Field(1.0, ge=0, description="Standard deviation of a unit's bias.")

    label = "random tanh layer"
    separate_columns = True
    search: ClassVar[dict[str, Range | Choice]] = {
        "input_scaling": Range(low=0.05, high=4, log=True),
        "bias_scaling": Range(low=0.1, high=3, log=True),
    }

    def build(self, request: Request) -> Any:
        from qreferee.models.random_layers import RandomLayer

        return RandomLayer(request.shape.width, request.seed, **self.model_dump())


class EchoState(OneLayer):
    spectral_radius: float = Field(1.0, gt=0)
    input_scaling: float = Field(0.1, gt=0)
    bias_scaling: float = Field(0.3, ge=0)
    leak_rate: float = Field(1.0, gt=0, le=1)

    label = "echo state network"
    search: ClassVar[dict[str, Range | Choice]] = {
        "spectral_radius": Range(low=0.7, high=1.3),
        "input_scaling": Range(low=0.01, high=1, log=True),
        "bias_scaling": Range(low=0.1, high=1, log=True),
        "leak_rate": Range(low=0.6, high=1),
    }

    def build(self, request: Request) -> Any:
        from qreferee.models.random_layers import RowEchoState

        return RowEchoState(request.shape.width, request.seed, **self.model_dump())

    def multiply_adds(self, shape: Shape) -> float:
        return shape.inputs * shape.width * (shape.width + 3)

    def seconds(self, shape: Shape) -> float:
        return shape.rows * shape.inputs * shape.width * (shape.width / 2e10 + 3e-9)
