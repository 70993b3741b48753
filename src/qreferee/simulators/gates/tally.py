"""Code that turns a setting's probabilities into its readings, and readings into outputs."""

from collections.abc import Mapping, Sequence

import numpy as np

from qreferee.simulators.gates.affine import Affine, mask_of
from qreferee.simulators.gates.arithmetic import Arithmetic
from qreferee.simulators.gates.assembler import ROW, Register
from qreferee.simulators.gates.machine import opcodes as codes
from qreferee.simulators.gates.program import Output, PauliSum, State, Wires, width_of
from qreferee.simulators.gates.settings import PauliString, Reading, Setting, pauli_string
from qreferee.simulators.gates.walsh import add_signed_sums, signed_sum_table

Results = dict[Reading | State, Register]


class Tally:
    """Reads a table of probabilities, in which bit j is `wires[j]`. This spoils the table."""

    def __init__(self, code: Arithmetic, setting: Setting, wires: Wires) -> None:
        self._code, self._setting, self._wires = code, setting, wires
        self._size = 2 ** len(wires)
        self._means: dict[int, Register] = {}
        self._marginals: dict[Reading, tuple[Register, tuple[int, ...]]] = {}

    def read(self, table: Register, sources: int) -> Results:
        """The registers of each reading. A Hermitian's hold its eigenvalues' probabilities."""
        code, results = self._code, Results()
        for reading in self._setting.readings:
            bits = [self._wires.index(wire) for wire in reversed(reading.wires)]
            if isinstance(reading, PauliString):
                results[reading] = self._means[mask_of(bits)] = code.zeros(1, sources)
            else:
                results[reading] = out = code.zeros(2 ** len(bits), sources)
                words = code.map_words(Affine.picking(bits, len(self._wires)))
                self._marginals[reading] = out, words
                code.emit(ROW, codes.ADD_SCATTERED, table, out, *words)
        add_signed_sums(code, table, self._size, self._means)
        return results

    def read_back(self, table: Register) -> None:
        """Fill a table with the adjoints of the probabilities."""
        code = self._code
        pulls = {mask: code.adjoint(mean) for mask, mean in self._means.items()}
        signed_sum_table(code, table, self._size, pulls)
        if not pulls:
            code.emit(ROW, codes.CLEAR, table, self._size)
        for reading, (out, words) in self._marginals.items():
            pull = code.adjoint(out, 2 ** len(reading.wires))
            code.emit(ROW, codes.ADD_GATHERED, table, pull, *words)


def with_expectations(code: Arithmetic, setting: Setting, results: Results) -> Results:
    """The same results, with each Hermitian's probabilities replaced by its expectation."""
    return results | {
        reading: code.inner_product(results[reading], code.constants(values), len(values))
        for reading, values in setting.eigenvalues.items()
    }


def output_runs(
    code: Arithmetic, outputs: Sequence[Output], results: Mapping[Reading | State, Register]
) -> list[tuple[Register, int]]:
    """Where each output is, and how many registers it fills."""
    known = {PauliString("", ()): code.one, **results}

    def start(output: Output) -> Register:
        if not isinstance(output, PauliSum):
            return known[output]
        return code.weighted_sum(
            [(known[pauli_string(*term[1:])], term[0]) for term in output.terms]
        )

    return [(start(output), width_of(output)) for output in outputs]


def registers_of(runs: Sequence[tuple[Register, int]]) -> np.ndarray:
    return np.concatenate([np.arange(0), *(np.arange(start, start + size) for start, size in runs)])
