"""What a circuit does on real rows, and what to tell its author about it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qreferee.circuits.circuit import Asked, Circuit
from qreferee.errors import ModelError
from qreferee.models.contract import MAX_WIDTH, Comparison, Family, Request
from qreferee.models.products.structure import structure_of
from qreferee.models.registry import model_class
from qreferee.models.subject import Subject, matched_rivals
from qreferee.models.training.schedule import head_outputs
from qreferee.models.users.circuit_notes import (
    how_it_is_used,
    on_its_resource,
    why_constant,
    why_not_finite,
)
from qreferee.models.users.circuit_reading import ReadCircuit
from qreferee.models.users.circuits import SHOTS_UNDER_NOISE, CircuitMap
from qreferee.models.users.examination import Examination
from qreferee.simulators.backend import TooLarge
from qreferee.simulators.gates.program import State
from qreferee.spelling import setting

# A function that builds a circuit for any number of inputs is asked for no more than this.
_MOST_OFFERED = 10
_MOST_INPUTS = 1024
# Each arm that has weights tries this many draws of them, so that no lucky draw decides.
_DRAWS = 4
_MODELS = {"features": "circuit", "kernel": "circuit_kernel", "trained": "trained_circuit"}
# The keys that make an arm a device or an approximation. A classical twin needs neither.
_OF_A_DEVICE = ("shots", "noise_channel", "noise_strength", "noise_model", "trains_on_device")
_IMPERFECTIONS = (*_OF_A_DEVICE, "bond")


@dataclass(frozen=True)
class _Probe:
    """How a circuit is tried: for its outputs or for a kernel, and at which weights."""

    of: Asked
    weights: np.ndarray | None

    def values(self, circuit: Circuit, rows: np.ndarray, **noise: Any) -> np.ndarray:
        if self.of == "state":
            return circuit.kernel(rows, rows[:4], **noise)
        run = circuit.bloch_vectors if self.of == "bloch" else circuit.features
        return run(rows, self.weights, **noise)

    def inputs_read(self, circuit: Circuit, rows: np.ndarray) -> int:
        return int(circuit.inputs_used(rows, self.of, self.weights).sum())


def examine_circuit(examination: Examination, only_twins: bool = False) -> Subject:
    """Run a circuit on the sample. Refuse it if no study of it could mean anything.

    Without a `kind`, a circuit of two rows is a kernel, and any other gives features. With
    `only_twins`, a twin is tried in place of a circuit that is too large to run.
    """
    reading, sample = _read(examination), examination.sample
    circuit, family = reading.circuit, _family(reading, examination)
    if circuit.n_inputs > sample.most_inputs:
        raise ModelError(
            f"it takes {circuit.n_inputs} values, but a row has only {sample.most_inputs}."
        )
    width = _width(circuit, family, sample.classes)
    # A circuit that is to be trained may start from weights at which it does nothing.
    drawn = np.random.default_rng(0).uniform(0, 2 * np.pi, circuit.n_weights)
    is_projected = examination.keys.get("kernel") == "projected"
    of: Asked = "bloch" if is_projected else "state" if family == "kernel" else "outputs"
    probe = _Probe(of, drawn if family == "trained" else None)
    tried = reading.twin(next(iter(circuit.twins))) if only_twins else circuit
    scaled = sample.scaled(circuit.n_inputs)
    usable = {name: z for name, z in scaled.items() if _runs(probe, tried, z, name == "given")}
    if not usable:
        raise ModelError(why_not_finite(tried, scaled["given"]))
    rows = np.vstack(list(usable.values()))
    if strength := examination.keys.get("noise_strength"):
        # Noise has limits of its own, which are better met here than in every trial.
        probe.values(tried, rows[:1], channel=examination.keys["noise_channel"], noise=strength)
    if not (read := probe.inputs_read(tried, rows)):
        raise ModelError(why_constant(tried, rows, family))

    entry: dict[str, Any] = {"model": _MODELS[family], **examination.keys}
    is_noisy = circuit.noisy or entry.keys() & {"noise_strength", "noise_model"}
    if shots := circuit.shots or (is_noisy and SHOTS_UNDER_NOISE):
        entry.setdefault("shots", shots)
    if family == "trained" and entry.keys() & _OF_A_DEVICE:
        entry["trains_on_device"] = True
    if not any(_runs(probe, tried, z / 2, False) for z in usable.values()):
        entry["row_scale"] = 1.0
    draws = {"draws": _DRAWS} if circuit.n_weights and family != "trained" else {}
    entry |= draws
    if sample.series:
        entry["n_inputs"] = circuit.n_inputs
        entry |= {"n_outputs": circuit.n_outputs} if family == "features" else {}
        entry["search"] = {"window_values": ["latest", "projection"]}

    notes = how_it_is_used(circuit, family, width, is_projected, chosen=bool(examination.kind))
    if "given" not in usable:
        notes.append("It gives NaN on these rows as they are, so it will get them rescaled.")
    if read < np.count_nonzero(np.ptp(rows, axis=0)):
        notes.append(f"What it returns depends on only {read} of its {circuit.n_inputs} inputs.")
    if only_twins:
        twins, about_twins = list(circuit.twins), list[str]()
    else:
        notes += on_its_resource(circuit, next(iter(usable.values())), probe.weights)
        twins, about_twins = _twins(reading, probe, rows, read)
    # On a series the rivals read a whole window, whose values are not the circuit's inputs.
    structure = {} if sample.series else structure_of(circuit, family)
    rivals = [
        replace(rival, entry=rival.entry | draws)
        for rival in matched_rivals(family, sample.series, structure)
    ]
    if examination.keys.get("kernel") == "aligned":
        if not circuit.n_weights:
            raise ModelError(f"it has no weights for {setting('kernel', 'aligned')} to train.")
        rivals = [_aligned(rival) for rival in rivals]
    return Subject(
        entry,
        [*_derived(entry, twins, circuit, examination.keys), *rivals],
        "the circuit",
        None if sample.series else circuit.n_inputs,
        width,
        notes + about_twins,
    )


def _runs(probe: _Probe, circuit: Circuit, rows: np.ndarray, as_given: bool) -> bool:
    """Whether it gives numbers. A circuit that is too large on the rows as given is refused."""
    try:
        return bool(np.isfinite(probe.values(circuit, rows)).all())
    except TooLarge:
        if as_given:
            raise
        return False


def _aligned(rival: Comparison) -> Comparison:
    """The sparse products stay as they are, since the labels choose them already."""
    can_be = "aligned" in model_class(rival.entry["model"]).model_fields
    return replace(rival, entry=rival.entry | {"aligned": True}) if can_be else rival


def _with_inputs(request: Request, inputs: int) -> Request:
    return replace(request, shape=replace(request.shape, inputs=inputs))


def _read(examination: Examination) -> ReadCircuit:
    """The circuit with as many inputs as it reads, or with the whole row if it accepts that."""
    known = {k: v for k, v in examination.keys.items() if k in CircuitMap.model_fields}
    model, request = CircuitMap(**known), examination.request
    named, whole = model.named(request), request.shape.inputs
    function = getattr(named, "func", named)
    if callable(function) and "n_inputs" in model.arguments(function, request):
        return model.reading(_with_inputs(request, min(whole, _MOST_OFFERED)), sized=False)
    reading = model.reading(_with_inputs(request, min(whole, _MOST_INPUTS)), sized=False)
    is_stated = model.n_inputs or "n_inputs" in model.origin(request).options
    if reading.circuit.n_inputs < whole and not (is_stated or examination.sample.series):
        with suppress(ModelError):
            longer = model.reading(request)
            # One that grows with its row would be another circuit, and perhaps a vast one.
            if longer.circuit.size == reading.circuit.size:
                return longer
    return reading


def _family(reading: ReadCircuit, examination: Examination) -> Family:
    circuit = reading.circuit
    is_kernel = reading.is_kernel or "kernel" in examination.keys
    family = examination.kind or ("kernel" if is_kernel else "features")
    as_kernel = setting("kind", "kernel")
    if circuit.takes_two_rows and family != "kernel":
        raise ModelError(f"it takes two rows, so it is a kernel. Use {as_kernel}.")
    if "noise_strength" in examination.keys and not circuit.n_qubits:
        raise ModelError(f"{setting('noise')} for photons must be a Perceval NoiseModel.")
    if family == "trained" and not circuit.n_weights:
        raise ModelError(
            f"it has no weights to train. Use {setting('kind', 'features')}, or make its weights "
            "an argument."
        )
    outputs = circuit.program.outputs if circuit.program else ()
    if family != "kernel" and any(isinstance(out, State) for out in outputs):
        raise ModelError(
            "it returns a state's complex amplitudes, which no device can measure. Use "
            f"{as_kernel} to compare the states, or return expectations or probabilities."
        )
    return family


def _width(circuit: Circuit, family: Family, classes: int) -> int | None:
    if family == "kernel":
        return None
    head = (circuit.n_outputs + 1) * head_outputs(classes)
    width = circuit.n_outputs if family == "features" else circuit.n_weights + head
    if width > MAX_WIDTH:
        raise ModelError(
            f"it returns {circuit.n_outputs:,} values, and a study is limited to {MAX_WIDTH:,} "
            f"features or parameters. Measure less, or use {setting('kind', 'kernel')}."
        )
    return width


def _twins(
    reading: ReadCircuit, probe: _Probe, rows: np.ndarray, read: int
) -> tuple[list[str], list[str]]:
    """The twins that can be run, and what to say of them. The circuit has `read` inputs in use."""
    twins, notes, own = [], [], probe.values(reading.circuit, rows)
    # The fidelities of a wide circuit may all be near 0 or 1, whatever its gates are.
    is_telling = probe.of != "state" or np.any(np.abs(own - 0.5) < 0.499)
    for twin in reading.circuit.twins:
        name = twin.replace("_", "-")
        try:
            values = probe.values(reading.twin(twin), rows)
        except ModelError as error:
            notes.append(f"It has no {name} twin. {error}")
            continue
        twins.append(twin)
        if is_telling and np.allclose(values, own, rtol=0, atol=1e-9):
            notes.append(f"Its {name} twin, a classical model, gives the very same values.")
        elif probe.inputs_read(reading.twin(twin), rows) < read:
            notes.append(f"Its {name} twin depends on fewer inputs, so beating it is no evidence.")
    return twins, notes


def _derived(
    entry: dict[str, Any], twins: list[str], circuit: Circuit, asked: dict[str, Any]
) -> list[Comparison]:
    """Its twins, and its exact self if the user asked for shots or noise."""
    # Lost photons make further outcomes, which the twins must return too.
    dropped = set(_IMPERFECTIONS) - (set() if circuit.n_qubits else {"noise_model"})
    exact = {key: value for key, value in entry.items() if key not in dropped}
    exact |= {"exact": True} if circuit.shots or circuit.noisy or "noise_model" in exact else {}
    derived = [Comparison(twin, "unentangled", exact | {"twin": twin}) for twin in twins]
    is_given_shots = "shots" in entry and not circuit.shots
    if "bond" not in asked and (is_given_shots or asked.keys() & _IMPERFECTIONS):
        derived.append(Comparison("exact", "approximation", exact | {"exact": True}))
    return derived
