"""A user's module as an estimator: drawn afresh, with its quantum parts swapped, and trained."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.hybrids.parts import Part, Runner, simulate
from qreferee.hybrids.swap import Swap
from qreferee.models.contract import Request
from qreferee.models.users.given_angles import as_drawn
from qreferee.models.users.networks.anatomy import Recorder
from qreferee.models.users.networks.diagnostics import diagnosed, never_trained
from qreferee.models.users.networks.earlier_training import doubts, knows_the_labels
from qreferee.models.users.networks.fronts import set_training
from qreferee.models.users.networks.heads import Head
from qreferee.models.users.networks.settings import ModuleSettings
from qreferee.models.users.networks.shell import Shell, Snapshot
from qreferee.models.users.networks.stand_ins import StandIns
from qreferee.models.users.networks.survey import Survey, survey
from qreferee.models.users.networks.training import Adam, Optimiser, UsersOptimiser, train
from qreferee.models.users.networks.weights import redraw_angles, redraw_classical

_ROWS_AT_ONCE = 256
_ROWS_FOR_DIAGNOSTICS = 32
# Rows that tuning never trained on join the training this far along its schedule.
_REJOINING = 0.5
RATE_NAMES = ("lr", "learning_rate")


@dataclass
class _Kept:
    """What all arms of one module share within a process."""

    shell: Shell
    found: Survey | None = None
    # By part, twin and noise model.
    circuits: dict[tuple[Part, str | None, str | None], Circuit] = field(default_factory=dict)


def estimator_for(model: ModuleSettings, request: Request) -> "Network":
    named, kept = model.named(request), model.origin(request).kept
    # A class or a function makes another module for each seed, and a file is run again for each.
    making = None if isinstance(named, nn.Module) else (request.seed, repr(model.model_extra))
    key = id(named), making, request.shape.inputs, request.row_shape, model.feeding, model.row_type
    if kept.get("module", (None,))[0] != key:
        with torch.random.fork_rng(devices=[]):
            module = model.made(request)
        if not isinstance(module, nn.Module):
            raise ModelError(f"it must be a torch.nn.Module, not {type(module).__name__}.")
        shell = Shell(module, request.row_shape, model.feeding, model.row_type)
        kept["module"] = key, named, _Kept(shell)
    own = {name: getattr(model, name) for name in ("optimiser", "loss", "training")}
    given = {name: model.beside(request, variable) for name, variable in own.items() if variable}
    kind = Classifier if request.task == "classification" else Network
    return kind(model, request, kept["module"][2], given)


class Network:
    """`given` holds the user's optimiser, loss or training function."""

    def __init__(
        self, model: ModuleSettings, request: Request, kept: _Kept, given: dict[str, Any]
    ) -> None:
        self._model, self._request, self._kept, self._given = model, request, kept, given
        self._shell = kept.shell

    def fit(self, z: np.ndarray, y: np.ndarray) -> Self:
        model, request, shell = self._model, self._request, self._shell
        x, classifies = shell.rows(z), request.task == "classification"
        found = self._found = self._kept.found = self._kept.found or survey(shell, x, classifies)
        # The rows on which tuning chose this setting are trained on first, just as they were then.
        # Training anew on all rows could end in a worse optimum than the one that was chosen.
        tuned = len(z) if self._given or model.epochs else min(request.tuned_rows or len(z), len(z))
        returns, loss = model.returns or found.returns, self._given.get("loss")
        self._head = Head(returns, y, classifies, tuned, loss, "training" in self._given)
        with shell.borrowed():
            self._trainable = trainable = self._find_trainable()
            shell.root.eval()
            for loop in found.loops:
                loop.install()
            self._was_trained = knows_the_labels(shell, found, x[:tuned], y[:tuned], classifies)
            self._run = self._drawn(x[:tuned], y[:tuned])
            with torch.no_grad():
                first = shell.outputs(x[:2].clone(), self._run)
            targets, self._losses = self._head.targets(first), list[float]()
            if "training" in self._given:
                self._train_by_user(x, targets)
            else:
                self._train(x, targets, tuned)
            self._state = Snapshot(shell.root)
        if self._head.needs_link(first[0].numel()):
            self._head.fit_link(self._outputs(z))
        unused = set(found.anatomy.angles) if model.stand_in == "bypass" else set()
        self.n_parameters_ = sum(each.numel() for each in trainable if each not in unused)
        return self

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self._head.values(self._outputs(z))

    def diagnostics(self, z: np.ndarray) -> dict[str, Any]:
        x = self._shell.rows(z[:: -(-len(z) // _ROWS_FOR_DIAGNOSTICS)])
        with self._shell.borrowed(self._state), torch.no_grad():
            self._shell.root.eval()
            self._shell.outputs(x, recorder := Recorder(self._run))
        frozen = [each for each in self._shell.root.parameters() if each not in self._trainable]
        anatomy = self._found.anatomy
        found = diagnosed(self._model, anatomy, recorder, self._circuit, frozen, self._losses)
        if not self._model.is_derived:
            found["departures"] += never_trained(self._shell.module, anatomy)
            kept = sum(each.numel() for each in anatomy.kept)
            found["departures"] += doubts(kept, self._was_trained, self._model.weights_from)
        return found

    def _find_trainable(self) -> set[Tensor]:
        trainable = self._found.anatomy.trainable
        if isinstance(optimiser := self._given.get("optimiser"), torch.optim.Optimizer):
            trainable = trainable & {p for group in optimiser.param_groups for p in group["params"]}
            if not trainable:
                raise ModelError("its `optimiser` holds the parameters of another module.")
        return trainable

    def _drawn(self, x: Tensor, y: np.ndarray) -> Runner:
        """Draw the borrowed module's weights, and make what runs in place of its quantum parts."""
        model, request, anatomy = self._model, self._request, self._found.anatomy
        # Each trial has a start of its own, since circuits have many poor optima. At one setting,
        # all arms have the same classical weights.
        trial = f"{model.start} {model.rate_factor} {model.weight_decay}".encode()
        torch.manual_seed(_seed_of(request.seed, request.draw, *trial))
        if not model.weights_from or self._was_trained:
            redraw_classical(self._shell.root, self._trainable, set(anatomy.angles))
        if model.stand_in:
            stand_ins = StandIns(anatomy, self._found.confined)
            stand_ins.fit(model, self._shell, x, y, request.task == "classification")
            return stand_ins
        redraw_angles([each for each in anatomy.angles if each in self._trainable], model.start)
        if request.draw:
            torch.manual_seed(_seed_of(request.seed, request.draw))
            redraw_angles([each for each in anatomy.angles if each not in self._trainable], "own")
        return self._on_circuit

    def _circuit(self, part: Part) -> Circuit:
        twin, noise, known = self._model.twin, self._model.noise_model, self._kept.circuits
        if (key := (part, twin, noise)) not in known:
            if twin:
                known[key] = part.twin(twin)
            elif noise:
                known[key] = part.with_noise(self._model.beside(self._request, noise))
        return as_drawn(known.get(key, part.circuit), self._request.seed, self._request.draw)

    def _on_circuit(self, part: Part, rows: Sequence[Tensor], weights: Sequence[Tensor]) -> Tensor:
        model, options = self._model, {}
        if shots := model.shots_for(part.circuit.shots):
            options = {"shots": shots, "seed": self._request.seed}
        if model.noise_strength:
            options |= {"channel": model.noise_channel, "noise": model.noise_strength}  # type: ignore[dict-item]
        return simulate(self._circuit(part), rows, weights, part.dtype, options)

    def _front_of(self, x: Tensor) -> list[Tensor] | None:
        model, request = self._model, self._request
        arm = model.twin, model.shots, model.exact, model.noise_channel, model.noise_strength
        # A stand-in is fitted to the rows of one fit, so no other fit may use its outputs.
        key = self._run if model.stand_in else (*arm, model.noise_model, request.seed, request.draw)
        return self._found.front.tables(x, self._run, key)

    def _train(self, x: Tensor, targets: Tensor, tuned: int) -> None:
        model, shell, front, tables = self._model, self._shell, self._found.front, self._front_of(x)
        angles = set(self._found.anatomy.angles)
        parameters = [each for each in shell.root.parameters() if each in self._trainable]
        if model.stand_in == "bypass":
            parameters = [each for each in parameters if each not in angles]

        def loss_of(rows: Tensor) -> Tensor:
            with front.giving(tables, rows):
                return self._head.loss(shell.outputs(x[rows], self._run), targets[rows])

        given = self._given.get("optimiser")
        self.training_ = (
            f"{self._head.described()}, and {model.steps_for(tuned):,} steps of "
            f"{'its own optimiser' if given else 'Adam'} on batches of {model.batch_size} rows"
        )
        if not parameters:
            return
        optimiser: Optimiser = (
            UsersOptimiser(given, parameters, model.rate_factor)
            if given
            else Adam(parameters, model, angles, self._found.anatomy.head)
        )
        set_training(shell.root, self._trainable)
        descend = partial(train, loss_of, optimiser, model, seed=self._request.seed)
        self._losses = descend(rows=tuned)
        if tuned < len(x):
            descend(rows=len(x), first_progress=_REJOINING)

    def _train_by_user(self, x: Tensor, targets: Tensor) -> None:
        model, function, module = self._model, self._given["training"], self._shell.module
        asked = inspect.signature(function).parameters
        offered = {"seed": self._request.seed, "epochs": model.epochs}
        if model.batch_size != type(model).model_fields["batch_size"].default:
            offered["batch_size"] = model.batch_size
        keywords: dict[str, Any] = {
            k: v for k, v in offered.items() if k in asked and v is not None
        }
        keywords |= {name: model.rate_factor * asked[name].default for name in rate_names(function)}
        # The function may unfreeze what is frozen, and the user's own values must stay as they are.
        for parameter in (each for each in module.parameters() if not each.requires_grad):
            parameter.data = parameter.data.clone()
        set_training(self._shell.root, self._trainable)
        run = self._run
        if model.stand_in == "bypass":
            run = _keeping_the_graph(run)
        Swap(self._shell.readings, run).call(function, module, x.clone(), targets, **keywords)
        self.training_ = "its own training function"

    def _outputs(self, z: np.ndarray) -> Tensor:
        """(rows, columns). The rows are shuffled, in case the module mixes those of a batch."""
        x, shell, front = self._shell.rows(z), self._shell, self._found.front
        order = torch.from_numpy(np.random.default_rng(0).permutation(max(len(x), 2)) % len(x))
        found = []
        with shell.borrowed(self._state), torch.no_grad():
            shell.root.eval()
            tables = None if "training" in self._given else self._front_of(x)
            for rows in order.tensor_split(-(-len(order) // _ROWS_AT_ONCE)):
                with front.giving(tables, rows):
                    found.append(shell.outputs(x[rows], self._run).reshape(len(rows), -1))
        return torch.cat(found)[order.argsort()[: len(x)]]


class Classifier(Network):
    def predict_proba(self, z: np.ndarray) -> np.ndarray:
        return self._head.probabilities(self._outputs(z))

    def predict(self, z: np.ndarray) -> np.ndarray:
        return self._head.labels(self._outputs(z))


def rate_names(function: Any) -> list[str]:
    """The parameters by which a training function lets its learning rate be tuned."""
    asked = inspect.signature(function).parameters
    return [name for name in RATE_NAMES if name in asked and isinstance(asked[name].default, float)]


def _keeping_the_graph(run: Runner) -> Runner:
    """`backward` fails if a loss depends on no parameter, as when only the circuit had any."""
    return lambda part, rows, weights: run(part, rows, weights) + sum(0 * w.sum() for w in weights)


def _seed_of(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])
