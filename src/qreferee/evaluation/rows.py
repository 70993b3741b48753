"""One seed's prepared rows, as models and readouts see them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qreferee.evaluation.balance import likeliest_for_share
from qreferee.store.digests import digest_bytes


@dataclass(frozen=True)
class Rows:
    """`part` names each row's use: train, validation or test. While tuning there is no test row.

    A class is its index, as a float. A series also has rows that only drive the model, whose
    target is NaN, and `present`, its first input in its own units. `balanced` says that the
    metric weighs all classes alike.
    """

    z: np.ndarray
    target: np.ndarray
    row_ids: np.ndarray
    part: np.ndarray
    classifies: bool
    present: np.ndarray | None = None
    balanced: bool = False

    def where(self, *parts: str) -> np.ndarray | slice:
        """An index for those parts: a slice where possible, since that copies nothing."""
        index = np.flatnonzero(np.isin(self.part, parts))
        unbroken = len(index) and index[-1] - index[0] + 1 == len(index)
        return slice(index[0], index[-1] + 1) if unbroken else index

    @cached_property
    def train(self) -> np.ndarray | slice:
        return self.where("train")

    @cached_property
    def validation(self) -> np.ndarray | slice:
        return self.where("validation")

    @cached_property
    def test(self) -> np.ndarray | slice:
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

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Predictions from readout scores, whose last axis matches `targets`."""
        if not self.classifies:
            return scores[..., 0]
        if self.balanced:
            return likeliest_for_share(scores, self.targets[self.train].sum(axis=0)).astype(float)
        return scores.argmax(axis=-1).astype(float)

    def at_rank(self, rank: int | None) -> "Rows":
        """The leading components, over the one divisor that brings their mean variance to 1."""
        z = self.z[:, :rank]
        return replace(self, z=z / (np.sqrt(z[self.train].var(axis=0).mean()) or 1.0))

    @cached_property
    def digest(self) -> str:
        """Tells the parity audit whether two arms were handed the same rows."""
        return digest_bytes(self.z.tobytes() + self.target.tobytes() + self.part.tobytes())[:16]
