"""Try a model of Qiskit Machine Learning on real rows, and say what it is to be compared with."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.models.contract import Comparison, FailedTrial
from qreferee.models.subject import Subject
from qreferee.models.users.code import is_from
from qreferee.models.users.examination import Examination
from qreferee.models.users.qiskit_models.arm import KERNEL_STAND_INS, NETWORK_STAND_INS, QiskitModel
from qreferee.spelling import setting

if TYPE_CHECKING:
    from qreferee.models.users.qiskit_models.swap import Use

# A grid search needs several rows of each class in each of its folds.
_ROWS_OF_A_CLASS = 10
# Training may end in a poor minimum, so each arm with a network tries this many starting points.
_DRAWS = 4
# A kernel machine's memory grows as the square of its rows, and its time as the cube.
_MOST_KERNEL_ROWS = 4000


def examine(found: Any, examination: Examination) -> Subject | None:
    """None if its fit uses no kernel or network of Qiskit's, or one that cannot be swapped."""
    if "qiskit_machine_learning" not in sys.modules or not hasattr(found, "fit"):
        return None
    from qreferee.models.users.qiskit_models.parts import Unswappable
    from qreferee.models.users.qiskit_models.shell import refuse_devices

    refuse_devices(found)
    if not hasattr(found, "predict") or examination.kind == "features":
        return None
    try:
        return _subject(examination)
    except Unswappable:
        return None


def _fitted(examination: Examination, inputs: int, **keys: Any) -> Any:
    """The model after a fit to made-up labels, on the first scaling of the rows that suits it."""
    from qreferee.models.users.qiskit_models.parts import Unswappable

    sample, request = examination.sample, examination.request
    known = {k: v for k, v in examination.keys.items() if k in QiskitModel.model_fields}
    arm, failures = QiskitModel(**known, **keys), []
    for rows in sample.scaled(inputs).values():
        z = np.resize(rows, (max(len(rows), _ROWS_OF_A_CLASS * sample.classes), inputs))
        y = np.arange(len(z)) % sample.classes if sample.classes else np.cos(np.arange(len(z)))
        built = arm.build(
            replace(request, shape=replace(request.shape, rows=len(z), inputs=inputs))
        )
        try:
            built.fit(z.copy(), y).predict(z[:2].copy())
            return built.model
        except FailedTrial as failure:
            failures.append(failure)
        except ModelError as error:
            # A model without a quantum part may well need more rows than these.
            if not built.swap.is_quantum:
                raise Unswappable(str(error)) from None
            raise
    raise failures[0]


def _subject(examination: Examination) -> Subject:
    from qreferee.models.users.qiskit_models.parts import Unswappable
    from qreferee.models.users.qiskit_models.swap import WrongWidth

    inputs = whole = examination.request.shape.inputs
    try:
        fitted = _fitted(examination, whole)
    except WrongWidth as error:
        if not error.wanted < error.given == whole:
            raise
        fitted = _fitted(examination, inputs := error.wanted)
    if examination.sample.classes and is_from(fitted.last_step(), "sklearn", "RegressorMixin"):
        raise ModelError(
            "it is a regressor, but the target is a class. If it is meant as a number, use "
            f"{setting('task', 'regression')}."
        )
    uses = list(fitted.swap.uses.values())
    entry = {"model": "qiskit_model", **examination.keys} | _sizes(uses)
    if "network" in entry["parts"] and not _takes_any_size(examination, inputs):
        entry["same_size"] = True
    exact = {key: value for key, value in entry.items() if key != "shots"}
    notes = [note for use in uses for note in _about(use)]

    twins = [twin for twin in uses[0].part.circuit.twins if _has_twin(uses, twin, notes)]
    comparisons = [Comparison(twin, "unentangled", exact | {"twin": twin}) for twin in twins]
    if "shots" in entry or any(use.part.execution.noise is not None for use in uses):
        comparisons.append(Comparison("exact", "approximation", exact | {"exact": True}))
    stand_ins = [KERNEL_STAND_INS if use.part.is_kernel else NETWORK_STAND_INS for use in uses]
    for name in dict.fromkeys(name for names in stand_ins for name in names):
        try:
            # Only the products need the labels of the rows that reach a kernel.
            if name == "products" and any(use.part.is_kernel for use in uses):
                _fitted(examination, inputs, stand_in=name, same_size="same_size" in entry)
            comparisons.append(Comparison(name, "matched", exact | {"stand_in": name}))
        except Unswappable as error:
            notes.append(f"It cannot be tried with sparse products: {error}")
    return Subject(entry, comparisons, inputs=None if inputs == whole else inputs, notes=notes)


def _takes_any_size(examination: Examination, inputs: int) -> bool:
    """An optimiser may have been given bounds for each of the circuit's weights."""
    try:
        for name in ("bypass", "network"):
            _fitted(examination, inputs, stand_in=name)
    except ModelError:
        _fitted(examination, inputs, stand_in="network", same_size=True)
        return False
    return True


def _sizes(uses: "list[Use]") -> dict[str, Any]:
    """The keys that say what is to be tuned, and how long a fit takes."""
    from qreferee.models.users.qiskit_models.shell import wanted_of

    kinds = {
        ("trainable_kernel" if use.n_parameters else "kernel") if use.part.is_kernel else "network"
        for use in uses
    }
    costs = (use.part.circuit.cost(wanted_of(use)).multiply_adds or 10**7 for use in uses)
    sizes: dict[str, Any] = {"parts": sorted(kinds), "row_cost": sum(costs)}
    if passes := sum(use.passes for use in uses):
        sizes |= {"passes": passes, "draws": _DRAWS}
    return sizes | ({"max_rows": _MOST_KERNEL_ROWS} if kinds != {"network"} else {})


def _about(use: "Use") -> list[str]:
    from qreferee.models.users.qiskit_models.shell import inputs_read, lost_classes

    circuit, noun = use.part.circuit, "kernel" if use.part.is_kernel else "network"
    if not (read := inputs_read(use, None)):
        raise ModelError(f"what its {noun} returns does not depend on the row.")
    shots = f", with {circuit.shots:,} shots" if circuit.shots else ""
    shots += " and its backend's noise" * (use.part.execution.noise is not None)
    notes = [f"Model: a Qiskit {noun} on {circuit.size}{shots}, within your own estimator."]
    if read < circuit.n_inputs:
        notes.append(f"Its {noun} depends on only {read} of its {circuit.n_inputs} inputs.")
    return notes + lost_classes(use)


def _has_twin(uses: "list[Use]", twin: str, notes: list[str]) -> bool:
    """Whether this twin can be run. What the user should know of it goes into `notes`."""
    from qreferee.models.users.qiskit_models.shell import inputs_read

    name = twin.replace("_", "-")
    try:
        if any(inputs_read(use, twin) < inputs_read(use, None) for use in uses):
            notes.append(f"Its {name} twin depends on fewer inputs, so beating it is no evidence.")
    except ModelError as error:
        notes.append(f"It has no {name} twin. {error}")
        return False
    return True
