"""Sizes, limits, costs and device settings of the photonic simulator. Loads no heavy library."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb, sqrt

MAX_MODES = 256
MAX_PHOTONS = 16
MAX_DEPTH = 64
MAX_FEATURES = 500_000
MAX_MEMBERS = 1_000
MAX_WEIGHTS = 200_000_000
MAX_MULTIPLY_ADDS = 1_000_000_000  # of one member in one step
MAX_VALUES = 1_000_000_000  # steps times features of one call: 8 GB


@dataclass(frozen=True)
class Noise:
    """Imperfect sources and loss, named as in Perceval's `NoiseModel`.

    Detectors only click, and the second photon that `g2` lets through interferes with nothing.
    """

    indistinguishability: float = 1.0
    g2: float = 0.0
    transmittance: float = 1.0
    brightness: float = 1.0

    def __post_init__(self) -> None:
        for name in ("indistinguishability", "g2"):
            if not 0 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 0 to 1, not {getattr(self, name)}")
        for name in ("transmittance", "brightness"):
            if not 1e-9 <= getattr(self, name) <= 1:
                raise ValueError(f"{name} must be from 1e-9 to 1, not {getattr(self, name)}")
        if self.brightness * self.g2 > 0.5:
            raise ValueError("no source has brightness times g2 above 0.5; lower one of them")

    @property
    def distorts(self) -> bool:
        """Whether the kept patterns differ from ideal ones. Loss alone only makes them rarer."""
        return self.indistinguishability < 1 or self.g2 > 0

    @property
    def pair_probability(self) -> float:
        """The chance that a source emits two photons, in a form that is exact as g2 nears 0."""
        product = self.brightness * self.g2
        return self.brightness * product / (1 - product + sqrt(1 - 2 * product))


@dataclass(frozen=True)
class Device:
    """A processor's operating point. `clock` is in pulses per second."""

    noise: Noise
    clock: float

    def coincidence_rate(self, n_photons: int) -> float:
        """Pulses per second in which every photon arrives, bunched or not."""
        return self.clock * (self.noise.brightness * self.noise.transmittance) ** n_photons


IDEAL = Noise()
DEVICES = {
    "ascella": Device(Noise(0.8636, 0.0195, 0.0244), clock=80e6),
    "belenos": Device(Noise(0.827, 0.182, 0.0484), clock=4.94e6),
}


def feature_count(n_modes: int, photons: Sequence[int], copies: int = 1) -> int:
    """One feature per member and per set of distinct modes that its photons can click in."""
    return copies * sum(comb(n_modes, n) for n in photons)


def minor_count(n_modes: int, n_photons: int, size: int, bunched: bool) -> int:
    """The ways to choose the last `size` modes of an output state. At full size, the states."""
    return comb(n_modes - (1 if bunched else n_photons) + size, size)


def expansion_multiply_adds(n_modes: int, n_photons: int, bunched: bool = False) -> int:
    """What the ideal probabilities of all output states cost, given the photons' columns."""
    m, n = n_modes, n_photons
    minors = sum(k * comb(n, k) * minor_count(m, n, k, bunched) for k in range(2, n + 1))
    return 4 * minors + 2 * minor_count(m, n, n, bunched)


def noisy_multiply_adds(n_modes: int, n_photons: int) -> int:
    """The same for the patterns of n clicks, under the whole noise model."""
    m, n = n_modes, n_photons
    sets = sum(comb(m, k) for k in range(1, n + 1))
    return sets * (n + 1) * 2**n * (2 * n + 10) + comb(m, n) * 2**n


def multiply_adds(
    n_modes: int,
    n_photons: int,
    depth: int = 1,
    inputs: int = 1,
    feedback: bool = True,
    noisy: bool = False,
) -> int:
    """Real multiply-adds of one member in one step; `inputs` is window times channels.

    This counts the simulator's own algorithm, at any size, and four for a complex product.
    """
    m, n = n_modes, n_photons
    patterns = comb(m, n)
    phases = depth * m * (inputs + feedback * patterns)
    circuit = 4 * depth * n * m * (m + 1)
    clicks = noisy_multiply_adds(m, n) if noisy else expansion_multiply_adds(m, n)
    return phases + circuit + clicks + 2 * patterns


def check_size(
    n_modes: int,
    photons: Sequence[int],
    depth: int = 1,
    copies: int = 1,
    inputs: int = 1,
    noisy: bool = False,
) -> None:
    """Raise `ValueError` for an ensemble past the limits, before anything is allocated."""

    def refuse_above(limit: int, size: int, what: str, remedy: str) -> None:
        if size > limit:
            raise ValueError(f"{size:,} {what} is past the limit of {limit:,}; lower {remedy}")

    most = max(photons)
    refuse_above(MAX_MODES, n_modes, "modes", "n_modes")
    refuse_above(MAX_PHOTONS, most, "photons", "n_photons")
    refuse_above(MAX_DEPTH, depth, "layers", "depth")
    if most > n_modes:
        raise ValueError(f"{most} photons need at least {most} modes, but n_modes is {n_modes}")
    members = copies * len(photons)
    refuse_above(MAX_MEMBERS, members, "members", "copies")
    features = feature_count(n_modes, photons, copies)
    refuse_above(MAX_FEATURES, features, "features", "n_modes, n_photons or copies")
    weights = depth * n_modes * (features + members * (inputs + 2 * n_modes))
    refuse_above(MAX_WEIGHTS, weights, "weights", "n_modes, depth, copies or window")
    work = max(multiply_adds(n_modes, n, depth, inputs, noisy=noisy) for n in photons)
    refuse_above(MAX_MULTIPLY_ADDS, work, "multiply-adds a step", "n_photons or n_modes")
