"""A call of Qiskit's TorchConnector or of MerLin's QuantumLayer, as a call of a part."""

from typing import Any

import torch
from torch import Tensor

from qreferee.circuits.circuit import Circuit
from qreferee.errors import ModelError
from qreferee.hybrids.parts import Part, check_agreement
from qreferee.hybrids.swap import Readings, Swap

_ROWS_CHECKED = 3


def call_connector(swap: Swap, connector: Any, input_data: Tensor | None = None) -> Any:
    readings, network = swap.readings, connector.neural_network
    x = torch.zeros(0) if input_data is None else input_data
    if x.shape[-1] != network.num_inputs:
        return NotImplemented
    name = readings.remembered(connector, lambda: readings.name_of(connector))
    part = readings.read((connector, network), name, lambda: _read_connector(readings, connector))
    if part is None:
        return NotImplemented
    # Without `input_gradients`, Qiskit passes no gradient to the layers in front.
    rows = x if network.input_gradients else x.detach()
    rows = rows if x.dim() == 2 else rows.reshape(x.shape[:-1].numel(), x.shape[-1])
    outputs = swap.run(part, [rows], [connector.weight])
    return outputs.reshape(*x.shape[:-1], *network.output_shape)


def _read_connector(readings: Readings, connector: Any) -> Part:
    from qreferee.circuits.qiskit_networks import execution_of, read_network

    if connector.sparse:
        raise ModelError("it returns sparse tensors. Give it `sparse=False`.")
    circuit = read_network(network := connector.neural_network)
    ideal = read_network(network, ideal=True) if execution_of(network).noise else None

    def under(noise: Any) -> Circuit:
        return read_network(network, noise=noise)

    return readings.added(Part(readings.name_of(connector), circuit, torch.float32, ideal, under))


def call_merlin_layer(swap: Swap, layer: Any, *inputs: Any, **options: Any) -> Any:
    readings, shots = swap.readings, options.get("shots") or None
    name = readings.remembered(layer, lambda: readings.name_of(layer))
    if not all(isinstance(each, Tensor) and each.is_floating_point() for each in inputs):
        readings.leave(name, "it is given a state, and not angles.")
        return NotImplemented
    rows = [each if each.dim() == 2 else each.reshape(-1, each.shape[-1]) for each in inputs]
    key = layer, shots, layer.dtype, str(layer.input_state)
    part = readings.read(key, name, lambda: _read_merlin_layer(readings, layer, rows, shots))
    if part is None:
        return NotImplemented
    return swap.run(part, rows, list(layer.parameters()))


def _read_merlin_layer(readings: Readings, layer: Any, rows: list[Tensor], shots: Any) -> Part:
    from merlin import QuantumLayer

    if shots and readings.lenient:
        raise ModelError("it is called with shots.")
    # Whatever a subclass adds to `forward` runs around this call, and is no part of the circuit.
    plain = object.__new__(QuantumLayer)
    vars(plain).update({name: value for name, value in vars(layer).items() if name != "forward"})
    circuit, sample = Circuit(plain), [each[:_ROWS_CHECKED] for each in rows]
    circuit.shots = shots
    with torch.no_grad():
        example = QuantumLayer.forward(layer, *sample)
    if not isinstance(example, Tensor) or example.is_complex():
        raise ModelError("it returns a state, and not probabilities or expectations.")
    expected = torch.atleast_2d(example).numpy(force=True)
    check_agreement(circuit, sample, list(layer.parameters()), expected)
    return readings.added(Part(readings.name_of(layer), circuit, example.dtype))
