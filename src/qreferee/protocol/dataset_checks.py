"""Refusals of a protocol that can be made only once its data sets are described."""

from pathlib import Path

from qreferee.datasets.source import Profile
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.splits import LEAST_ROWS, Sizes

MAX_CELLS = 1_000_000


def check_dataset(
    project: Path, experiment: Experiment, name: str, profile: Profile, sizes: Sizes
) -> None:
    """Raise `ValueError`, naming the key, unless the experiment can run on this data set."""
    source, metric = experiment.datasets[name], experiment.scoring
    if profile.task != metric.task:
        other = "rmse" if metric.classifies else "balanced_accuracy"
        raise ValueError(
            f"metric: {metric.name} does not suit '{name}', a {profile.task} task. Use {other}."
        )
    if len(experiment.seeds) * (experiment.folds or 1) * len(experiment.variants(name)) > MAX_CELLS:
        raise ValueError(f"seeds: a data set is limited to {MAX_CELLS:,} cells")
    # Text and missing values add columns, so other sources are checked once they are encoded.
    if source.scaling == "common" and max(experiment.sweep.rank or [0]) > profile.inputs:
        raise ValueError(
            f"sweep.rank: {max(experiment.sweep.rank)} is more than the {profile.inputs} inputs "
            f"of '{name}'"
        )
    most = sizes.train + sizes.validation
    if (size := max(experiment.sweep.train_size, default=0)) > most:
        raise ValueError(
            f"sweep.train_size: {size:,} is more than the {most:,} rows that '{name}' has to fit on"
        )
    for variant in experiment.variants(name):
        try:
            variant.typical_model.check_use(project, source)
        except ValueError as error:
            raise ValueError(f"arms.{variant.arm}.{error}") from None
    for part, rows in sizes._asdict().items():
        if source.is_series and rows < LEAST_ROWS:
            raise ValueError(
                f"datasets.{name}: its {profile.rows:,} steps leave {rows} {part} rows, after the "
                "washout and a gap of the horizon between parts. Use a longer series, a shorter "
                "horizon or a lower parity.washout."
            )
