"""A random forest and gradient boosting.

They follow scikit-learn's `RandomForest` and `HistGradientBoosting` estimators, which spend most of
a small fit on overhead. A trial makes hundreds of such fits.
"""

from dataclasses import dataclass

import numpy as np

from qreferee.models.learners.base import Learner, as_outputs, linked
from qreferee.models.learners.growth import Limits, add_predictions, binned, grown

# A forest's leaves are as fine as its bins. Boosting adds many coarse trees, and needs fewer.
_FOREST_BINS, _BOOSTING_BINS = 1024, 255
_BOOSTING_LEAVES = 31
_LEAST_CHANCE = 1e-12


@dataclass
class RandomForest(Learner):
    """Each tree draws at most `tree_rows` rows with replacement, and each split `columns`."""

    trees: int
    columns: int
    leaf_rows: int
    tree_rows: int

    def _learn(self, z: np.ndarray, y: np.ndarray, classes: int) -> None:
        rng, table = np.random.default_rng(self.seed), binned(z, min(len(z), _FOREST_BINS))
        limits = Limits(self.columns, self.leaf_rows, depth=len(z), leaves=0)
        if classes > 2:
            self.outputs_, output, target = classes, y, np.ones(len(z))
        else:
            self.outputs_, output, target = 1, np.zeros(len(z), int), y.astype(float)
        self.trees_ = []
        for seed in rng.integers(2**63, size=self.trees).tolist():
            drawn = rng.integers(len(z), size=min(len(z), self.tree_rows))
            weight = np.bincount(drawn, minlength=len(z)).astype(float)
            rows = weight.nonzero()[0]
            self.trees_.append(
                grown(table, rows, output, target, weight, self.outputs_, limits, seed)
            )

    def _answers(self, z: np.ndarray) -> np.ndarray:
        total = np.zeros((self.outputs_, len(z)))
        for tree in self.trees_:
            add_predictions(z, total, *tree)
        return total.T / self.trees


@dataclass
class GradientBoosting(Learner):
    """Newton steps on the log loss or the squared error, with a tree for each output in a round."""

    rounds: int
    depth: int
    leaf_rows: int
    learning_rate: float

    def _learn(self, z: np.ndarray, y: np.ndarray, classes: int) -> None:
        rng, table = np.random.default_rng(self.seed), binned(z, min(len(z), _BOOSTING_BINS))
        limits = Limits(z.shape[1], self.leaf_rows, self.depth, _BOOSTING_LEAVES)
        wanted = np.ascontiguousarray(as_outputs(y, classes).T)
        self.start_ = means = wanted.mean(axis=1, keepdims=True)
        if classes:
            self.start_ = np.log(np.maximum(means / (1 - means * (classes == 2)), _LEAST_CHANCE))
        raw, curvatures = self.start_.repeat(len(z), axis=1), np.ones_like(wanted)
        rows, output = np.arange(len(z)), np.zeros(len(z), int)
        self.trees_ = []
        for seed in rng.integers(2**63, size=self.rounds).tolist():
            said = linked(raw, self.classifies, axis=0)
            if classes:
                curvatures = np.maximum(said * (1 - said), _LEAST_CHANCE)
            steps = self.learning_rate * (wanted - said) / curvatures
            for k in range(len(raw)):
                tree = grown(table, rows, output, steps[k], curvatures[k], 1, limits, seed)
                add_predictions(z, raw[k : k + 1], *tree)
                self.trees_.append((k, tree))

    def _answers(self, z: np.ndarray) -> np.ndarray:
        raw = self.start_.repeat(len(z), axis=1)
        for k, tree in self.trees_:
            add_predictions(z, raw[k : k + 1], *tree)
        return linked(raw, self.classifies, axis=0).T
