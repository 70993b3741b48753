"""The values of expressions and their derivatives, from the interpreter that gate circuits use."""

from functools import cached_property

import numpy as np

from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import INPUTS, WEIGHTS
from qreferee.simulators.gates.expressions import Node
from qreferee.simulators.gates.routine import Routine
from qreferee.simulators.photonic.optics import Optics


class Angles:
    """Some nodes of an interferometer's expressions. None stands for an angle of 0."""

    def __init__(self, optics: Optics, nodes: list[Node | None]) -> None:
        self._optics, self._nodes = optics, nodes

    def values(self, x: np.ndarray, w: np.ndarray) -> np.ndarray:
        """(rows, nodes)."""
        return self._forward.outputs(x, w, 1)

    def gradients(
        self, x: np.ndarray, w: np.ndarray, cotangent: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The derivatives of sum(cotangent × values) by the weights, and by the inputs."""
        return self._backward.gradients(x, w, cotangent, 1)

    def _assembled(self, wanted: int) -> tuple[Arithmetic, list[int | None]]:
        code = Arithmetic(self._optics.n_inputs, self._optics.n_weights, wanted)
        present = [node for node in self._nodes if node is not None]
        registers = code.evaluate(self._optics.expressions, present)
        return code, [None if node is None else registers[node] for node in self._nodes]

    @cached_property
    def _forward(self) -> Routine:
        code, registers = self._assembled(0)
        outputs = [code.zero if register is None else register for register in registers]
        return Routine(code, len(outputs), np.array(outputs, int))

    @cached_property
    def _backward(self) -> Routine:
        code, registers = self._assembled(WEIGHTS | INPUTS)
        pulls = [code.discard if each is None else code.adjoint(each) for each in registers]
        code.differentiate()
        return Routine(code, len(pulls), code.input_adjoints + np.arange(code.n_inputs), pulls)
