"""A quantum part of a Torch module, and the autograd function that runs it on a `Circuit`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError

# Libraries that work in single precision agree with the simulator to about 1e-5.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Part:
    """A circuit that a module calls. `dtype` is that of the outputs that its library returns.

    `ideal` is the same circuit without its device's noise, if that has any.
    `under` reads it again, under a library's noise model.
    """

    name: str
    circuit: Circuit
    dtype: torch.dtype
    ideal: Circuit | None = None
    under: Callable[[Any], Circuit] | None = None

    def with_noise(self, noise_model: Any) -> Circuit:
        if self.under is None:
            raise ModelError(f"{self.name} takes no noise model but its own.")
        return self.under(noise_model)

    def twin(self, name: str) -> Circuit:
        """A part of the other kind, qubits or photons, becomes a twin of its own kind."""
        circuit = self.ideal or self.circuit
        return circuit.twin(name if name in circuit.twins else next(iter(circuit.twins), name))


# Gives a part's outputs, (rows, outputs), from the pieces of its rows, each (rows, some inputs),
# and from its weights, which may have any shapes.
Runner = Callable[[Part, Sequence[Tensor], Sequence[Tensor]], Tensor]


def simulate(
    circuit: Circuit,
    rows: Sequence[Tensor],
    weights: Sequence[Tensor],
    dtype: torch.dtype,
    options: dict[str, Any] | None = None,
) -> Tensor:
    """The circuit's outputs. `options`, such as shots, change them but not their gradient."""
    outputs: Tensor = _Simulation.apply((circuit, len(rows), dtype, options), *rows, *weights)
    return outputs


def flat_arrays(rows: Sequence[Tensor], weights: Sequence[Tensor]) -> tuple[np.ndarray, np.ndarray]:
    """Copies in double precision, as `Circuit` takes them. No pieces make one empty row."""
    pieces = [piece.numpy(force=True) for piece in rows] or [np.empty((1, 0))]
    flat = [piece.numpy(force=True).ravel() for piece in weights] or [np.empty(0)]
    return np.concatenate(pieces, axis=1, dtype=float), np.concatenate(flat, dtype=float)


def check_agreement(
    circuit: Circuit, rows: Sequence[Tensor], weights: Sequence[Tensor], expected: np.ndarray
) -> None:
    """Refuse a circuit that, run on each row alone, differs from its library on the batch."""
    found = circuit.flat_features(*flat_arrays(rows, weights))
    if found.shape != expected.shape or not np.allclose(
        found, expected, rtol=_TOLERANCE, atol=_TOLERANCE, equal_nan=True
    ):
        raise ModelError(
            f"it gives other values in {circuit.library} than it does on each row alone, as when "
            "it mixes the rows of a batch."
        )


class _Simulation(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, settings: tuple[Any, ...], *tensors: Tensor) -> Tensor:
        circuit, count, dtype, options = settings
        x, flat = flat_arrays(tensors[:count], tensors[count:])
        ctx.held = circuit, count, x, flat, [(each.shape, each.device) for each in tensors]
        values = circuit.features(x, flat, **options) if options else circuit.flat_features(x, flat)
        return torch.from_numpy(values).to(tensors[0].device if tensors else "cpu", dtype)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise ModelError(
                "The simulator gives only first derivatives, so it takes no `create_graph=True`."
            )
        circuit, count, x, flat, forms = ctx.held
        wanted = ctx.needs_input_grad[1:]
        cotangent = np.ascontiguousarray(cotangents[0].numpy(force=True), float)
        of_weights, of_rows = circuit.flat_gradient(x, cotangent, flat, any(wanted[:count]))
        gradients: list[Tensor | None] = [None]
        column = place = 0
        for index, (shape, device) in enumerate(forms):
            if index < count:
                first, column = column, column + shape[1]
                piece = of_rows[:, first:column] if wanted[index] else None
            else:
                first, place = place, place + shape.numel()
                piece = of_weights[first:place].reshape(shape) if wanted[index] else None
            # Torch itself casts each gradient to its tensor's type.
            gradients.append(None if piece is None else torch.from_numpy(piece).to(device))
        return tuple(gradients)
