"""What to tell an author about how their circuit was read, or why it is refused."""

import numpy as np

from qreferee.circuits.circuit import Circuit
from qreferee.models.contract import Family
from qreferee.simulators.gates.program import Amplitudes, Flip
from qreferee.spelling import setting

_NO_ENTANGLEMENT = 1e-9


def why_not_finite(circuit: Circuit, rows: np.ndarray) -> str:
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


def why_constant(circuit: Circuit, rows: np.ndarray, family: Family) -> str:
    cause = "its output does not depend on the row"
    if family == "kernel" or not circuit.inputs_used(rows, of="state").any():
        return f"{cause}: every row gives the same state."
    return (
        f"{cause}, although its state does: what it measures is blind to the encoding. Measure in "
        f"another basis, or use {setting('kind', 'kernel')} to compare the states."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'' if count == 1 else 's'}"


def how_it_is_used(
    circuit: Circuit, family: Family, width: int | None, is_projected: bool, chosen: bool
) -> list[str]:
    """`chosen` says that the user named the family."""
    counts = [circuit.size, _counted(circuit.n_inputs, "input")]
    counts += [] if family == "kernel" else [_counted(circuit.n_outputs, "output")]
    weights = _counted(circuit.n_weights, "weight")
    if family == "kernel":
        what = "what it returns first" if circuit.takes_two_rows else "the overlap of two states"
        what = "an RBF kernel of each qubit's own state" if is_projected else what
        use = f"It is used as a kernel: {what}. Classical kernels share its solver."
    elif family == "trained":
        use = f"It is trained with a linear head. Its rivals get as many parameters: {width}."
    else:
        use = _as_features(circuit, chosen)
    summary = f"Circuit ({circuit.library}): {', '.join(counts)} and {weights}."
    return [summary, use, *_origins(circuit)]


def _as_features(circuit: Circuit, chosen: bool) -> str:
    use = "Its outputs are used as features, and its matched rivals get as many."
    if circuit.n_outputs < circuit.n_inputs:
        use += " With fewer features than inputs they are weak too, so look to `in_practice`."
    if circuit.n_weights:
        advice = "" if chosen else f": {setting('kind', 'trained')} trains them"
        use += f" Its weights are not trained{advice}."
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


def on_its_resource(circuit: Circuit, rows: np.ndarray, weights: np.ndarray | None) -> list[str]:
    """How much entanglement or interference it has, where that can be measured."""
    found = circuit.diagnostics(rows, weights)
    where = "on these rows" + ("" if weights is None else " at random weights")
    if "interference" in found:
        moved = f"{found['interference']:.2g} (total variation distance, from 0 to 1)"
        return [f"Interference between its photons moves its outcomes {where} by {moved}."]
    if (entanglement := found.get("entanglement")) is None:
        return []
    if entanglement > _NO_ENTANGLEMENT:
        return [f"Its entanglement {where} is {entanglement:.2g} (Meyer–Wallach, from 0 to 1)."]
    return [f"Its final state is not entangled {where}."]
