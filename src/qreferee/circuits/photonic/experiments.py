"""A Perceval circuit, Processor or Experiment as one Experiment, and what is measured of it."""

from copy import deepcopy
from numbers import Integral
from typing import Any

import numpy as np
import perceval as pcvl
from scipy.sparse import csr_array

from qreferee.circuits.arguments import Given
from qreferee.circuits.photonic.components import check_phases_repeat, detector_response
from qreferee.circuits.photonic.source import check_noise_model
from qreferee.circuits.symbols import Untraceable
from qreferee.errors import ModelError
from qreferee.simulators.photonic.counts import Noise
from qreferee.simulators.photonic.detection import Detection, fock_states, loss_response
from qreferee.simulators.photonic.simulator import Interferometer, PhotonSimulator, check_photons

OUTPUTS = ("all", "unbunched", "mode_expectations")
REMOTE = (
    "This is a remote processor, which qreferee never contacts. Pass its `experiment`, which is "
    "simulated here, with the device's NoiseModel as `noise`."
)
_DETECTORS = {"threshold": pcvl.Detector.threshold, "pnr": pcvl.Detector.pnr}


def as_experiment(optics: Any, given: Given) -> Any:
    """A new Experiment with the settings that were given. It may share a bare circuit's parts."""
    if isinstance(optics, pcvl.ACircuit):
        experiment = pcvl.Experiment(optics)
    elif isinstance(optics, pcvl.Experiment):
        experiment = optics.copy()
    elif isinstance(optics, pcvl.Processor):
        experiment = optics.experiment.copy()
        experiment.noise = deepcopy(optics.noise)
    elif isinstance(optics, pcvl.AProcessor):
        raise ModelError(REMOTE)
    else:
        raise ModelError(
            "A function of a row must return a Perceval circuit, Processor or Experiment, but this "
            f"one returns a {type(optics).__name__}."
        )
    if given.input_state is not None:
        experiment.with_input(_input_state(given.input_state, experiment.m_in))
    if experiment.input_state is None:
        example = [int(mode % 2 == 0) for mode in range(experiment.m_in)]
        raise ModelError(
            f"The circuit needs an `input_state`: the photons in each mode, such as {example}."
        )
    if given.detectors is not None:
        if any(experiment.detectors):
            raise ModelError("The circuit has detectors of its own, so it takes no `detectors`.")
        for mode in range(experiment.circuit_size):
            experiment.add(mode, _DETECTORS[_chosen("detectors", given.detectors, _DETECTORS)]())
    check_noise_model(given.noise)
    if given.noise is not None:
        experiment.noise = given.noise
    return experiment


def _input_state(state: Any, modes: int) -> Any:
    if type(state).__module__.startswith(("exqalibur", "perceval")):
        length = state.m
    else:
        state = list(state) if np.iterable(state) else [None]
        if not all(isinstance(count, Integral) and int(count) >= 0 for count in state):
            raise ModelError("`input_state` must list the photons in each mode, as [1, 0, 1] does.")
        check_photons(state := [int(count) for count in state])
        length = len(state)
    if length != modes:
        raise ModelError(f"`input_state` has {length} modes, but the circuit has {modes}.")
    return state


def _chosen(name: str, value: Any, choices: Any) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise ModelError(f"`{name}` must be one of {', '.join(choices)}, but is {value!r}.")
    return value.lower()


def settings_of(experiment: Any) -> str:
    """All of an experiment but its components, for comparing those of two rows."""
    detectors = [each and (each.name, each.max_detections) for each in experiment.detectors]
    selection = experiment.heralds, experiment.min_photons_filter, str(experiment.post_select_fn)
    return f"{experiment.input_state} {experiment.noise} {detectors} {selection}"


class Measurement:
    """The outcomes that an experiment can keep, and how they become outputs.

    Outcomes leave out the heralded modes. Those with the most photons come first, and those with
    equally many are in Perceval's order.
    """

    def __init__(self, experiment: Any, outputs: Any) -> None:
        self._experiment, state = experiment, experiment.input_state
        self._noise = experiment.noise or pcvl.NoiseModel()
        self._outputs = "all" if outputs is None else _chosen("outputs", outputs, OUTPUTS)
        self._components = [component for _, component in experiment.flatten()]
        self.has_plain_photons = type(state) is pcvl.FockState
        self.n_photons = state.n_max if isinstance(state, pcvl.SVDistribution) else state.n
        check_photons([self.n_photons] + [0] * (experiment.circuit_size - 1))
        check_phases_repeat(experiment.flatten(), self._noise)
        self._seen = [m for m in range(experiment.circuit_size) if m not in experiment.heralds]
        self.outcomes = self._possible_outcomes()
        if not len(self.outcomes):
            raise ModelError("No outcome is left: the outputs or the selection rule them all out.")
        is_mean = self._outputs == "mode_expectations"
        self.summary = csr_array(self.outcomes.astype(float)) if is_mean else None
        self.n_outputs = self.outcomes.shape[1 if is_mean else 0]

    def simulator(self, optics: Interferometer) -> PhotonSimulator:
        experiment, model, n = self._experiment, self._noise, self.n_photons
        try:
            noise = Noise(
                model.indistinguishability, model.g2, model.transmittance, model.brightness
            )
        except ValueError as error:
            raise ModelError(f"The noise model's {error}.") from None
        # With g2, the noise model itself loses the photons.
        loss = loss_response(n, 1.0 if noise.g2 else noise.brightness * noise.transmittance)
        responses = [loss @ detector_response(each, n) for each in experiment.detectors]
        outcomes = np.zeros((len(self.outcomes), experiment.circuit_size), np.uint8)
        outcomes[:, self._seen] = self.outcomes
        outcomes[:, list(experiment.heralds)] = list(experiment.heralds.values())
        selects = experiment.heralds or experiment.post_select_fn.has_condition
        return PhotonSimulator(
            optics,
            tuple(experiment.input_state),
            Detection.of(n, outcomes, responses, self.summary),
            noise,
            "it heralds or post-selects its state" if selects else None,
        )

    def check_can_be_simulated(self) -> None:
        experiment, noise = self._experiment, self._noise
        if experiment.has_feedforward:
            raise Untraceable("it has feed-forward")
        if not experiment.is_unitary:
            raise Untraceable("it has time delays or loss channels")
        if any(each.requires_polarization for each in self._components):
            raise Untraceable("it uses polarisation")
        if not self.has_plain_photons:
            raise Untraceable("its input is not a plain Fock state")
        if noise.phase_imprecision:
            raise Untraceable("its phases are rounded")
        only_click = all(each and each.type.name == "Threshold" for each in experiment.detectors)
        is_modelled = only_click and noise.g2_distinguishable and max(experiment.input_state) == 1
        if noise.g2 and not (is_modelled and self._outputs == "unbunched"):
            raise Untraceable("it has g2 without threshold detectors and unbunched outputs")

    def chances(self, experiment: Any, twin: bool) -> np.ndarray:
        """The chance of each outcome as Perceval computes it, for an experiment with numbers."""
        if twin:
            experiment, noise = experiment.copy(), deepcopy(experiment.noise) or pcvl.NoiseModel()
            noise.indistinguishability = 0
            experiment.noise = noise
        found = pcvl.Processor("SLOS", experiment).probs(precision=0)["results"]
        by_state = {tuple(state): chance for state, chance in found.items()}
        chances = np.array([by_state.pop(tuple(each), 0.0) for each in self.outcomes.tolist()])
        if self._outputs != "unbunched" and sum(by_state.values()) > 1e-9:
            raise ModelError("The circuit must have the same photons and detectors for every row.")
        return chances / (chances.sum() or np.nan)

    def _possible_outcomes(self) -> np.ndarray:
        experiment, noise = self._experiment, self._noise
        detectors, heralded = experiment.detectors, sum(experiment.heralds.values())
        delays = sum(
            float(each.param("t")) for each in self._components if isinstance(each, pcvl.TD)
        )
        most = self.n_photons * (2 if noise.g2 else 1) * int(1 + delays)
        caps = np.array([(each and each.max_detections) or most for each in detectors])
        loses = (
            noise.brightness * noise.transmittance < 1
            or any(isinstance(each, pcvl.LC | pcvl.TD) for each in self._components)
            or any(each and each.efficiency < 1 for each in detectors)
        )
        if self._outputs == "unbunched":
            fewest = most = self.n_photons
        elif loses:
            fewest = 0
        elif any(each and each.type.name != "PNR" for each in detectors):
            fewest = 1
        elif isinstance(state := experiment.input_state, pcvl.SVDistribution):
            fewest = min(min(vector.n) for vector in state.keys())  # noqa: SIM118
        else:
            fewest = self.n_photons
        fewest = max(fewest - heralded, experiment.min_photons_filter or 0)
        bunched = self._outputs != "unbunched" and int(caps[self._seen].max()) > 1
        outcomes = fock_states(len(self._seen), range(most - heralded, fewest - 1, -1), bunched)
        outcomes = outcomes[(outcomes <= caps[self._seen]).all(axis=1)]
        if not (selects := experiment.post_select_fn).has_condition:
            return outcomes
        whole = np.array([experiment.heralds.get(mode, 0) for mode in range(len(detectors))])

        def is_kept(outcome: np.ndarray) -> bool:
            whole[self._seen] = outcome
            return bool(selects(pcvl.BasicState(whole.tolist())))

        return outcomes[np.array([is_kept(outcome) for outcome in outcomes], bool)]
