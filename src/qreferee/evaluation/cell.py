"""A cell: one variant on one seed's rows. Tuning, scoring and probes all fit models through it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.evaluation.balance import balanced_predictions
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.parity import width_fault
from qreferee.evaluation.policies import SELECTORS, Pool, Selection
from qreferee.evaluation.ridge import RidgePath
from qreferee.evaluation.rows import Rows
from qreferee.evaluation.variant import Variant, cell_name, spell
from qreferee.models.contract import Request

Setting = dict[str, Any]


@dataclass(frozen=True)
class Validation:
    """A setting's best result on validation rows. `loss`, the squared error, breaks ties."""

    score: float
    loss: float
    penalty: float | None = None
    width: int | None = None
    constant_features: int = 0


@dataclass(frozen=True)
class Cell:
    """`rows` are already cut to the variant's rank. `model_seed` is the same for every arm."""

    dataset: str
    seed: int
    variant: Variant
    rows: Rows
    model_seed: int
    metric: Metric
    penalties: list[float]
    refit: bool
    user_folder: Path
    project: Path = Path()

    @property
    def name(self) -> str:
        return cell_name(self.dataset, self.seed, self.variant.name)

    @property
    def fitted_rows(self) -> np.ndarray | slice:
        """The rows on which the final readout is fitted."""
        return self.rows.where("train", "validation") if self.refit else self.rows.train

    @contextmanager
    def blamed(self, occasion: str, setting: Setting) -> Iterator[None]:
        """Report any failure in the block as one of this arm's model."""
        try:
            with warnings.catch_warnings():
                # A fixed number of updates is the budget, so stopping there is not news.
                warnings.filterwarnings("ignore", message=".*Maximum iterations.*")
                yield
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
            at = f" ({spell(setting)})" if setting else ""
            raise ModelError(
                f"Arm '{self.variant.arm}' failed in {occasion}{at}, on {self.dataset} with seed "
                f"{self.seed}: {cause}"
            ) from error

    def request(self, setting: Setting, rows: int | None = None) -> Request:
        rows = rows or len(self.rows.target[self.rows.train])
        shape = self.variant.shape(setting, rows, self.rows.z.shape[1])
        return Request(shape, self.model_seed, self.metric.task, self.user_folder)

    def inputs(self, setting: Setting) -> np.ndarray:
        """What the model reads, for every row."""
        by_name = self.variant.declaration.reads == "row_ids"
        # A copy, since a model that works in place would change what the next arm is given.
        return (self.rows.row_ids if by_name else self.rows.z).copy()

    def transformer(self, setting: Setting) -> Any:
        """The feature map, fitted on training rows."""
        transformer = self.variant.configured(setting).build(self.request(setting))
        transformer.fit(self.inputs(setting)[self.rows.train], self.rows.y[self.rows.train].copy())
        return transformer

    def extended(self, mapped: np.ndarray, setting: Setting) -> np.ndarray:
        """The map's features, with any columns that all arms are given beside their own."""
        return mapped

    def candidates(self, setting: Setting) -> np.ndarray:
        """The model's features for every row, before any policy chooses among them."""
        mapped = self.transformer(setting).transform(self.inputs(setting))
        features = self.extended(checked(mapped, len(self.rows.z)), setting)
        if fault := width_fault(self.variant, features.shape[1]):
            raise ModelError(f"it returned {features.shape[1]} columns, but {fault}")
        model = self.variant.typical_model
        if model.files() and model.reads == "inputs" and "test" in self.rows.part:
            self._check_blind_to_later_rows(setting)
        return features

    def _check_blind_to_later_rows(self, setting: Setting) -> None:
        """Refuse a user's transformer that learns from the test rows as it maps them."""
        cut = len(self.rows.z) - len(self.rows.z[self.rows.test]) // 2

        def earlier(shift: float) -> np.ndarray:
            inputs = self.inputs(setting)
            inputs[cut:] += shift
            return checked(self.transformer(setting).transform(inputs), len(inputs))[:cut]

        first = earlier(0)
        # A model that does not repeat itself cannot be judged this way.
        if not np.allclose(first, earlier(1)) and np.allclose(first, earlier(0)):
            raise ModelError(
                "its features change when later rows do. `transform` may use only the row itself "
                "and, on a series, those before it; learn any scaling in `fit`."
            )

    def selection(self, candidates: np.ndarray) -> Selection | None:
        """The policy's choice among the candidates, made on training rows."""
        if self.variant.policy == "fixed":
            return None
        train, variant = self.rows.train, self.variant
        pool = Pool(
            candidates[train],
            self.rows.targets[train],
            variant.width,
            self.model_seed,
            variant.operator,
        )
        return SELECTORS[self.variant.policy](pool)

    def features(self, setting: Setting) -> np.ndarray:
        """The columns that reach the readout, for every row."""
        candidates = self.candidates(setting)
        selection = self.selection(candidates)
        return selection.apply(candidates) if selection else candidates

    def readout(self, features: np.ndarray, penalty: float) -> RidgePath:
        """The final readout, from every row's features."""
        fitted = self.fitted_rows
        return RidgePath(
            features[fitted], self.rows.targets[fitted], [penalty], self.variant.standardised
        )

    def test_scores(self, features: np.ndarray, penalty: float) -> np.ndarray:
        """The final readout's (test rows, outputs) scores."""
        return self.readout(features, penalty).predict(features[self.rows.test])[:, 0]

    def test_outcomes(self, features: np.ndarray, penalty: float) -> np.ndarray:
        """The final readout's hit or squared error on each test row."""
        predictions = self.rows.decide(self.test_scores(features, penalty))
        return self.metric.outcomes(predictions, self.rows.target[self.rows.test])

    def _at_most(self, limit: int | None) -> slice:
        return slice(limit)

    def own_predictions(
        self, setting: Setting, fitted: np.ndarray | slice, asked: np.ndarray | slice
    ) -> np.ndarray:
        """Predictions of a model that has its own readout."""
        model = self.variant.configured(setting)
        inputs, kept = self.inputs(setting), self._at_most(getattr(model, "max_rows", None))
        z, y = inputs[fitted][kept].copy(), self.rows.y[fitted][kept].copy()
        estimator = model.build(self.request(setting, len(z)))
        if self.rows.balanced:
            returned = balanced_predictions(estimator, z, y, inputs[asked])
        else:
            estimator.fit(z, y)
            returned = estimator.predict(inputs[asked])
        predictions = checked(np.squeeze(returned), len(inputs[asked]), 1, "predictions")
        if self.rows.classifies and len(strays := np.setdiff1d(predictions, self.rows.y[fitted])):
            raise ModelError(f"it predicted {strays[0]:g}, which is none of the classes in `y`")
        return predictions

    def validate(self, setting: Setting) -> Validation:
        rows, metric = self.rows, self.metric
        target = rows.target[rows.validation]
        if not self.variant.has_shared_readout:
            predictions = self.own_predictions(setting, rows.train, rows.validation)
            return Validation(
                float(metric.score(metric.outcomes(predictions, target), target)), 0.0
            )
        return self.validate_features(self.features(setting))

    def validate_features(self, features: np.ndarray) -> Validation:
        """The readout's best penalty for these features, and its result."""
        rows, metric = self.rows, self.metric
        target = rows.target[rows.validation]
        path = RidgePath(
            features[rows.train],
            rows.targets[rows.train],
            self.penalties,
            self.variant.standardised,
        )
        scores = path.predict(features[rows.validation])
        results = metric.score(metric.outcomes(rows.decide(scores).T, target), target)
        scores -= rows.targets[rows.validation][:, None]
        losses = np.einsum("ipk,ipk->p", scores, scores) / len(scores)
        best = np.lexsort((losses, -metric.sign * results))[0]
        return Validation(
            score=float(results[best]),
            loss=float(losses[best]),
            penalty=self.penalties[best],
            width=features.shape[1],
            constant_features=int(path.constant.sum()),
        )


def checked(returned: Any, rows: int, dimensions: int = 2, what: str = "features") -> np.ndarray:
    """What a model returned, as finite real numbers with one entry per row."""
    array = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
    if np.iscomplexobj(array):
        raise ModelError(f"it returned complex {what}; return real numbers")
    array = array.astype(float, copy=False)
    if array.ndim != dimensions or len(array) != rows or array.size == 0:
        raise ModelError(f"it returned {what} of shape {array.shape} for {rows} rows")
    if not np.isfinite(array).all():
        raise ModelError(f"it returned NaN or infinite {what}")
    return array
