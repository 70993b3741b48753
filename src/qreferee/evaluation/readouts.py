"""What matched arms share after their model: a readout for features, or a solver for kernels.

Each is fitted for a whole grid of penalties, and predicts scores of shape (rows, penalties,
outputs). The ridge readout has a module of its own.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from qreferee.evaluation.ridge import RidgePath, solve_shifted

# Below this share of its diagonal, what centring leaves of a kernel is rounding error.
_CONSTANT_KERNEL = 1e-12
_MOST_NEWTON_WEIGHTS = 300


class LogisticPath:
    """Logistic regression on standardised features, which minimises mean log loss + λ‖w‖² / 2.

    `targets` is one-hot, and the scores are probabilities.
    """

    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        penalties: Sequence[float],
        standardise: bool = True,
    ) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        self._mean, spread = features.mean(axis=0), features.std(axis=0)
        self.constant = spread <= 1e-12 * np.maximum(np.abs(self._mean), 1)
        self._scale = 1 / np.where(self.constant, np.inf, spread if standardise else 1)
        self._seen = np.asarray(targets.any(axis=0))
        self._weights = np.zeros((len(penalties), features.shape[1] + 1, self._seen.sum()))
        few = self._weights[0].size <= _MOST_NEWTON_WEIGHTS
        model = LogisticRegression(solver="newton-cholesky" if few else "lbfgs", warm_start=True)
        standard, y = (features - self._mean) * self._scale, targets.argmax(axis=1)
        # Each fit starts from the one before, whose penalty was larger.
        for index in np.argsort(penalties)[::-1]:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model.set_params(C=1 / (len(y) * penalties[index])).fit(standard, y)
            found = np.vstack([model.coef_.T, model.intercept_])
            # Of two classes, scikit-learn gives weights to the second alone.
            self._weights[index, :, -found.shape[1] :] = found

    def predict(self, features: np.ndarray) -> np.ndarray:
        from scipy.special import softmax

        standard = np.column_stack([(features - self._mean) * self._scale, np.ones(len(features))])
        scores = np.zeros((len(features), len(self._weights), len(self._seen)))
        scores[..., self._seen] = softmax(standard @ self._weights, axis=2).transpose(1, 0, 2)
        return scores


READOUTS: dict[str, type[RidgePath] | type[LogisticPath]] = {
    "ridge": RidgePath,
    "logistic": LogisticPath,
}


class KernelPath:
    """Kernel ridge with a free intercept, from the Gram matrix of the rows to be fitted.

    The kernel is centred and scaled to a mean diagonal of 1. So a penalty means the same for every
    kernel, however large its values or however closely they concentrate.
    """

    def __init__(self, gram: np.ndarray, targets: np.ndarray, penalties: Sequence[float]) -> None:
        self._means, self._intercept = gram.mean(axis=0), targets.mean(axis=0)
        centred = self._centred(gram)
        unit = centred.diagonal().mean()
        self.is_constant = not unit > _CONSTANT_KERNEL * np.abs(gram.diagonal()).mean()
        scale = 0 if self.is_constant else 1 / unit
        centred *= scale
        shifts = len(gram) * np.asarray(penalties, float)
        self._dual = scale * solve_shifted(centred, targets - self._intercept, shifts)

    def _centred(self, gram: np.ndarray) -> np.ndarray:
        centred = gram - self._means
        centred -= centred.mean(axis=1, keepdims=True)
        return centred

    def predict(self, gram: np.ndarray) -> np.ndarray:
        """`gram` is the kernel between the rows asked about and the rows fitted."""
        scores = self._centred(gram) @ self._dual
        return scores.reshape(len(gram), -1, len(self._intercept)) + self._intercept
