"""A cell: one variant on one fold of one seed's rows. Every model is fitted through one."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from qreferee.errors import ModelError
from qreferee.evaluation.calibration import calibrate, probabilities
from qreferee.evaluation.estimators import classify, regress
from qreferee.evaluation.metrics import Metric
from qreferee.evaluation.parity import width_fault
from qreferee.evaluation.policies import SELECTORS, Pool, Selection
from qreferee.evaluation.readouts import READOUTS, KernelPath
from qreferee.evaluation.returned import as_numbers, checked
from qreferee.evaluation.ridge import RidgePath
from qreferee.evaluation.rows import Index, Rows
from qreferee.evaluation.validation import Fit, Validation, validated
from qreferee.evaluation.variant import COLUMNS, DRAW, Setting, Variant, cell_name, spell
from qreferee.models.contract import FailedTrial, Request

_KERNEL_ROWS_AT_ONCE = 4000


@dataclass(frozen=True)
class Cell:
    """A variant with the rows that it is fitted on, already cut to its rank.

    `model_seed` is the same for every arm. `unanswered` gathers the positions of any test rows for
    which the model gave NaN.
    """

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
    fold: int = 0
    unanswered: set[int] = field(default_factory=set)
    objects: Mapping[str, Any] = field(default_factory=dict)
    row_shape: tuple[int, ...] | None = None

    @property
    def name(self) -> str:
        return cell_name(self.dataset, self.seed, self.variant.name)

    @property
    def fitted_rows(self) -> Index:
        """The rows on which the final model is fitted."""
        return self.rows.where("train", "validation") if self.refit else self.rows.train

    @contextmanager
    def naming_failures(self, occasion: str, setting: Setting) -> Iterator[None]:
        """Report any failure in the block as one of this arm's model."""
        try:
            with warnings.catch_warnings():
                # A fixed number of updates is the budget, so stopping there is not news.
                warnings.filterwarnings("ignore", message=".*(Maximum iterations|to converge).*")
                # NaN is dealt with where it is returned.
                warnings.filterwarnings("ignore", "invalid value|overflow|divide", RuntimeWarning)
                yield
        except MemoryError:
            raise
        except (Exception, SystemExit) as error:
            cause = error if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
            at = f" ({spell(setting)})" if setting else ""
            raise ModelError(
                f"Arm '{self.variant.arm}' failed in {occasion}{at}, on {self.dataset} with seed "
                f"{self.seed}: {cause}"
            ) from error

    def request(self, setting: Setting, rows: int | None = None) -> Request:
        variant, tuned_rows = self.variant, len(self.rows.target[self.rows.train])
        shape = variant.shape(setting, rows or tuned_rows, self.rows.z.shape[1])
        draw = setting.get(DRAW, 0)
        return Request(
            shape,
            # A built-in model draws its weights from its seed alone.
            self.model_seed if variant.typical_model.is_users else self.model_seed ^ draw,
            self.metric.task,
            self.user_folder,
            self.objects,
            None if variant.rank else self.row_shape,
            draw,
            tuned_rows,
        )

    def inputs(self, setting: Setting) -> np.ndarray:
        """What the model reads, for every row."""
        if self.variant.declaration.reads == "row_ids":
            return self.rows.row_ids.copy()
        # A copy, since a model that works in place would change what the next arm is given.
        rows = self.rows.with_columns(setting.get(COLUMNS))
        return rows.scaled(self.variant.scaling_of(setting)).z.copy()

    def built(self, setting: Setting, rows: int | None = None) -> Any:
        """The model, not yet fitted."""
        return self.variant.configured(setting).build(self.request(setting, rows))

    def transformer(self, setting: Setting) -> Any:
        """The feature map or the kernel, fitted on training rows."""
        transformer = self.built(setting)
        transformer.fit(self.inputs(setting)[self.rows.train], self.rows.y[self.rows.train].copy())
        return transformer

    def extended(self, mapped: np.ndarray, setting: Setting) -> np.ndarray:
        """The map's features, with any columns that all arms are given beside their own."""
        return mapped

    def candidates(self, setting: Setting) -> np.ndarray:
        """The model's features for every row, before any policy chooses among them."""
        returned = self.transformer(setting).transform(self.inputs(setting))
        mapped = as_numbers(returned, len(self.rows.z))
        mapped = self._answered(mapped, slice(None), mapped[self.rows.train], "features")
        features = self.extended(mapped, setting)
        if fault := width_fault(self.variant, features.shape[1]):
            raise ModelError(f"it returned {features.shape[1]} columns, but {fault}")
        model = self.variant.typical_model
        sees_all_rows = model.is_users and model.reads == "inputs" and not model.has_fixed_inputs
        if sees_all_rows and "test" in self.rows.part:
            self._check_blind_to_later_rows(setting)
        return features

    def _answered(
        self, values: np.ndarray, asked: Index, usual: np.ndarray, what: str
    ) -> np.ndarray:
        """`values`, with the mean of `usual` for any test row on which the model gave NaN.

        Tuning cannot avoid a setting that fails on a row that it never saw. On any other row, NaN
        fails the trial.
        """
        if np.isfinite(values).all():
            return values
        lacking = ~np.isfinite(values).reshape(len(values), -1).all(axis=1)
        positions = np.arange(len(self.rows.z))[asked][lacking]
        if np.isin(self.rows.part[positions], ("train", "validation")).any():
            raise FailedTrial(f"it returned NaN or infinite {what}")
        self.unanswered.update(positions[self.rows.part[positions] == "test"].tolist())
        values = values.copy()
        values[lacking] = usual.mean(axis=0)
        return values

    def _check_blind_to_later_rows(self, setting: Setting) -> None:
        """Refuse a user's transformer that learns from the test rows as it maps them."""
        cut = len(self.rows.z) - (len(self.rows.z[self.rows.test]) + 1) // 2

        def earlier(changed: bool) -> np.ndarray:
            inputs = self.inputs(setting)
            if changed:
                inputs[cut:] = inputs[self.rows.train].max(axis=0)
            return as_numbers(self.transformer(setting).transform(inputs), len(inputs))[:cut]

        first = earlier(False)
        unmoved, repeats = (np.allclose(first, earlier(c), equal_nan=True) for c in (True, False))
        # A model that does not repeat itself cannot be judged this way.
        if repeats and not unmoved:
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

    def fit(self, setting: Setting, fitted: Index, asked: Index, penalties: list[float]) -> Fit:
        """Fit the model in the way that its family shares, and predict the rows asked about."""
        if self.variant.family == "features":
            return self.fit_features(self.features(setting), fitted, asked, penalties)
        if self.variant.family == "kernel":
            return self._fit_kernel(setting, fitted, asked, penalties)
        return self._fit_estimator(setting, fitted, asked)

    def fit_features(
        self, features: np.ndarray, fitted: Index, asked: Index, penalties: list[float]
    ) -> Fit:
        targets = self.rows.targets[fitted]
        path = READOUTS[self.variant.readout](
            features[fitted], targets, penalties, self.variant.standardised
        )
        scores = path.predict(features[asked])
        return Fit(
            scores,
            self.rows.decide(scores, fitted),
            penalties,
            len(targets),
            _described(f"{self.variant.readout} readout", penalties),
            features.shape[1],
            int(path.constant.sum()),
        )

    def _fit_kernel(
        self, setting: Setting, fitted: Index, asked: Index, penalties: list[float]
    ) -> Fit:
        kernel, inputs = self.transformer(setting), self.inputs(setting)
        positions = np.arange(len(inputs))
        fitted = positions[fitted][self._at_most(self._most_rows(setting))]
        gram = checked(kernel.gram(inputs[fitted]), len(fitted), what="kernel values")
        path = KernelPath(gram, self.rows.targets[fitted], penalties)

        def predicted(block: np.ndarray) -> np.ndarray:
            returned = kernel.gram(inputs[block], inputs[fitted])
            across = as_numbers(returned, len(block), what="kernel values")
            return path.predict(self._answered(across, block, gram, "kernel values"))

        asked = positions[asked]
        blocks = np.array_split(asked, -(-len(asked) // _KERNEL_ROWS_AT_ONCE))
        scores = np.concatenate([predicted(block) for block in blocks])
        decided, solver = self.rows.decide(scores, fitted), "kernel ridge solver"
        return Fit(
            scores, decided, penalties, len(fitted), _described(solver, penalties), model=kernel
        )

    def _most_rows(self, setting: Setting) -> int | None:
        return getattr(self.variant.configured(setting), "max_rows", None)

    def _at_most(self, limit: int | None) -> slice:
        return slice(limit)

    def _fit_estimator(self, setting: Setting, fitted: Index, asked: Index) -> Fit:
        rows = self.rows
        inputs, kept = self.inputs(setting), self._at_most(self._most_rows(setting))
        z, y = inputs[fitted][kept].copy(), rows.y[fitted][kept].copy()
        estimator, targets = self.built(setting, len(z)), rows.targets[fitted]
        if rows.classifies:
            labels, scores = classify(
                estimator, z, y, inputs[asked], targets.shape[1], rows.balanced
            )
            lacking = np.isnan(labels + scores.sum(axis=1))
            scores[lacking] = np.nan
            scores = self._answered(scores, asked, targets, "predictions")
            predictions = np.where(lacking, rows.decide(scores), labels)
        else:
            scores = regress(estimator, z, y, inputs[asked])[:, None]
            scores = self._answered(scores, asked, targets, "predictions")
            predictions = scores[:, 0]
        trained = self.variant.family in ("trained", "shell")
        return Fit(
            scores[:, None],
            predictions[:, None],
            [None],
            len(z),
            estimator.training_ if trained else None,
            estimator.n_parameters_ if trained else None,
            model=estimator,
        )

    def validate(self, setting: Setting) -> Validation:
        fit = self.fit(setting, self.rows.train, self.rows.validation, self.penalties)
        return validated(fit, self.rows, self.metric)

    def validate_features(self, features: np.ndarray) -> Validation:
        """The readout's best penalty for these features, and its result."""
        fit = self.fit_features(features, self.rows.train, self.rows.validation, self.penalties)
        return validated(fit, self.rows, self.metric)

    def calibration(self, validation: Validation) -> list[float] | None:
        """The rule that turns a setting's class scores into probabilities. None for numbers."""
        if validation.scores is None:
            return None
        return calibrate(validation.scores, self.rows.y[self.rows.validation])

    def readout(self, features: np.ndarray, penalty: float) -> RidgePath:
        """The final ridge readout, from every row's features, for claims that read its weights."""
        fitted = self.fitted_rows
        return RidgePath(
            features[fitted], self.rows.targets[fitted], [penalty], self.variant.standardised
        )

    def test_scores(self, features: np.ndarray, penalty: float) -> np.ndarray:
        """The final readout's (test rows, outputs) scores."""
        return self.fit_features(features, self.fitted_rows, self.rows.test, [penalty]).scores[:, 0]

    def test_outcomes(self, features: np.ndarray, penalty: float) -> np.ndarray:
        """The outcome on each test row of the final readout, given these features."""
        rows, chances = self.rows, None
        final = self.fit_features(features, self.fitted_rows, rows.test, [penalty])
        if self.metric.needs_probabilities:
            scores = self.fit_features(features, rows.train, rows.validation, [penalty]).scores
            rule = calibrate(scores[:, 0], rows.y[rows.validation])
            chances = probabilities(final.scores[:, 0], rule)
        return self.metric.outcomes(final.predictions[:, 0], rows.target[rows.test], chances)


def _described(solver: str, penalties: list[float]) -> str:
    return f"{solver} with {len(penalties)} penalties from {min(penalties):g} to {max(penalties):g}"
