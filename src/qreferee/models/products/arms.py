"""Sparse products as a matched rival in each family."""

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from qreferee.models.contract import Choice, FeatureMap, Kernel, Model, Range, Request, Shape
from qreferee.models.products.formulas import parsed
from qreferee.models.training.schedule import Schedule

if TYPE_CHECKING:
    from qreferee.models.products.maps import ProductMap

_KERNEL_TERMS = 48
_USUAL_DEGREE = 3
_SEARCH: dict[str, Range | Choice] = {
    "factors": Choice(choices=["encoded", "inputs", "unit_length"]),
    "row_scale": Range(low=0.05, high=4, log=True),
    "strictness": Range(low=0.1, high=1.2),
}


def _is_formula(text: str) -> str:
    parsed(text)
    return text


Formula = Annotated[str, AfterValidator(_is_formula)]
Candidate = Annotated[str, Field(pattern=r"^[cs]\d+( [cs]\d+)*$")]


class SparseProducts(Model):
    """A few products of simple functions of a row, chosen on the training rows.

    The keys from `angles` on describe a circuit's encoding: see `structure_of`. Without them, the
    encoded factors are the sines and cosines of the inputs.
    """

    factors: Literal["encoded", "waves", "inputs", "unit_length"] = Field(
        "encoded",
        description="What is multiplied: the circuit's encoding functions, the inputs' sines and "
        "cosines, the inputs, or the row at unit length.",
    )
    row_scale: float = Field(1.0, gt=0, description="Multiplies a row, as it does for a circuit.")
    strictness: float = Field(
        0.6, ge=0, description="At 1, a product is kept only if it explains more than luck would."
    )
    angles: list[Formula] = Field([], description="The circuit's angles, in x0, x1, ...")
    subformulas: list[Formula] = Field([], description="What s0, s1, ... stand for in `angles`.")
    candidates: list[Candidate] = Field(
        [], description="Products to try first. 'c0 s2' is cos(angle 0) · sin(angle 2)."
    )
    amplitudes: bool = Field(False, description="The circuit encodes the row as amplitudes.")
    padding: float = Field(0.0, ge=0, description="The length of its constant amplitudes.")

    search: ClassVar[dict[str, Range | Choice]] = _SEARCH

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        if not any(fixed.get(key) for key in ("angles", "candidates", "amplitudes")):
            return cls.search
        choices = Choice(choices=["encoded", "waves", "inputs", "unit_length"])
        return cls.search | {"factors": choices}

    def chooser(self, request: Request, terms: int) -> "ProductMap":
        from qreferee.models.products.factors import Factors, product_of
        from qreferee.models.products.maps import ProductMap

        encoded = self.factors == "encoded"
        has_angles = bool(self.angles) or not self.amplitudes
        factors = Factors(
            self.row_scale,
            waves=self.factors == "waves" or (encoded and has_angles),
            angles=self.angles if encoded else (),
            subformulas=self.subformulas,
            inputs=self.factors == "inputs",
            unit_length=self.factors == "unit_length" or (encoded and self.amplitudes),
            padding=self.padding if encoded else 0,
        )
        candidates = [product_of(spelling) for spelling in self.candidates if encoded]
        classifies = request.task == "classification"
        return ProductMap(factors, terms, classifies, self.strictness, candidates)

    def multiply_adds(self, shape: Shape) -> float:
        return 2 * max(shape.inputs, len(self.angles)) + _USUAL_DEGREE * shape.width

    def seconds(self, shape: Shape) -> float:
        return 0.002 + shape.rows * (shape.inputs + shape.width) * 2e-7


class Products(FeatureMap, SparseProducts):
    label = "sparse products"

    def build(self, request: Request) -> Any:
        return self.chooser(request, request.shape.width)


class ProductKernel(Kernel, SparseProducts):
    label = "kernel of sparse products"

    def build(self, request: Request) -> Any:
        from qreferee.models.products.maps import ChosenProducts, SquaredCosine

        if self.factors == "encoded" and self.amplitudes and not self.angles:
            return SquaredCosine(self.row_scale, self.padding)
        return ChosenProducts(self.chooser(request, _KERNEL_TERMS))

    def multiply_adds(self, shape: Shape) -> float:
        return shape.rows * _KERNEL_TERMS

    def seconds(self, shape: Shape) -> float:
        return 0.005 + shape.rows**2 * 1e-8


class TrainedProducts(Schedule, SparseProducts):
    label = "trained sparse products"
    search: ClassVar[dict[str, Range | Choice]] = Schedule.search | _SEARCH

    def build(self, request: Request) -> Any:
        from qreferee.models.products.trained import ProductLearner

        return ProductLearner(self.chooser(request, request.shape.width), self, request)

    def multiply_adds(self, shape: Shape) -> float:
        return shape.width

    def seconds(self, shape: Shape) -> float:
        return 0.01 + self.steps_for(shape.rows) * (7e-5 + self.batch_size * shape.width * 2e-8)
