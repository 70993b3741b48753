"""The arm that is a model of Qiskit Machine Learning, or that model with other parts."""

from typing import Any

from qreferee.models.contract import Choice, Range, Request, Shape
from qreferee.models.kernels import GAMMA
from qreferee.models.users.qiskit_models.keys import QiskitKeys
from qreferee.models.users.seeding import Streams

KERNEL_STAND_INS = {
    "bypass": "a linear kernel",
    "rbf": "an RBF kernel",
    "laplacian": "a Laplacian kernel",
    "polynomial": "a polynomial kernel",
    "products": "a kernel of sparse products",
}
NETWORK_STAND_INS = {
    "bypass": "a linear map",
    "network": "a small neural network",
    "fourier": "trainable Fourier features",
    "products": "sparse products",
}
_ROW_SCALE = Range(low=0.05, high=4, log=True)
_MOST_KEPT = 64


class QiskitModel(QiskitKeys):
    label = "the Qiskit model"
    libraries = ("Qiskit Machine Learning",)
    has_random_weights = True

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        """Every arm tunes a bandwidth, and C or the starting point, as far as it has them."""
        parts = fixed.get("parts", cls.model_fields["parts"].default)
        stand_in, has_kernel = fixed.get("stand_in"), bool({*parts} - {"network"})
        space: dict[str, Range | Choice] = {}
        if stand_in in (None, "products") or "network" in parts:
            space["row_scale"] = _ROW_SCALE
        if "network" in parts or ("trainable_kernel" in parts and not stand_in):
            space["initial_scale"] = Range(low=0.1, high=6, log=True)
        if has_kernel:
            space["c_shift"] = Range(low=-1, high=1)
        if has_kernel and stand_in not in (None, "products", "bypass"):
            space["gamma"] = GAMMA
        if stand_in == "polynomial":
            space["degree"] = Range(low=1, high=6, integer=True)
        if stand_in == "products":
            space["factors"] = Choice(choices=["encoded", "waves", "inputs", "unit_length"])
            space["strictness"] = Range(low=0.1, high=1.2)
        return space

    def described(self) -> str:
        if self.twin == "mean_field":
            return "the mean-field model"
        if self.twin:
            return "the model without entangling gates"
        if not self.stand_in:
            return self.label
        if self.stand_in == "bypass":
            return "the model without its circuit"
        is_kernel = self.stand_in not in NETWORK_STAND_INS or "network" not in self.parts
        names = NETWORK_STAND_INS | KERNEL_STAND_INS if is_kernel else NETWORK_STAND_INS
        return f"the model with {names[self.stand_in]}"

    def seconds(self, shape: Shape) -> float:
        run = 0 if self.stand_in else shape.rows * self.row_cost / 4e9
        total = 0.003 + self.passes * (1.5e-3 + run)
        if {*self.parts} - {"network"}:
            total += shape.rows**2 * 8e-8 + 4 * run
        return total + 0.05 * ("trainable_kernel" in self.parts)

    def make(self, request: Request) -> Any:
        from qreferee.models.users.qiskit_models.parts import Parts
        from qreferee.models.users.qiskit_models.shell import SwappedModel
        from qreferee.models.users.qiskit_models.swap import Swap

        kept = self.origin(request).kept.setdefault("Qiskit models", {})
        key = self.code, repr([self.model_extra, self.offered(request)])
        if key not in kept:
            if len(kept) == _MOST_KEPT:
                del kept[next(iter(kept))]
            # What a function draws as it makes the model must not change the first fit alone.
            with Streams(request.seed).active():
                kept[key] = self.made(request), Parts(ideal=False), Parts(ideal=True)
        given, noisy, ideal = kept[key]
        parts = ideal if self.is_derived or self.exact else noisy
        return SwappedModel(given, Swap(self, request, parts))
