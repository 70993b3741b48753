"""The arm `torch_module`: a user's module as it is, or with each quantum part replaced."""

from typing import Any, ClassVar

from qreferee.findings import Departure
from qreferee.models.contract import Choice, Range, Request, Shape
from qreferee.models.users.networks.settings import ModuleSettings

_VARIANTS = {
    "mean_field": "the mean-field network",
    "gates_removed": "the network without entangling gates",
    "distinguishable": "the network with distinguishable photons",
    "bypass": "the network without its circuit",
    "network": "the network with tanh units",
    "fourier": "the network with Fourier features",
    "products": "the network with products",
}
_ONE_AT_A_TIME = "It cannot be given a batch, so it got its rows one at a time."
_OTHER_FEEDINGS = {
    "layers_by_row": "Its TorchLayers cannot be given a batch, so they got one row at a time.",
    "batch_of_one": _ONE_AT_A_TIME,
    "row": _ONE_AT_A_TIME,
    "predict": "Its `forward` does not run on rows alone, so its `predict` was trained.",
}


class TorchModule(ModuleSettings):
    """A Torch module that holds circuits, or a class or function that makes one."""

    label = "the network"
    has_random_weights = True
    search: ClassVar[dict[str, Range | Choice]] = ModuleSettings.search | {
        "start": Choice(choices=["own", "small", "wide"])
    }

    @classmethod
    def search_space(cls, fixed: dict[str, Any]) -> dict[str, Range | Choice]:
        space = dict(cls.search)
        if fixed.get("optimiser") or fixed.get("training"):
            # Rates that were chosen for long runs, such as Adam's default, are too low more often
            # than too high.
            space = {"rate_factor": Range(low=0.3, high=50, log=True), "start": space["start"]}
        if fixed.get("stand_in") == "products":
            space["factors"] = Choice(choices=["waves", "inputs", "unit_length"])
        if fixed.get("stand_in") in ("network", "fourier"):
            space["components"] = Choice(choices=[False, True])
        return space

    def described(self) -> str:
        own = "the noisy network" if self.adds_noise else self.label
        own += " with exact values" * self.exact
        return _VARIANTS.get(self.twin or self.stand_in or "", own)

    def departures(self) -> list[Departure]:
        drawn = "trainable circuit" if self.weights_from else "trainable"
        sentences = [f"Its {drawn} weights were drawn afresh for each seed."]
        sentences += [_OTHER_FEEDINGS[self.feeding]] if self.feeding != "batch" else []
        return [Departure(sentence=sentence) for sentence in sentences]

    def make(self, request: Request) -> Any:
        from qreferee.models.users.networks.estimator import estimator_for

        return estimator_for(self, request)

    def seconds(self, shape: Shape) -> float:
        return 0.01 + self.step_seconds * self.steps_for(shape.rows)
