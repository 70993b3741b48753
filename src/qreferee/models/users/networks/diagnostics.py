"""What the report says of a trained module: its circuits, its training and its departures."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from qreferee.circuits.circuit import Circuit
from qreferee.hybrids.parts import Part, flat_arrays
from qreferee.models.users.circuit_runs import circuit_facts
from qreferee.models.users.given_angles import digest_of_given
from qreferee.models.users.networks.anatomy import Anatomy, Recorder
from qreferee.models.users.networks.settings import ModuleSettings

_POINTS_ON_A_CURVE = 20
_MOST_ROWS = 64
# Lowering a high rate can by itself bring the loss down by nearly this much.
_STILL_FALLING = 0.2


def diagnosed(
    model: ModuleSettings,
    anatomy: Anatomy,
    recorder: Recorder,
    circuit_of: Callable[[Part], Circuit],
    frozen: Sequence[Tensor],
    losses: Sequence[float],
) -> dict[str, Any]:
    """`recorder` holds a pass of the trained module, and `frozen` what that kept as given."""
    found: dict[str, Any] = {}
    if losses:
        stretches = np.array_split(losses, min(_POINTS_ON_A_CURVE, len(losses)))
        found["learning_curve"] = [float(stretch.mean()) for stretch in stretches]
    if model.stand_in:
        return found
    reaching = {part: _reaching(recorder, part) for part in recorder.calls}
    used = (circuit_of(part).inputs_used(x, weights=w) for part, (x, w) in reaching.items())
    found["inputs_read"] = int(sum(each.sum() for each in used))
    if model.twin:
        return found

    facts = {p: circuit_facts(circuit_of(p), x, "outputs", w) for p, (x, w) in reaching.items()}
    largest = max(facts, key=lambda part: facts[part]["multiply_adds"] or np.inf)
    found |= facts[largest]
    if measured := [each["entanglement"] for each in facts.values() if "entanglement" in each]:
        found["entanglement"] = max(measured)
    if len(facts) > 1:
        found["drawing"] = "\n\n".join(f"{p.name}:\n{each['drawing']}" for p, each in facts.items())
    shots = model.shots_for(largest.circuit.shots)
    found |= {"shots": shots, "inputs": largest.circuit.n_inputs}
    found["departures"] = [each for of_part in facts.values() for each in of_part["departures"]]
    if shots or model.adds_noise:
        sentence = "Its circuits gave values as a device would, but their gradients were exact."
        found["departures"].append({"sentence": sentence})
    if losses and not model.epochs and _late_fall(losses) > _STILL_FALLING:
        sentence = (
            "Its loss was still falling fast when the default training ended, so it may be better "
            "than it scored. Give it more `epochs`."
        )
        found["departures"].append({"sentence": sentence, "can_hurt": True})
    angles = set(anatomy.angles)
    fixed = [flat_arrays([], [each])[1] for each in frozen if each in angles]
    return found | digest_of_given(map(circuit_of, facts), *fixed)


def never_trained(module: nn.Module, anatomy: Anatomy) -> Iterator[dict[str, Any]]:
    """A departure for the weights that ask for a gradient but get none, which is often a slip."""
    used = (*anatomy.angles, *anatomy.kept)
    if idle := {each for each in used if each.requires_grad} - anatomy.trainable:
        names = (f", such as `{name}`" for name, each in module.named_parameters() if each in idle)
        yield {
            "sentence": f"Its training never reached {sum(map(Tensor.numel, idle)):,} weights that "
            f"require a gradient{next(names, '')}. Unless that is meant, look for a copy by "
            "`torch.tensor`, a TorchConnector without `input_gradients`, or a plain list of layers."
        }


def _late_fall(losses: Sequence[float]) -> float:
    """How far the loss fell in the second half of training, as a share of the first loss."""
    tenths = [stretch.mean() for stretch in np.array_split(losses, 10)]
    return float((np.mean(tenths[4:6]) - np.mean(tenths[8:])) / (abs(np.mean(losses[:3])) or 1))


def _reaching(recorder: Recorder, part: Part) -> tuple[np.ndarray, np.ndarray]:
    """Some of the rows that reached a part, and the weights of its first call."""
    calls = [flat_arrays(rows, weights) for rows, weights, _ in recorder.calls[part]]
    x = np.vstack([rows for rows, _ in calls])
    return x[np.random.default_rng(0).permutation(len(x))[:_MOST_ROWS]], calls[0][1]
