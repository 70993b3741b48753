"""What a user's model is given: the table's own columns if they fit it, or else fewer values."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qreferee.datasets.source import INPUT_PREFIX, Inspection
from qreferee.errors import ModelError
from qreferee.evaluation.preprocessing import encoded, is_truth
from qreferee.models.contract import Family
from qreferee.models.subject import Subject
from qreferee.models.users.origins import HANDED_OVER

# A rarer category may be missing from a fold's training rows, which would change the columns.
_LEAST_CATEGORY_ROWS = 8


def _open_columns(found: Inspection) -> pd.DataFrame:
    return found.frame.loc[~found.frame["held_back"]].filter(regex=f"^{INPUT_PREFIX}")


def _unstable(columns: pd.DataFrame) -> list[str]:
    text = columns.select_dtypes(exclude=["number", "bool"])
    rarest = {str(name): column.value_counts(dropna=False) for name, column in text.items()}
    return [
        name
        for name, counts in rarest.items()
        if counts.min() < _LEAST_CATEGORY_ROWS and not is_truth(counts.index.dropna())
    ]


def open_inputs(found: Inspection) -> pd.DataFrame:
    """The open rows as the numbers that a model would get, in their own units.

    A column with a rare category counts as one number, since not every fold has that category.
    """
    columns = _open_columns(found)
    columns = columns.assign(**{n: pd.factorize(columns[n])[0] for n in _unstable(columns)})
    return pd.DataFrame(encoded(columns, np.arange(len(columns)), "each", flag_gaps=False)[0])


def components_for(found: Inspection, inputs: int | None) -> int | None:
    """How many components a model of `inputs` values, or of any number, gets. None for columns."""
    count = open_inputs(found).shape[1]
    fits = inputs in (None, count) and not _unstable(_open_columns(found))
    return None if fits else inputs or count


def _inputs_note(found: Inspection, inputs: int | None) -> str:
    if rank := components_for(found, inputs):
        return (
            f"Its rows are cut down to a length of {rank}: principal components or the most "
            "informative columns, as tuning prefers. So are its matched rivals'. To choose its "
            "columns, ignore the others."
        )
    if found.profile.row_shape:
        return f"It gets each row whole, in the shape {tuple(found.profile.row_shape)}."
    names = [name.removeprefix(INPUT_PREFIX) for name in _open_columns(found)]
    shown = ", ".join(map(repr, names[:12])) + f" and {len(names) - 12} more" * (len(names) > 12)
    return f"It gets the table's columns, in this order but with any text last: {shown}."


def examined(
    keys: dict[str, Any], tables: Iterable[Inspection], kind: Family | None, **origin: Any
) -> Subject:
    """The user's model, tried on the open rows of each table. See `subject_of` for the rest."""
    from qreferee.models.users.kinds import subject_of

    subjects = []
    for found in tables:
        rows, series = open_inputs(found), "replicate" in found.frame
        try:
            subject = subject_of(keys, rows, found.profile, kind, series=series, **origin)
        except ModelError as error:
            raise ModelError(
                f"{_called(keys['code'])} is refused: {error}{found.left_out}"
            ) from error
        told = [_inputs_note(found, subject.inputs)] if subject.family and not series else []
        subjects.append(replace(subject, notes=subject.notes + told))
    first, *others = subjects
    if any((other.entry, other.width) != (first.entry, first.width) for other in others):
        raise ModelError(
            f"{_called(keys['code'])} is another model on each table, as its size follows their "
            "columns or classes. Make a study for each."
        )
    # One that accepts each table's whole row has no count of inputs of its own.
    return first if all(o.inputs == first.inputs for o in others) else replace(first, inputs=None)


def _called(code: str) -> str:
    name = code.removeprefix(HANDED_OVER)
    return "The model" if name == "model" else f"The model {name}"


def name_for(subject: Subject) -> str:
    """The arm's name for a model that came without one."""
    return {"the circuit": "circuit", "the device": "device"}.get(subject.noun, "model")
