"""`qreferee init --circuit`: try the user's circuit, and size a first protocol to it."""

from importlib.util import find_spec
from pathlib import Path

from pydantic import ValidationError

from qreferee.datasets.source import Inspection
from qreferee.errors import ModelError, ProtocolError
from qreferee.evaluation.cell import checked
from qreferee.models.own.circuits import PennyLane
from qreferee.models.own.imports import imported_files
from qreferee.protocol.starter import circuit_protocol, training_rows
from qreferee.strict import explain


def draft_for_circuit(
    name: str, project: Path, table: Inspection, code: str, needs: list[str]
) -> tuple[str, list[str]]:
    """The protocol, and what to tell the user about how the circuit is read."""
    try:
        model = PennyLane(code=code)
    except ValidationError as error:
        raise ProtocolError(f"--circuit{explain(error).removeprefix('code:')}.") from None
    if find_spec("pennylane") is None:
        raise ModelError("--circuit needs PennyLane: pip install pennylane")
    from qreferee.models.own.inspection import inspect_circuit

    needs = sorted({*needs, *imported_files(project, model.files()[0])})
    model = PennyLane(code=code, needs=needs)
    most = min(table.profile.inputs, training_rows(table.profile))
    try:
        circuit = inspect_circuit(model, project, most, table.profile.task)
        width = checked(circuit.features, len(circuit.features)).shape[1]
    except ModelError as error:
        raise ModelError(f"--circuit {code}: {error}") from error

    notes = [
        f"Circuit: '{circuit.row}' takes {circuit.inputs} values, so every arm gets that many "
        f"principal components. It returns {width}, so matched rivals get that many features.",
        "Its weights are not trained: a ridge readout is fitted to what it returns.",
    ]
    if circuit.from_file:
        notes.append(
            f"Taken from the file, which runs for each seed: {_listed(circuit.from_file)}."
        )
    if needs:
        notes.append(f"Kept with it: {_listed(needs)}.")
    if width < circuit.inputs:
        notes.append(
            "With fewer features than inputs, matched rivals are weak too. Return more values, or "
            "rely on the claim in_practice."
        )
    files = model.model_dump(include={"code", "needs"}, exclude_defaults=True)
    protocol = circuit_protocol(
        name, table.entry, table.profile, files, circuit.inputs, width, circuit.entangles
    )
    return protocol, notes


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names))
