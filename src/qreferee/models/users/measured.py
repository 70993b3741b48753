"""What a device gave for a circuit, as the model under test beside that circuit's twins."""

from dataclasses import replace

from qreferee.errors import ModelError
from qreferee.models.contract import Comparison
from qreferee.models.subject import Subject
from qreferee.models.users.examination import Examination
from qreferee.models.users.external import MeasuredValues
from qreferee.models.users.survey import examine_circuit
from qreferee.simulators.backend import TooLarge
from qreferee.spelling import setting


def examine_measured(examination: Examination, table: dict[str, str]) -> Subject:
    """`table` holds the `file` of the measured values, and its `id` column."""
    for key in examination.keys.keys() & {"shots", "noise_strength", "noise_model", "bond"}:
        name = setting("noise" if key.startswith("noise") else key)
        raise ModelError(
            f"{name} simulates a device, so it does not go with {setting('measured')}."
        )
    is_kernel = examination.kind == "kernel" or "kernel" in examination.keys
    if examination.kind == "trained" or examination.keys.get("kernel") == "fidelity":
        raise ModelError("measured values serve as features, or under the projected kernel.")
    if is_kernel:
        examination = replace(examination, keys=examination.keys | {"kernel": "projected"})
    try:
        simulated = examine_circuit(examination)
        exact = [Comparison("exact", "approximation", simulated.entry | {"exact": True})]
        note = "The circuit's exact values are scored beside the measured ones."
    except TooLarge:
        simulated, exact = examine_circuit(examination, only_twins=True), []
        note = "The circuit is too large to simulate, so only its twins are."
    keys = {**table, "declared_trials": 1}
    columns = MeasuredValues.model_validate(keys).values(examination.request).shape[1]
    if simulated.width not in (None, columns):
        raise ModelError(
            f"it returns {simulated.width} values, but {columns} were measured for each row. Give "
            "it the observables that were measured."
        )
    return replace(
        simulated,
        entry={"model": "external_kernel" if is_kernel else "external", **keys},
        comparisons=[*simulated.comparisons, *exact],
        noun="the device",
        notes=[*simulated.notes, note],
    )
