"""The jobs of a time series, which differ from a table's in how rows are split."""

from typing import Any

from qreferee.datasets.series.generated import Generated
from qreferee.evaluation.series_splits import Stretches, stretches
from qreferee.evaluation.splits import Sizes
from qreferee.evaluation.variant import Variant
from qreferee.protocol.supervised_jobs import DatasetJobs


class SeriesJobs(DatasetJobs):
    """Plans the jobs of a series."""

    prepare_stage = "prepare_series"
    most_stored_mb = 50

    def _stretches(self, draft: bool) -> Stretches:
        source, profile = self._source, self.profile
        return stretches(
            profile.rows - profile.held_back,
            profile.held_back,
            (source.train, source.validation, source.test),
            draft,
            getattr(source, "steps_ahead", 0),
            self._protocol.parity.washout,
        )

    def _part_sizes(self) -> Sizes:
        return self._stretches(self._planner.draft).sizes

    def _split(self) -> dict[str, Any]:
        return {"stretches": self._stretches(self._planner.draft)}

    def confirmatory_rows(self) -> int:
        replicates = len(self._protocol.seeds) if isinstance(self._source, Generated) else 1
        return replicates * self._stretches(draft=False).sizes.test

    def _trial_seconds(self, variant: Variant) -> float:
        rows = self._sizes.train + self._sizes.validation
        setting = variant.typical_setting()
        memory, shape = variant.layout(setting, rows, self.profile.inputs)
        seconds = variant.typical_model.seconds(shape) + 1e-3 * (1 + len(variant.search))
        if variant.family != "features":
            return seconds
        own = variant.typical_model.own_width(shape) or shape.width  # type: ignore[attr-defined]
        width = own * (1 + memory.averages) + memory.block * self.profile.inputs
        return seconds + width * (rows * (width / 1e10 + 1e-8) + min(rows, width) ** 2 / 2e9)
