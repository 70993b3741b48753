"""Perceval's components as blocks and phases. MerLin's circuits are made of them too."""

from collections.abc import Iterator, Mapping
from math import isclose, pi
from typing import Any

import numpy as np
import perceval as pcvl
import sympy
from perceval.rendering.pdisplay import pdisplay_experiment

from qreferee.circuits.symbols import Symbol, Trace, Untraceable
from qreferee.errors import ModelError
from qreferee.simulators.photonic.optics import Block, Phase

_MOST_DRAWN = 300
_HADAMARD = np.array([[1, 1], [1, -1]], complex) / 2**0.5
_QUARTER_TURN = np.diag([1, -1j])
# A beam splitter of each convention is after · diag(e^{iθ/2}, e^{−iθ/2}) · before.
_BEFORE_AND_AFTER = {
    "Rx": (_HADAMARD, _HADAMARD),
    "Ry": (_HADAMARD @ _QUARTER_TURN.conj(), _QUARTER_TURN @ _HADAMARD),
    "H": (_HADAMARD @ _QUARTER_TURN, _QUARTER_TURN @ _HADAMARD),
}


class Translator:
    """`values` gives parameters, by name, a symbol or a number.

    Perceval brings a parameter's value back within its bounds, and MerLin does not: hence `wraps`.
    """

    def __init__(self, trace: Trace, values: Mapping[str, Any], wraps: bool) -> None:
        self._trace, self._values, self._wraps = trace, values, wraps

    def parts(self, circuit: Any) -> Iterator[Block | Phase]:
        for (mode, *_), component in circuit:
            if isinstance(component, pcvl.Barrier):
                continue
            if not any(map(self._varies, component.get_parameters(all_params=True))):
                yield Block(mode, np.array(component.compute_unitary(), complex))
            elif isinstance(component, pcvl.PS):
                yield from self._phases(mode, component, "phi")
            elif isinstance(component, pcvl.BS):
                before, after = _BEFORE_AND_AFTER[component.convention.name]
                half = self._angle(component.param("theta"), 4 * pi) / 2
                yield from self._phases(mode, component, "phi_tl", "phi_bl")
                yield Block(mode, before)
                yield Phase(mode, self._trace.node(half))
                yield Phase(mode + 1, self._trace.node(-half))
                yield Block(mode, after)
                yield from self._phases(mode, component, "phi_tr", "phi_br")
            else:
                raise Untraceable(f"it has a {type(component).__name__} with parameters")

    def _phases(self, first: int, component: Any, *names: str) -> Iterator[Phase]:
        for mode, name in enumerate(names, first):
            angle = self._angle(component.param(name), 2 * pi)
            if isinstance(angle, Symbol) or angle:
                yield Phase(mode, self._trace.node(angle))

    def _varies(self, parameter: Any) -> bool:
        return parameter.is_variable or isinstance(parameter._value, Symbol)

    def _angle(self, parameter: Any, period: float | None) -> Any:
        """A parameter's value, where adding `period` to it would change nothing."""
        if isinstance(parameter, pcvl.Expression):
            by_name = {each.name: self._angle(each, None) for each in parameter.parameters}
            symbols = list(parameter.spv.free_symbols)
            formula = sympy.lambdify(symbols, parameter.spv, "numpy")
            return formula(*(by_name[symbol.name] for symbol in symbols))
        value = parameter._value
        if parameter.is_variable:
            value = self._values.get(parameter.name, value)
        low, high = parameter.bounds
        if not self._varies(parameter):
            return float(value)
        is_wrapped = self._wraps and parameter.is_periodic and None not in (low, high)
        if not is_wrapped or (period and isclose(high - low, period)):
            return value
        return np.where(value == high, high, low + np.mod(value - low, high - low))[()]


def is_noisy(noise: Any) -> bool:
    return noise is not None and noise != pcvl.NoiseModel()


def check_phases_repeat(components: Any, noise: Any) -> None:
    """Refuse phase errors, which both libraries draw anew on each call."""
    shifters = (each for _, each in components if isinstance(each, pcvl.PS))
    if (noise and noise.phase_error) or any(each.param("max_error") for each in shifters):
        raise ModelError(
            "The same row gives different outputs, because phase errors are drawn anew on each "
            "call. Remove `phase_error` and `max_error`, or add fixed errors to the phases."
        )


def detector_response(detector: Any, n_photons: int) -> np.ndarray:
    """The chance that so many photons (rows) are counted as so many. None counts them all."""
    if detector is None:
        return np.eye(n_photons + 1)
    response = np.zeros((n_photons + 1, n_photons + 1))
    for photons in range(n_photons + 1):
        seen = detector.detect(photons)
        for state, chance in seen.items() if hasattr(seen, "items") else [(seen, 1.0)]:
            response[photons, state.n] += chance
    return response


def drawing(experiment: Any) -> str:
    """Perceval's text drawing, unless it would be too long to read."""
    if (count := len(experiment.flatten())) > _MOST_DRAWN:
        return f"{count:,} components on {experiment.circuit_size} modes"
    return str(pdisplay_experiment(experiment, output_format=pcvl.Format.TEXT, recursive=True))
