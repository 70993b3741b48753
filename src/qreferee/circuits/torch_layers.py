"""Find PennyLane's TorchLayers in a Torch module, without importing either library."""

from typing import Any


def is_quantum_layer(value: Any) -> bool:
    return hasattr(value, "qnode") and hasattr(value, "qnode_weights")


def quantum_layers(module: Any) -> dict[str, Any]:
    """The TorchLayers within a module, by their dotted names. Anything else has none."""
    modules = module.named_modules() if hasattr(module, "named_modules") else ()
    return {name: layer for name, layer in modules if is_quantum_layer(layer)}
