"""What a circuit does on real rows, and what to tell its author about it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.models.abilities import Emulator
from qreferee.models.contract import Family, Scaling
from qreferee.models.own.circuits import TWINS
from qreferee.models.own.sources import Reading
from qreferee.models.series_maps import windows
from qreferee.models.training.layers import Body, Dense
from qreferee.models.training.schedule import head_outputs
from qreferee.simulators.gates.program import Amplitudes, Flip, State

_ROWS_TRIED = 32
_LONGEST_WINDOW = 32
_NO_ENTANGLEMENT = 1e-9
_MODELS = {"features": "circuit", "kernel": "circuit_kernel", "trained": "trained_circuit"}


@dataclass(frozen=True)
class Examination:
    """What a user's model is, and the arm for it: `entry` holds the arm's keys but for its role.

    `inputs` is None if it takes whatever it is given. `width` is what matched rivals must have:
    as many features, or as many parameters. `entangles` is None if its circuit cannot be seen.
    """

    family: Family | None
    entry: dict[str, Any]
    inputs: int | None = None
    outputs: int | None = None
    weights: int | None = None
    width: int | None = None
    entangles: bool | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Sample:
    """Open rows as numbers, or a series' windows. `classes` is 0 if the target is a number."""

    values: np.ndarray
    classes: int
    series: bool

    @classmethod
    def of(cls, rows: pd.DataFrame, classes: int, series: bool) -> Self:
        text = rows.select_dtypes(exclude=["number", "bool"]).columns
        numbers = rows.astype(dict.fromkeys(text, "category"))
        for name in text:
            numbers[name] = numbers[name].cat.codes
        numbers = numbers.astype(float)
        values = numbers.fillna(numbers.median()).fillna(0).to_numpy()
        values = windows(values[-1000:], _LONGEST_WINDOW) if series else values
        return cls(values[:: max(1, len(values) // 1000)], classes, series)

    @property
    def most_inputs(self) -> int:
        return self.values.shape[1]

    def scaled(self, inputs: int) -> dict[Scaling, np.ndarray]:
        """Rows of that length, much as the study will give them under each scaling."""
        given = self.values
        if self.series:
            given = given[:, -inputs:]
        elif inputs < self.most_inputs:
            standard = _standardised(given)
            given = (
                standard @ np.linalg.eigh(standard.T @ standard).eigenvectors[:, ::-1][:, :inputs]
            )
        unit = (given - given.min(axis=0)) / np.where(spans := np.ptp(given, axis=0), spans, 1)
        kept = slice(None, None, max(1, len(given) // _ROWS_TRIED))
        return {"given": given[kept], "standard": _standardised(given)[kept], "unit": unit[kept]}


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / np.where(spread := values.std(axis=0), spread, 1)


@dataclass(frozen=True)
class _Trial:
    """How a circuit is tried: as which family, and at which weights if not its own."""

    family: Family
    weights: np.ndarray | None

    def values(self, circuit: Circuit, rows: np.ndarray) -> np.ndarray:
        if self.family == "kernel":
            return circuit.kernel(rows, rows[:4])
        return circuit.features(rows, weights=self.weights)

    def is_finite(self, circuit: Circuit, rows: np.ndarray) -> bool:
        return bool(np.isfinite(self.values(circuit, rows)).all())

    def inputs_read(self, circuit: Circuit, rows: np.ndarray) -> int:
        if self.family == "kernel":
            return int(circuit.inputs_used(rows, of="state").sum())
        return int(circuit.inputs_used(rows, weights=self.weights).sum())


def survey(reading: Reading, sample: Sample, kind: Family | None) -> Examination:
    """Run a circuit on the sample. Refuse it if no study of it could mean anything."""
    circuit, family, inputs = reading.circuit, _family(reading, kind), reading.inputs
    if inputs > sample.most_inputs:
        raise ModelError(f"it takes {inputs} values, but a row has only {sample.most_inputs}.")
    scaled = sample.scaled(inputs)
    if reading.before:
        front = Body(reading.before)
        scaled = {name: front.forward(z, front.initial)[-1] for name, z in scaled.items()}
    # A circuit that is to be trained may start from weights at which it does nothing.
    drawn = np.random.default_rng(0).uniform(0, 2 * np.pi, circuit.n_weights)
    trial = _Trial(family, drawn if family == "trained" and len(drawn) else None)
    usable = {name: z for name, z in scaled.items() if trial.is_finite(circuit, z)}
    if not usable:
        raise ModelError(_why_not_finite(circuit, scaled["given"]))
    rows = np.vstack(list(usable.values()))
    if not (read := trial.inputs_read(circuit, rows)):
        raise ModelError(_why_constant(circuit, rows, family))
    entanglement = circuit.entanglement(next(iter(usable.values())), trial.weights).mean()
    entangles = bool(entanglement > _NO_ENTANGLEMENT)
    width = _width(reading, family, sample.classes)
    twins, about_twins = _twins(reading, trial, rows, read)

    entry: dict[str, Any] = {"model": _MODELS[family]}
    if circuit.shots:
        entry["shots"] = circuit.shots
    if not any(trial.is_finite(circuit, z / 2) for z in usable.values()):
        entry["row_scale"] = 1.0
    if len(twins) < len(TWINS):
        entry["twins"] = twins
    if sample.series:
        entry["n_inputs"] = inputs
        entry |= {"n_outputs": circuit.n_outputs} if family == "features" else {}
        entry["search"] = {"window_values": ["latest", "projection"]}

    notes = [_summary(circuit, family), _use(circuit, family, width, chosen=kind is not None)]
    if reading.is_hybrid:
        notes.append(
            f"Its classical layers take {inputs} inputs and are trained with it. The head takes "
            "the place of a last linear layer."
        )
    notes += _origins(circuit)
    if "given" not in usable:
        notes.append("It gives NaN on these rows as they are, so it will get them rescaled.")
    if read < circuit.n_inputs:
        notes.append(f"What it returns depends on only {read} of its {circuit.n_inputs} inputs.")
    where = "on these rows" + ("" if trial.weights is None else " at random weights")
    notes.append(
        f"Its entanglement {where} is {entanglement:.2g} (Meyer–Wallach, from 0 to 1)."
        if entangles
        else f"Its final state is not entangled {where}."
    )
    sizes = None if sample.series else inputs, circuit.n_outputs, circuit.n_weights, width
    return Examination(family, entry, *sizes, entangles, notes + about_twins)


def _twins(
    reading: Reading, trial: _Trial, rows: np.ndarray, read: int
) -> tuple[list[Emulator], list[str]]:
    """The twins that can be run, and what to say of them. The circuit has `read` inputs in use."""
    twins, notes, own = [], [], trial.values(reading.circuit, rows)
    for twin in TWINS:
        name = twin.replace("_", "-")
        try:
            values = trial.values(reading.twin(twin), rows)
        except ModelError as error:
            notes.append(f"It has no {name} twin. {error}")
            continue
        twins.append(twin)
        if np.allclose(values, own, rtol=0, atol=1e-9):
            notes.append(f"Its {name} twin, a classical model, gives the very same values.")
        elif trial.inputs_read(reading.twin(twin), rows) < read:
            notes.append(f"Its {name} twin depends on fewer inputs, so beating it is no evidence.")
    return twins, notes


def _family(reading: Reading, kind: Family | None) -> Family:
    circuit = reading.circuit
    family = kind or ("kernel" if reading.is_kernel else None)
    family = family or ("trained" if reading.is_hybrid else "features")
    if circuit.takes_two_rows and family != "kernel":
        raise ModelError("it takes two rows, so it is a kernel. Use `--as kernel`.")
    if reading.is_hybrid and family != "trained":
        raise ModelError("it has classical layers, which need training. Use `--as trained`.")
    if family == "trained" and not (circuit.n_weights or reading.is_hybrid):
        raise ModelError(
            "it has no weights to train. Use `--as features`, or make its weights an argument."
        )
    outputs = circuit.program.outputs if circuit.program else ()
    if family != "kernel" and any(isinstance(out, State) for out in outputs):
        raise ModelError(
            "it returns a state's complex amplitudes, which no device can measure. Use "
            "`--as kernel` to compare the states, or return expectations or probabilities."
        )
    return family


def _why_not_finite(circuit: Circuit, rows: np.ndarray) -> str:
    for part in circuit.program.parts if circuit.program else ():
        if isinstance(part, Flip):
            return (
                "its basis encoding takes values of 0 and 1 alone, and these rows hold others. "
                "Give it a table with one such column for each of its inputs."
            )
        if isinstance(part, Amplitudes) and not part.normalise:
            return (
                "its amplitude encoding takes rows whose squares sum to 1, and these do not. "
                "Pass it `normalize=True`."
            )
    return (
        "it gives NaN on these rows, whether as they are, standardised or scaled to [0, 1]: "
        f"{circuit.why_not_finite(rows)}."
    )


def _why_constant(circuit: Circuit, rows: np.ndarray, family: Family) -> str:
    cause = "its output does not depend on the row"
    if family == "kernel" or not circuit.inputs_used(rows, of="state").any():
        return f"{cause}: every row gives the same state."
    return (
        f"{cause}, although its state does: what it measures is blind to the encoding. Measure in "
        "another basis, or use `--as kernel` to compare the states."
    )


def _width(reading: Reading, family: Family, classes: int) -> int | None:
    circuit = reading.circuit
    if family != "trained":
        return circuit.n_outputs if family == "features" else None
    widths = [layer.outputs for layer in reading.after if isinstance(layer, Dense)]
    head = ([circuit.n_outputs, *widths][-1] + 1) * head_outputs(classes)
    classical = sum(len(layer.initial) for layer in (*reading.before, *reading.after))
    return classical + circuit.n_weights + head


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def _summary(circuit: Circuit, family: Family) -> str:
    counts = [_counted(circuit.n_qubits, "qubit"), _counted(circuit.n_inputs, "input")]
    counts += [] if family == "kernel" else [_counted(circuit.n_outputs, "output")]
    weights = _counted(circuit.n_weights, "weight")
    return f"Circuit ({circuit.library}): {', '.join(counts)} and {weights}."


def _use(circuit: Circuit, family: Family, width: int | None, chosen: bool) -> str:
    if family == "kernel":
        what = "what it returns first" if circuit.takes_two_rows else "the overlap of two states"
        return f"It is used as a kernel: {what}. Classical kernels share its solver."
    if family == "trained":
        return f"It is trained with a linear head. Its rivals get as many parameters: {width}."
    use = "Its outputs are used as features, and its matched rivals get as many."
    if circuit.n_outputs < circuit.n_inputs:
        use += " With fewer features than inputs they are weak too, so look to `in_practice`."
    if circuit.n_weights:
        use += " Its weights are not trained" + ("." if chosen else ": `--as trained` trains them.")
    return use


def _origins(circuit: Circuit) -> list[str]:
    """Where its row goes and its weights come from, and how it will be run."""
    notes = []
    if circuit.row_arguments:
        names = list(map(repr, circuit.row_arguments))
        listed = " and ".join(names) if len(names) <= 2 else f"{names[0]} to {names[-1]}"
        notes.append(f"The row goes to {listed}.")
    if circuit.from_variables:
        names = list(map(repr, circuit.from_variables))
        notes.append(f"Taken from your variables of the same names: {', '.join(names)}.")
    if circuit.weights_drawn:
        notes.append("Its weights have no values, so they are drawn for each seed.")
    if not circuit.traced:
        notes.append(f"It runs row by row, which is far slower: {circuit.untraced_reason}.")
    return notes
