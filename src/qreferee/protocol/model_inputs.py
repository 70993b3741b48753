"""What a user's model is given: the table's own columns if they fit it, or else components."""

import numpy as np
import pandas as pd

from qreferee.datasets.source import INPUT_PREFIX, Inspection
from qreferee.evaluation.preprocessing import encoded, is_truth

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


def inputs_note(found: Inspection, inputs: int | None) -> str:
    if rank := components_for(found, inputs):
        return (
            f"It gets the table's first {rank} principal components, as do its matched rivals. To "
            "give it columns of your choice, ignore the others."
        )
    names = [name.removeprefix(INPUT_PREFIX) for name in _open_columns(found)]
    shown = ", ".join(map(repr, names[:12])) + f" and {len(names) - 12} more" * (len(names) > 12)
    return f"It gets the table's columns, in this order but with any text last: {shown}."
