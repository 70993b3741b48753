"""One fold's prepared rows, as models and readouts see them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from qreferee.evaluation.balance import balanced_choice
from qreferee.models.contract import Scaling
from qreferee.store.digests import digest_bytes

Index = np.ndarray | slice


@dataclass(frozen=True)
class Rows:
    """The rows of one fold, each with its use in `part`: train, validation or test.

    While tuning there is no test row. `z` holds the inputs under `scaling`, and `given` holds them
    in their own units. A class is its index, as a float, and `balanced` says that the metric weighs
    all classes alike. `places` are the test rows' positions among all that the seed scores.
    Where `z` holds principal components, `informative` gives as many of the table's own columns.

    A series also has rows that only drive the model, whose target is NaN, and `present`, its first
    input in its own units.
    """

    z: np.ndarray
    target: np.ndarray
    row_ids: np.ndarray
    part: np.ndarray
    classifies: bool
    present: np.ndarray | None = None
    balanced: bool = False
    given: np.ndarray | None = None
    places: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    scaling: Scaling = "standard"
    informative: Callable[[], "Rows"] | None = None

    def where(self, *parts: str) -> Index:
        """An index for those parts: a slice where possible, since that copies nothing."""
        index = np.flatnonzero(np.isin(self.part, parts))
        unbroken = len(index) and index[-1] - index[0] + 1 == len(index)
        return slice(index[0], index[-1] + 1) if unbroken else index

    @cached_property
    def train(self) -> Index:
        return self.where("train")

    @cached_property
    def validation(self) -> Index:
        return self.where("validation")

    @cached_property
    def test(self) -> Index:
        return self.where("test")

    @cached_property
    def y(self) -> np.ndarray:
        """The target as scikit-learn expects it."""
        return self.target.astype(int) if self.classifies else self.target

    @cached_property
    def targets(self) -> np.ndarray:
        """What the readout fits: one column, or one per class seen outside the test rows."""
        if not self.classifies:
            return self.target[:, None]
        classes = self.y[self.where("train", "validation")].max() + 1
        return (self.y[:, None] == np.arange(classes)).astype(float)

    def decide(self, scores: np.ndarray, fitted: Index | None = None) -> np.ndarray:
        """Predictions from the scores of a model of the `fitted` rows, by default those that train.

        The last axis of `scores` matches `targets`.
        """
        if not self.classifies:
            return scores[..., 0]
        if self.balanced:
            counts = self.targets[self.train if fitted is None else fitted].sum(axis=0)
            return balanced_choice(scores, counts).astype(float)
        return scores.argmax(axis=-1).astype(float)

    def at_unit_variance(self) -> "Rows":
        """The inputs over the one divisor that brings their mean variance to 1."""
        return replace(self, z=self.z / (np.sqrt(self.z[self.train].var(axis=0).mean()) or 1.0))

    def with_columns(self, choice: str | None) -> "Rows":
        """These rows, or for "columns" their most informative columns in place of components."""
        if choice != "columns" or self.informative is None:
            return self
        picked = self.informative()
        return replace(self, z=picked.z, given=picked.given, informative=None)

    def scaled(self, scaling: Scaling) -> "Rows":
        """These standardised rows with their inputs as given, or brought into [0, 1]."""
        if scaling == self.scaling:
            return self
        z = self.z if self.given is None else self.given
        if scaling == "unit":
            low, spread = z[self.train].min(axis=0), np.ptp(z[self.train], axis=0)
            # A circuit may be undefined outside the range that the training rows span.
            z = np.clip((z - low) / np.where(spread > 0, spread, 1), 0, 1)
        return replace(self, z=z, scaling=scaling)

    @cached_property
    def rows_digest(self) -> str:
        """Tells the audit whether two arms were handed the same rows for the same uses."""
        names = "\n".join(map(str, self.row_ids)).encode()
        return digest_bytes(names + self.target.tobytes() + self.part.tobytes())[:16]

    @cached_property
    def inputs_digest(self) -> str:
        """Tells the audit whether two arms were handed the same columns."""
        return digest_bytes(self.z.tobytes())[:16]
