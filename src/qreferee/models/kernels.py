"""Classical kernels: the matched rivals of a quantum kernel."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import Field

from qreferee.models.contract import Choice, Kernel, Range, Request, Shape

GAMMA = Range(low=0.01, high=30, log=True)


class Classical(Kernel):
    """A kernel of rows that are centred and divided by their spread in training."""

    gamma: float = Field(1.0, gt=0, description="Inverse bandwidth, relative to the rows' spread.")
    aligned: bool = Field(False, description="Train a scale for each column, by alignment.")

    search: ClassVar[dict[str, Range | Choice]] = {"gamma": GAMMA}

    @abstractmethod
    def unscaled(self) -> Any:
        """The kernel in which all columns count alike."""

    def build(self, request: Request) -> Any:
        if not self.aligned:
            return self.unscaled()
        from qreferee.models.alignment import Aligned

        return Aligned(self.unscaled(), request.task == "classification")

    def multiply_adds(self, shape: Shape) -> float:
        return shape.rows * (shape.inputs + 1)

    def seconds(self, shape: Shape) -> float:
        return shape.rows**2 * (shape.inputs * 5e-10 + 1e-8) + self.aligned * 0.005 * shape.inputs


class RbfKernel(Classical):
    label = "RBF kernel"

    def unscaled(self) -> Any:
        from qreferee.models.gram import Gaussian

        return Gaussian(self.gamma)


class LaplacianKernel(Classical):
    label = "Laplacian kernel"

    def unscaled(self) -> Any:
        from qreferee.models.gram import Laplacian

        return Laplacian(self.gamma)


class PolynomialKernel(Classical):
    degree: int = Field(3, ge=1, le=20)

    label = "polynomial kernel"
    search: ClassVar[dict[str, Range | Choice]] = {
        "gamma": GAMMA,
        "degree": Range(low=1, high=6, integer=True),
    }

    def unscaled(self) -> Any:
        from qreferee.models.gram import Polynomial

        return Polynomial(self.gamma, self.degree)
