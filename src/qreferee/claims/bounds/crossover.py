"""The claim that a photonic processor takes a step faster than a simulation of it.

Both times are worked out from the protocol, so the verdict is the same on any machine.
"""

from math import log10
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from qreferee.claims.claim import Claim, Contrast
from qreferee.claims.exhibits import figure, gathered, table
from qreferee.claims.pairing import ONE_OR_MORE
from qreferee.evaluation.arm import distinct
from qreferee.findings import Finding, Slice
from qreferee.simulators.photonic import counts

DeviceName = Literal["ascella", "belenos"]


class Crossover(Claim):
    devices: Annotated[list[DeviceName], ONE_OR_MORE, AfterValidator(distinct)] = Field(
        ["ascella", "belenos"], min_length=1
    )
    n_modes: int = Field(24, ge=2, le=counts.MAX_MODES)
    max_photons: int = Field(12, ge=2, le=counts.MAX_PHOTONS, description="From 2 up to this.")
    depth: int = Field(1, ge=1, le=counts.MAX_DEPTH)
    coincidences: int = Field(30_000, ge=1, le=10**15, description="Needed in each step.")
    multiply_adds_per_second: float = Field(
        ge=1, le=1e21, description="The simulator's speed, in real multiply-adds."
    )
    reconfiguration_seconds: float = Field(
        13.0, ge=0, le=1e6, description="How long the device takes to set a step's phases."
    )

    combination = "some"

    @property
    def _photons(self) -> range:
        return range(2, self.max_photons + 1)

    def check(self, experiment: Any) -> None:
        if self.max_photons > self.n_modes:
            raise ValueError(f"max_photons: {self.n_modes} modes cannot show more clicks than that")

    def _simulated(self, photons: int) -> float:
        work = counts.multiply_adds(self.n_modes, photons, self.depth, feedback=False)
        return work / self.multiply_adds_per_second

    def _collecting(self, device: str, photons: int) -> float:
        return self.coincidences / counts.DEVICES[device].coincidence_rate(photons)

    def _on_device(self, device: str, photons: int) -> float:
        return self._collecting(device, photons) + self.reconfiguration_seconds

    def _break_even(self, device: str, photons: int, latency: float) -> float | None:
        """The transmittance at which the device draws level, if any does."""
        pulses = counts.DEVICES[device].clock * (self._simulated(photons) - latency)
        return (
            (self.coincidences / pulses) ** (1 / photons) if pulses >= self.coincidences else None
        )

    def _slice(self, device: str) -> Slice:
        speedups = {n: self._simulated(n) / self._on_device(device, n) for n in self._photons}
        best = max(speedups, key=lambda photons: speedups[photons])
        faster = speedups[best] > 1
        factor = float(f"{max(speedups[best], 1 / speedups[best]):.2g}")
        return Slice(
            label=device,
            verdict="supported" if faster else "unsupported",
            reason=f"at its best, with {best} photons, the device is {factor:,.10g} times "
            f"{'faster' if faster else 'slower'} than simulation",
            estimate=log10(speedups[best]),
            where={"device": device},
        )

    def statement(self, evidence: Any) -> str:
        return (
            f"a device outruns simulation at some count of 2 to {self.max_photons} photons in "
            f"{self.n_modes} modes"
        )

    def conclude(self, name: str, evidence: Any, contrasts: list[Contrast]) -> Finding:
        rates = [
            {
                "Device": device,
                "Photons": n,
                "Coincidences / s": counts.DEVICES[device].coincidence_rate(n),
                "Device s": self._on_device(device, n),
                "Simulation s": self._simulated(n),
                "Break-even": self._break_even(device, n, self.reconfiguration_seconds),
                "If instant": self._break_even(device, n, 0),
            }
            for device in self.devices
            for n in self._photons
        ]
        times = [
            {"Photons": n, "simulation": self._simulated(n)}
            | {device: self._on_device(device, n) for device in self.devices}
            for n in self._photons
        ]
        exhibits = gathered(
            table(
                f"{name}_rates",
                f"The time for one step. The device collects {self.coincidences:,} coincidences, "
                "bunched ones counted in its favour, and reconfigures for "
                f"{self.reconfiguration_seconds:g} s. The simulation's counted multiply-adds run "
                f"at {self.multiply_adds_per_second:.2g} a second. The last columns give the "
                "transmittance that breaks even, with and without reconfiguration, if any does.",
                rates,
                {"Break-even": ".3f", "If instant": ".3f"},
                floats=".1e",
            ),
            figure(
                f"{name}_times",
                f"The time for one step in {self.n_modes} modes, from counted costs.",
                times,
                "lines",
                "Photons",
                ["simulation", *self.devices],
                y_label="seconds",
                log_y=True,
            ),
        )
        slices = [self._slice(device) for device in self.devices]
        quantity = "log10 of simulation time over device time"
        return self.finding(name, self.statement(evidence), quantity, slices, exhibits)
