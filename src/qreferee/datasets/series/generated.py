"""Series that are generated afresh for each seed."""

from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from qreferee.datasets.series.base import BuiltInSeries, Horizon, numbered_frame

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

Length = Annotated[int, Field(ge=100, le=200_000, description="The steps of each replicate.")]


class Generated(BuiltInSeries):
    """One replicate per seed, in the order of the seeds. Each holds back its own last fifth."""

    length: Length = 3000

    @abstractmethod
    def replicate(self, seed: int) -> "pd.DataFrame":
        """The rows that this seed generates."""

    def steps(self) -> int:
        return self.length

    def load(self, project: Path, seeds: Sequence[int]) -> "pd.DataFrame":
        import pandas as pd

        return pd.concat(map(self.replicate, dict.fromkeys(seeds)), ignore_index=True)

    def _frame(self, seed: int, inputs: "np.ndarray", target: "np.ndarray") -> "pd.DataFrame":
        return numbered_frame(f"{self.source}/seed{seed}", inputs, target, seed)


class Narma(Generated):
    """y_{t+1} = 0.3·y_t + 0.05·y_t·Σ_{i<N} y_{t−i} + 1.5·u_{t−N+1}·u_t + 0.1, u uniform to 0.5.

    Above order 10 the right side is inside tanh. A draw in which y passes 10, warm-up included, is
    replaced by the next; rows are called "narma10/seed83/attempt1/0", counting attempts from 0.
    """

    order: int = Field(10, ge=2, le=50, description="N, the steps that the target remembers.")
    length: Length = 1000

    def replicate(self, seed: int) -> "pd.DataFrame":
        from qreferee.datasets.series.equations import narma

        inputs, target, attempt = narma(seed, self.length, self.order)
        name = f"narma{self.order}/seed{seed}/attempt{attempt}"
        return numbered_frame(name, inputs, target, seed)


class Chaotic(Generated):
    """A forecast of one coordinate of a chaotic system. `source` names its equation."""

    horizon: Horizon

    def replicate(self, seed: int) -> "pd.DataFrame":
        from qreferee.datasets.series import equations

        values = getattr(equations, self.source)(seed, self.length + self.horizon)
        return self._frame(seed, values[: self.length], values[self.horizon :])


class MackeyGlass(Chaotic):
    """The Mackey–Glass delay equation, with delay 17."""

    length: Length = 1000
    horizon: Horizon = 17


class Lorenz(Chaotic):
    """The first coordinate of Lorenz-63, every 0.02 time units."""

    length: Length = 2000
    horizon: Horizon = 20


class Henon(Chaotic):
    """The first coordinate of the Hénon map."""

    length: Length = 2000
    horizon: Horizon = 4


class Channel(Generated):
    """Recover the present symbol from the output of a nonlinear channel with echoes."""

    def replicate(self, seed: int) -> "pd.DataFrame":
        from qreferee.datasets.series.equations import channel

        return self._frame(seed, *channel(seed, self.length))


class ParityOfBits(Generated):
    """The product of the random signs that came 3, 4 and 5 steps earlier."""

    def replicate(self, seed: int) -> "pd.DataFrame":
        from qreferee.datasets.series.equations import parity

        return self._frame(seed, *parity(seed, self.length))
