"""The back end of a circuit of many qubits, which picks the cheapest exact method for each task."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from qreferee.errors import ModelError
from qreferee.simulators.backend import RowCost, TooLarge, Wanted
from qreferee.simulators.gates import counts
from qreferee.simulators.gates.checks import check_program
from qreferee.simulators.gates.fidelities import draw_shots
from qreferee.simulators.gates.light_cones import LightCones, cones_of
from qreferee.simulators.gates.mps.simulation import MatrixProductStates, obstacle, too_large
from qreferee.simulators.gates.program import (
    MAX_NOISY_QUBITS,
    MAX_QUBITS,
    Gate,
    Output,
    Program,
    State,
    bloch_outputs,
)
from qreferee.simulators.gates.qubit_backend import QubitBackend
from qreferee.simulators.gates.rewriting import moved, rewritten
from qreferee.simulators.gates.separate_shots import SeparateShots
from qreferee.simulators.gates.simulator import Simulator

Method = Simulator | LightCones | MatrixProductStates

# Methods are compared by time, in units of a state vector's counted multiply-adds.
_FOR_EACH_CONE = 5_000
_FOR_EACH_CHAIN_GATE, _CHAIN_SLOWNESS = 100_000, 10
_SLOW = 2e7  # some milliseconds for a row
_WORTH_A_DEPARTURE = 10  # times the speed
_PARTNERS = 100  # the overlaps that a row's state is taken to have in a kernel


def fits_whole(program: Program) -> bool:
    """Whether a state vector or a density matrix can hold all of the circuit's qubits."""
    return program.n_qubits <= _most_qubits(program)


def _most_qubits(program: Program) -> int:
    return MAX_NOISY_QUBITS if program.noisy else MAX_QUBITS


def _without_idle_qubits(program: Program) -> Program:
    """A rewritten circuit without outputs, on the qubits that it uses of a device's many."""
    used = sorted({wire for gate in program.gates for wire in gate.wires})
    if len(used) in (0, program.n_qubits):
        return program
    places = {wire: place for place, wire in enumerate(used)}
    gates = tuple(Gate(gate.name, (moved(gate.parts[0], places),)) for gate in program.gates)
    return replace(program, n_qubits=len(used), gates=gates)


class Cheapest(QubitBackend):
    """Runs a gate list on its whole state, on light cones or as matrix product states.

    The choice depends on the circuit alone, and is made when a task is first asked for. `bond`
    asks for matrix product states that are cut to it.
    """

    def __init__(self, program: Program, bond: int | None = None) -> None:
        check_program(program)
        self.program, self._bond = program, bond

    def features(
        self, x: np.ndarray, w: np.ndarray, shots: int | None = None, seed: int = 0
    ) -> np.ndarray:
        if shots is None:
            return self._for_outputs.features(x, w)
        if self._whole and not self._draws_apart:
            return self._whole.features(x, w, shots, seed)
        sampler, backend = self._sampling
        return sampler.estimates(backend.features(x, w), x, shots, seed)

    def gradient(self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray) -> np.ndarray:
        method = self._with_adjoints
        return method.gradient(x, w, cotangent) if method else super().gradient(x, w, cotangent)

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        method = self._with_adjoints
        return method.gradients(x, w, cotangent) if method else super().gradients(x, w, cotangent)

    def bloch_vectors(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        return self._of_each_qubit.features(x, w).reshape(len(x), self.program.n_qubits, 3)

    def kernel(
        self,
        x: np.ndarray,
        y: np.ndarray | None,
        w: np.ndarray,
        shots: int | None = None,
        seed: int = 0,
    ) -> np.ndarray:
        gram = self._for_states.kernel(x, y, w)
        if shots is not None:
            draw_shots(gram, x, y, shots, seed)
        return gram

    def cost(self, of: Wanted = "outputs") -> RowCost:
        method = self._for_states if of == "state" else self._for_outputs
        if isinstance(method, Simulator):
            return method.cost(of)
        if of == "state" and isinstance(method, MatrixProductStates):
            return RowCost(method.method, method.multiply_adds(), 1, method.overlap_multiply_adds())
        executions = counts.executions(self.program)
        return RowCost(method.method, method.multiply_adds(), executions, None, self._draws_apart)

    def cost_on(self, x: np.ndarray, w: np.ndarray, of: Wanted = "outputs") -> RowCost:
        method = self._for_states if of == "state" else self._for_outputs
        if not isinstance(method, MatrixProductStates):
            return self.cost(of)
        name, work, overlap = method.hardest(x, w)
        return RowCost(name, work, self.cost(of).executions, overlap if of == "state" else None)

    def diagnostics(self, x: np.ndarray, w: np.ndarray) -> dict[str, float]:
        try:
            found = super().diagnostics(x, w)
        except TooLarge:
            return {}
        method = self._of_each_qubit._for_outputs
        if self._bond and isinstance(method, MatrixProductStates):
            found["discarded_weight"] = method.discarded_weight(x, w)
        return found

    @cached_property
    def _whole(self) -> Simulator | None:
        return Simulator(self.program) if fits_whole(self.program) and not self._bond else None

    @cached_property
    def _rewritten(self) -> Program:
        return rewritten(self.program)

    def _cones(self, most_qubits: int, reusing: bool) -> LightCones | None:
        if self._bond or any(isinstance(output, State) for output in self.program.outputs):
            return None
        cones = cones_of(self._rewritten, min(self.program.n_qubits - 1, most_qubits), reusing)
        return None if cones is None else LightCones(self._rewritten, cones)

    @cached_property
    def _whole_or_cones(self) -> Simulator | LightCones | None:
        """Reusing qubits takes a density matrix, so it is free only where there is noise."""
        whole, cones = self._whole, self._cones(_most_qubits(self.program), reusing=False)
        methods = [method for method in (whole, cones) if method]
        slow = _SLOW * self.program.n_qubits  # since long cones take seconds to prepare
        if self.program.noisy and all(_time(method) > slow for method in methods):
            methods += filter(None, [self._cones(MAX_NOISY_QUBITS, reusing=True)])
        return min(methods, key=_time, default=None)

    @cached_property
    def _with_adjoints(self) -> Simulator | LightCones | None:
        """A method with an exact gradient, unless differences for each weight are quicker."""
        if method := self._whole_or_cones:
            return method
        cones = self._cones(MAX_NOISY_QUBITS, reusing=True)
        by_differences = self.program.n_weights * _time(self._for_outputs)
        return cones if cones and _time(cones) < by_differences else None

    @cached_property
    def _draws_apart(self) -> bool:
        """Whether each reading draws its own shots, as the whole state is too large or too slow."""
        whole = self._whole
        return not whole or _time(whole) > max(_SLOW, _WORTH_A_DEPARTURE * _time(self._for_outputs))

    @cached_property
    def _for_outputs(self) -> Method:
        advice = "Use fewer layers, measure fewer qubits together"
        cones = f"an output's light cone has more than {_most_qubits(self.program)} qubits"
        return self._or_chain(self._whole_or_cones, self._rewritten, cones, advice, partners=0)

    @cached_property
    def _for_states(self) -> Simulator | MatrixProductStates:
        unmeasured = replace(self._rewritten, outputs=())
        if (used := _without_idle_qubits(unmeasured)) is not unmeasured:
            return Cheapest(used, self._bond)._for_states
        whole = f"its whole state has more than {_most_qubits(self.program)} qubits"
        advice = "Use fewer qubits or the projected kernel"
        method = self._or_chain(self._whole, unmeasured, whole, advice, _PARTNERS)
        assert not isinstance(method, LightCones)
        return method

    def _or_chain(
        self, other: Method | None, program: Program, why_no_other: str, advice: str, partners: int
    ) -> Method:
        """Matrix product states, unless another method is sure to be quicker."""
        if (cause := obstacle(program)) is None:
            chain = MatrixProductStates(program, self._bond)
            if other is None or (
                chain.is_sure_to_fit and _time(chain, partners) < _time(other, partners)
            ):
                return chain
        if other is not None:
            return other
        if self._bond:
            raise ModelError(f"This circuit takes no `bond`, since {cause}.")
        advice += ", leave those out" * program.noisy
        raise too_large(program.n_qubits, f"{why_no_other}, and {cause}", advice)

    @cached_property
    def _of_each_qubit(self) -> "Cheapest":
        return self._measuring(bloch_outputs(self.program.n_qubits))

    @cached_property
    def _sampling(self) -> tuple[SeparateShots, "Cheapest"]:
        self._for_outputs  # noqa: B018 (it refuses outputs that are too large to list)
        sampler = SeparateShots(self.program.outputs)
        return sampler, self._measuring(sampler.needed)

    def _measuring(self, outputs: tuple[Output, ...]) -> "Cheapest":
        if outputs == self.program.outputs:
            return self
        return Cheapest(replace(self.program, outputs=outputs), self._bond)


def _time(method: Method, partners: int = 0) -> float:
    if isinstance(method, Simulator):
        return method.multiply_adds() + partners * 2**method.program.n_qubits
    if isinstance(method, LightCones):
        return method.multiply_adds() + _FOR_EACH_CONE * method.n_cones
    fixed = _FOR_EACH_CHAIN_GATE * method.n_blocks + partners * method.overlap_multiply_adds()
    return fixed + _CHAIN_SLOWNESS * method.multiply_adds()
