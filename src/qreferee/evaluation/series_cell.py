"""A cell on a time series: the model runs over every step, inside the memory stage."""

from dataclasses import dataclass

import numpy as np

from qreferee.evaluation.cell import Cell
from qreferee.evaluation.memory import Memory
from qreferee.evaluation.variant import Setting
from qreferee.models.series_maps import leaky_average, windows


@dataclass(frozen=True)
class SeriesCell(Cell):
    """A cell whose rows are in time order, and include those that only drive the model."""

    def memory(self, setting: Setting) -> Memory:
        """The stage as it runs, cut down to the cap on width."""
        return self.variant.layout(setting, 0, self.rows.z.shape[1])[0]

    def inputs(self, setting: Setting) -> np.ndarray:
        reads = self.variant.declaration.reads
        if reads == "present":
            return np.array(self.rows.present)[:, None]
        if reads == "inputs":
            return windows(super().inputs(setting), self.memory(setting).window)
        return super().inputs(setting)

    def _at_most(self, limit: int | None) -> slice:
        """The latest rows, which are nearest to those that will be forecast."""
        return slice(-limit if limit else None, None)

    def extended(self, mapped: np.ndarray, setting: Setting) -> np.ndarray:
        return remembered(mapped, self.rows.z, self.memory(setting))


def remembered(mapped: np.ndarray, z: np.ndarray, memory: Memory) -> np.ndarray:
    """A map's features, then their leaky averages, then the classical block of the inputs `z`."""
    averages = [leaky_average(mapped, rate, start=mapped[0]) for rate in memory.rates]
    block = [windows(z, memory.block)] if memory.block else []
    return np.hstack([mapped, *averages, *block])
