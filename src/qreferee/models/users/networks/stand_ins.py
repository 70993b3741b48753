"""Classical parts with a quantum part's inputs and outputs, which train that part's own weights.

So each has exactly the circuit's number of parameters, frozen where the circuit's are, and any
optimiser finds them. If those are too few to give each output a unit, the rest are fixed at random.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from math import ceil, pi, sqrt

import numpy as np
import torch
from torch import Tensor

from qreferee.errors import ModelError
from qreferee.hybrids.parts import Part, flat_arrays
from qreferee.models.products.factors import Factors
from qreferee.models.products.maps import ProductMap
from qreferee.models.users.networks.anatomy import Anatomy, Recorder
from qreferee.models.users.networks.settings import ModuleSettings
from qreferee.models.users.networks.shell import Shell

_SPREADS = {"own": 1.0, "small": 0.4, "wide": 2.5}
# How far the products' frequencies and phases start from those that were chosen.
_JITTER = 0.15
_NEARLY_STRAIGHT = 0.5
_STRICTNESS = 0.6
_MOST_ROWS = 2000
_SQUASHES = {
    "probabilities": lambda values: torch.softmax(2 * values, 1),
    "positive": lambda values: torch.sigmoid(2 * values),
    "signed": torch.tanh,
}


@dataclass(frozen=True)
class _Seen:
    """What reaches a part: its rows `x`, whether they change in training, and how many weights."""

    x: Tensor
    trains: bool
    n_weights: int
    n_outputs: int
    spread: float


class _StandIn(ABC):
    """Units of the standardised inputs, which a fixed matrix mixes down to the part's outputs."""

    def __init__(self, seen: _Seen) -> None:
        spread = seen.x.std(0, correction=0)
        # Inputs that are trained will spread out by themselves.
        least = 1.0 if seen.trains else max(0.2 * float(spread.mean()), 1e-6)
        self._centre, self._scale = seen.x.mean(0), 1 / spread.clamp(min=least)
        self._mix: Tensor | None = None

    def _mix_down(self, units: int, seen: _Seen) -> None:
        if units != seen.n_outputs:
            empty = torch.empty(units, seen.n_outputs)
            self._mix = torch.nn.init.orthogonal_(empty)

    @abstractmethod
    def _units(self, x: Tensor, weights: Tensor) -> Tensor: ...

    def __call__(self, x: Tensor, weights: Tensor) -> Tensor:
        units = self._units(x, weights)
        return units if self._mix is None else units @ self._mix


class _Bypass(_StandIn):
    def __init__(self, seen: _Seen) -> None:
        super().__init__(seen)
        self._mix_down(seen.x.shape[1], seen)

    def _units(self, x: Tensor, weights: Tensor) -> Tensor:
        return x


class _Layer(_StandIn):
    """gain · activation(x W + b). A gain is trained only where units are added together.

    A circuit can mix many inputs with few weights. With `components`, so can this: every unit is
    trained, on as many principal components as the weights allow.
    """

    def __init__(self, seen: _Seen, is_fourier: bool, components: bool) -> None:
        super().__init__(seen)
        directions = torch.diag(self._scale)
        most = max(seen.n_outputs, seen.n_weights // seen.n_outputs - 1)
        if components and not seen.trains and 2 * most < len(directions):
            directions = _principal_directions(seen.x - self._centre, most)
        inputs = directions.shape[1]
        self._has_gains = seen.n_weights > seen.n_outputs * (inputs + 1)
        each = inputs + 1 + self._has_gains
        units = max(ceil(seen.n_weights / each), seen.n_outputs)
        self._rest = seen.spread * torch.randn(units * each - seen.n_weights)
        self._activation, self._shape = torch.sin if is_fourier else torch.tanh, (units, each)
        # One product gives all units: the rows are standardised, and get a column for the bias.
        self._embedding = torch.nn.functional.pad(directions, (0, each - inputs)) / sqrt(inputs)
        self._offset = -self._centre @ self._embedding
        self._offset[inputs] = 1.5 if is_fourier else 0.5
        self._mix_down(units, seen)

    def _units(self, x: Tensor, weights: Tensor) -> Tensor:
        table = (torch.cat([weights, self._rest]) if len(self._rest) else weights).view(self._shape)
        extended = torch.addmm(self._offset, x, self._embedding)
        units = self._activation(torch.nn.functional.linear(extended, table))
        return units * table[:, -1] if self._has_gains else units


def _principal_directions(centred: Tensor, count: int) -> Tensor:
    """(inputs, at most `count`). Along each, the rows have a spread of about 1."""
    some = centred[:: -(-len(centred) // _MOST_ROWS)]
    axes = torch.linalg.svd(some, full_matrices=False).Vh
    spreads = (centred @ axes[:count].T).std(0, correction=0)
    return axes[:count].T / spreads.clamp(min=max(0.2 * float(spreads.mean()), 1e-6))


class _Products(_StandIn):
    """gain · ∏ cos(frequency · x + phase), over the inputs that best explain a target."""

    def __init__(self, seen: _Seen, factors: str, target: np.ndarray, classifies: bool) -> None:
        super().__init__(seen)
        self._factors, inputs = factors, seen.x.shape[1]
        are_waves = factors == "waves"
        most = max(seen.n_outputs, ceil(seen.n_weights / 3))
        values = self._arguments(seen.x).double().numpy()
        chooser = Factors(waves=are_waves, inputs=not are_waves)
        chosen = ProductMap(chooser, most, classifies, _STRICTNESS).pursued(values, target)
        products, used = [], 0
        for product in chain(filter(None, chosen), _plain_products(inputs, are_waves)):
            products.append(product)
            used += 1 + 2 * len(product)
            if used >= seen.n_weights and len(products) >= seen.n_outputs:
                break

        # For each product: its gain, then a frequency and a phase for each factor.
        degree = max(map(len, products))
        table, places = torch.zeros(len(products), 1 + 2 * degree), list[int]()
        self._columns = torch.zeros(len(products), degree, dtype=torch.long)
        table[:, 0] = 1
        for unit, product in enumerate(products):
            places += range(unit * table.shape[1], unit * table.shape[1] + 1 + 2 * len(product))
            for place, factor in enumerate(product):
                column, is_sine = divmod(factor, 2) if are_waves else (factor, 1)
                self._columns[unit, place] = column
                table[unit, 1 + 2 * place] = 1 if are_waves else _NEARLY_STRAIGHT
                table[unit, 2 + 2 * place] = -pi / 2 * is_sine
                table[unit, 0] /= table[unit, 1 + 2 * place]
        self._table, self._places = table, torch.tensor(places[: seen.n_weights], dtype=torch.long)
        self._mix_down(len(products), seen)

    def _arguments(self, x: Tensor) -> Tensor:
        if self._factors == "unit_length":
            return sqrt(x.shape[1]) * torch.nn.functional.normalize(x)
        return x if self._factors == "waves" else (x - self._centre) * self._scale

    def _units(self, x: Tensor, weights: Tensor) -> Tensor:
        table = self._table.put(self._places, weights, accumulate=True)
        picked = self._arguments(x).index_select(1, self._columns.view(-1))
        angles = torch.addcmul(
            table[:, 2::2], picked.view(-1, *self._columns.shape), table[:, 1::2]
        )
        units = table[:, 0]
        for factor in angles.cos().unbind(2):
            units = units * factor
        return units


def _plain_products(inputs: int, are_waves: bool) -> "chain[tuple[int, ...]]":
    """Each input alone, and then random pairs without end."""
    each = 1 + are_waves
    singles = ((each * column + are_waves,) for column in torch.randperm(inputs).tolist())
    return chain(singles, (tuple(torch.randint(each * inputs, (2,)).tolist()) for _ in count()))


class StandIns:
    """A runner with a stand-in for each part. `confined` keeps each within its circuit's range."""

    def __init__(self, anatomy: Anatomy, confined: bool) -> None:
        self._anatomy, self._confined = anatomy, confined
        self._made: dict[Part, _StandIn] = {}

    def __call__(self, part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
        if part not in self._anatomy.roles:
            raise ModelError(f"it calls {part.name} in a way that depends on the rows.")
        x, learned = self._split(part, rows, weights)
        if part not in self._made:
            self._made[part] = _Bypass(_Seen(x.detach(), True, 0, part.circuit.n_outputs, 1))
        outputs = self._made[part](x, learned)
        outputs = _SQUASHES[self._anatomy.ranges[part]](outputs) if self._confined else outputs
        return outputs.to(part.dtype)

    def fit(
        self, model: ModuleSettings, shell: Shell, x: Tensor, y: np.ndarray, classifies: bool
    ) -> None:
        """Draw the weights of a borrowed module, and fit each part in turn to what reaches it."""
        spread = _SPREADS[model.start]
        for parameter in self._anatomy.angles:
            size = spread * (_JITTER if model.stand_in == "products" else 1)
            parameter.data = size * torch.randn_like(parameter)
        x, y = x[:_MOST_ROWS], y[:_MOST_ROWS]
        for part in self._anatomy.parts if model.stand_in != "bypass" else ():
            shell.outputs(x[:2].clone(), graph := Recorder(self))
            with torch.no_grad():
                shell.outputs(x.clone(), recorder := Recorder(self))
            first, learned = self._split(part, *graph.calls[part][0][:2])
            reaching = torch.cat([self._split(part, *call[:2])[0] for call in recorder.calls[part]])
            seen = _Seen(
                reaching, first.requires_grad, len(learned), part.circuit.n_outputs, spread
            )
            if model.stand_in != "products":
                self._made[part] = _Layer(seen, model.stand_in == "fourier", model.components)
            elif len(reaching) == len(y):
                self._made[part] = _Products(seen, model.factors, y, classifies)
            else:
                # Patches and steps have no labels of their own, so the circuit says what matters.
                kept = torch.randperm(len(reaching))[:_MOST_ROWS]
                seen = _Seen(reaching[kept], seen.trains, seen.n_weights, seen.n_outputs, spread)
                target = _own_outputs(part, recorder)[kept]
                self._made[part] = _Products(seen, model.factors, target, False)

    def _split(
        self, part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """The inputs, (rows, inputs), and the flat weights, whichever way the circuit got them."""
        size, inputs, learned = len(rows[0]) if rows else 1, [], []
        for place, role in enumerate(self._anatomy.roles[part]):
            is_row = place < len(rows)
            operand = rows[place] if is_row else weights[place - len(rows)]
            if role == "data":
                inputs.append(operand if is_row else operand.reshape(1, -1).expand(size, -1))
            elif role == "learned":
                learned.append(operand[0] if is_row else operand.reshape(-1))
        return _joined(inputs or [torch.zeros(size, 1)], 1), _joined(learned or [torch.zeros(0)], 0)


def _joined(pieces: list[Tensor], axis: int) -> Tensor:
    return (pieces[0] if len(pieces) == 1 else torch.cat(pieces, axis)).float()


def _own_outputs(part: Part, recorder: Recorder) -> np.ndarray:
    """A random mixture of what the circuit gives at random weights, for each row that it got."""
    rows = np.vstack([flat_arrays(rows, [])[0] for rows, _, _ in recorder.calls[part]])
    angles = 2 * pi * torch.rand(part.circuit.n_weights, dtype=torch.float64).numpy()
    outputs = part.circuit.flat_features(rows, angles)
    return np.nan_to_num(outputs) @ torch.randn(outputs.shape[1]).numpy()
