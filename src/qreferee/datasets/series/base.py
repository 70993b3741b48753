"""What every series shares: row t pairs the inputs at t with a target, and the end is held back."""

import hashlib
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from qreferee.datasets.source import INPUT_PREFIX, Profile, Source

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Horizon = Annotated[int, Field(ge=1, le=10_000, description="How many steps ahead to forecast.")]
# Part of every identity: raise it when the same settings come to yield other rows.
_LAYOUT_VERSION = 1


class Series(Source):
    """A source whose rows are steps in time."""

    is_series = True

    @property
    def steps_ahead(self) -> int:
        """The horizon h of a forecast, whose target is the first input h rows later; else 0.

        When row t is forecast, the targets of the h − 1 rows before it are still in the future.
        """
        return getattr(self, "horizon", 0)


class BuiltInSeries(Series):
    """A series with one input, whose settings alone decide its rows."""

    @abstractmethod
    def steps(self) -> int:
        """The rows of one replicate."""

    def profile(self, project: Path) -> Profile:
        settings = self.model_dump(exclude={"train", "validation", "test"})
        recipe = repr((_LAYOUT_VERSION, sorted(settings.items())))
        return Profile(
            identity=hashlib.sha256(recipe.encode()).hexdigest(),
            task="regression",
            rows=self.steps(),
            held_back=held_back_rows(self.steps()),
            inputs=1,
        )


def held_back_rows(rows: int) -> int:
    return rows - round(0.8 * rows)


def series_frame(
    row_id: Sequence[str],
    fingerprint: "np.ndarray",
    inputs: Mapping[str, "np.ndarray"],
    target: "np.ndarray",
    replicate: int,
) -> "pd.DataFrame":
    """Lay out one replicate as `Source.load` returns it."""
    import numpy as np
    import pandas as pd

    rows = len(target)
    return pd.DataFrame(
        {
            "row_id": row_id,
            "fingerprint": fingerprint,
            "unit": fingerprint,
            "held_back": np.arange(rows) >= rows - held_back_rows(rows),
            "target": target,
            "replicate": np.full(rows, replicate, np.int64),
            **{INPUT_PREFIX + name: values for name, values in inputs.items()},
        }
    )


def numbered_frame(
    name: str, inputs: "np.ndarray", target: "np.ndarray", replicate: int
) -> "pd.DataFrame":
    """Rows called "<name>/<position>". Values repeat in a series, so the name is what is hashed."""
    import numpy as np

    from qreferee.datasets.holdback import fingerprints

    row_id = [f"{name}/{position}" for position in range(len(target))]
    fingerprint = fingerprints([np.array(row_id, dtype=object)])
    return series_frame(row_id, fingerprint, {"u": inputs}, target, replicate)
