"""A twin of many qubits, in time that grows only in proportion to them."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from qreferee.simulators.backend import TooLarge
from qreferee.simulators.gates.mean_field import MeanField
from qreferee.simulators.gates.program import MAX_QUBITS
from qreferee.simulators.gates.separate_shots import SeparateShots
from qreferee.simulators.gates.settings import readings_of


class WideProduct(MeanField):
    """The mean field, whose shots need no table of every bit string."""

    def features(
        self, x: ArrayLike, w: ArrayLike, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        if self.n_outputs > 2 * 2**MAX_QUBITS:
            raise TooLarge(
                f"The circuit returns {self.n_outputs:.3g} values for each row. Measure at most "
                f"{MAX_QUBITS} qubits together, or use it as a kernel."
            )
        if shots is None or not self._draws_apart:
            return super().features(x, w, shots, seed)
        sampler, exact = self._separate
        return sampler.estimates(exact.features(x, w), np.asarray(x), shots, seed)

    @cached_property
    def _draws_apart(self) -> bool:
        """Readings of single qubits are independent in a product, so they lose nothing by it."""
        alone = all(len(reading.wires) == 1 for reading in readings_of(self.program.outputs))
        return alone or self.program.n_qubits > MAX_QUBITS

    @cached_property
    def _separate(self) -> tuple[SeparateShots, MeanField]:
        sampler = SeparateShots(self.program.outputs)
        return sampler, MeanField(replace(self.program, outputs=sampler.needed))
