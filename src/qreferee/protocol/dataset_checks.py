"""Refusals of a protocol that can be made only once its data sets are described."""

from qreferee.datasets.source import Profile
from qreferee.errors import ProtocolError
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.splits import LEAST_ROWS, Sizes
from qreferee.store.layout import Study

MAX_CELLS = 1_000_000


def check_dataset(
    study: Study, experiment: Experiment, name: str, profile: Profile, sizes: Sizes
) -> None:
    source, metric = experiment.datasets[name], experiment.scoring
    refused = f"{study.protocol} is refused:\n  "
    if profile.task != metric.task:
        other = "rmse" if metric.classifies else "balanced_accuracy"
        raise ProtocolError(
            f"{refused}metric: {metric.name} does not suit '{name}', a {profile.task} "
            f"task. Use {other}."
        )
    if len(experiment.seeds) * len(experiment.variants(name)) > MAX_CELLS:
        raise ProtocolError(f"{refused}seeds: a data set is limited to {MAX_CELLS:,} cells")
    # Text and missing values add columns, so other sources are checked once they are encoded.
    if source.scaling == "common" and max(experiment.sweep.rank or [0]) > profile.inputs:
        raise ProtocolError(
            f"{refused}sweep.rank: {max(experiment.sweep.rank)} is more than the "
            f"{profile.inputs} inputs of '{name}'"
        )
    for variant in experiment.variants(name):
        try:
            variant.typical_model.check_use(study.project, source)
        except ValueError as error:
            raise ProtocolError(f"{refused}arms.{variant.arm}.{error}") from None
    for part, rows in sizes._asdict().items():
        if source.is_series and rows < LEAST_ROWS:
            raise ProtocolError(
                f"{refused}datasets.{name}: its {profile.rows:,} steps leave {rows} {part} rows, "
                "after the washout and a gap of the horizon between parts. Use a longer series, "
                "a shorter horizon or a lower parity.washout."
            )
