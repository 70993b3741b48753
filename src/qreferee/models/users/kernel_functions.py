"""A kernel that is the user's own function."""

from functools import partial
from inspect import signature
from typing import Any, ClassVar

from pydantic import Field

from qreferee.errors import ModelError
from qreferee.models.contract import Choice, Kernel, Range, Request, Shape
from qreferee.models.users.circuits import UsersCircuit
from qreferee.models.users.code import Code


class KernelFunction(Kernel, Code):
    """A function of two rows or two matrices, an object whose `evaluate` is one, or their maker."""

    row_scale: float = Field(1.0, gt=0, description="Multiplies a row before the kernel gets it.")

    label = "the kernel function"
    has_fixed_inputs = True
    search: ClassVar[dict[str, Range | Choice]] = UsersCircuit.search

    def offered(self, request: Request) -> dict[str, Any]:
        """A kernel has no count of features, so a `width` of the function's is its own."""
        return {key: value for key, value in super().offered(request).items() if key != "width"}

    def make(self, request: Request) -> Any:
        from qreferee.models.users.pairs import FunctionKernel

        found = self.named(request)
        if not isinstance(found, type):
            found = getattr(found, "evaluate", found)
        if not callable(found):
            raise ModelError(f"it must be a function of two rows, not {type(found).__name__}.")
        given = self.arguments(found, request)
        try:
            signature(found).bind(**given)
        except TypeError:
            return FunctionKernel(partial(found, **given), self.row_scale)
        made = found(**given)
        return FunctionKernel(getattr(made, "evaluate", made), self.row_scale)

    def seconds(self, shape: Shape) -> float:
        return shape.rows**2 * 1e-6
