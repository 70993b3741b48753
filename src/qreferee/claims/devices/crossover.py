"""The claim that a photonic processor takes a step faster than a simulation of it.

Both times are worked out from the protocol, so the verdict is the same on any machine.
"""

from math import log10
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from qreferee.claims.claim import Claim, Contrast
from qreferee.claims.exhibit_parts import Row, decimals, integers, scientific, texts
from qreferee.claims.pairing import ONE_OR_MORE
from qreferee.evaluation.arm import distinct
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Slice, Table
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

    def conclude(self, name: str, evidence: Any, contrasts: list[Contrast]) -> Finding:
        return self.finding(
            name,
            f"a device outruns simulation at some count of 2 to {self.max_photons} photons in "
            f"{self.n_modes} modes",
            "log10 of simulation time over device time",
            [self._slice(device) for device in self.devices],
            Exhibits(tables=[self._table(name)], figures=[self._figure(name)]),
        )

    def _table(self, name: str) -> Table:
        rows: list[Row] = [
            [
                device,
                n,
                counts.DEVICES[device].coincidence_rate(n),
                self._on_device(device, n),
                self._simulated(n),
                self._break_even(device, n, self.reconfiguration_seconds),
                self._break_even(device, n, 0),
            ]
            for device in self.devices
            for n in self._photons
        ]
        timed = ("Coincidences / s", "Device s", "Simulation s")
        return Table(
            name=f"{name}_rates",
            caption=f"The time for one step. The device collects {self.coincidences:,} "
            "coincidences, bunched ones counted in its favour, and reconfigures for "
            f"{self.reconfiguration_seconds:g} s. The simulation's counted multiply-adds run at "
            f"{self.multiply_adds_per_second:.2g} a second. The last columns give the "
            "transmittance that breaks even, with and without reconfiguration, if any does.",
            columns=[
                *texts("Device"),
                *integers("Photons"),
                *scientific(*timed, digits=1),
                *decimals("Break-even", "If instant"),
            ],
            rows=rows,
        )

    def _figure(self, name: str) -> Figure:
        times = {"simulation": [self._simulated(n) for n in self._photons]}
        times |= {d: [self._on_device(d, n) for n in self._photons] for d in self.devices}
        series = [Series(label=label, x=[*self._photons], y=[*y]) for label, y in times.items()]
        return Figure(
            name=f"{name}_times",
            caption=f"The time for one step in {self.n_modes} modes, from counted costs.",
            kind="lines",
            x_label="photons",
            y_label="seconds",
            log_y=True,
            panels=[Panel(series=series)],
        )
