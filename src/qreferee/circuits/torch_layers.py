"""Find PennyLane's TorchLayers in a Torch module, without importing either library."""

from typing import Any

from qreferee.errors import ModelError


def is_quantum_layer(value: Any) -> bool:
    return hasattr(value, "qnode") and hasattr(value, "qnode_weights")


def check_runs_only_its_qnode(layer: Any) -> None:
    """A subclass's own `forward` could change the inputs or outputs, and is never called here."""
    owner = next((kind for kind in type(layer).__mro__ if "forward" in vars(kind)), None)
    if owner and not owner.__module__.startswith("pennylane."):
        raise ModelError(
            f"{owner.__name__} is a TorchLayer with a `forward` of its own, which cannot be read. "
            "Move what it adds into the QNode, or into a module that holds a plain TorchLayer."
        )


def quantum_layers(module: Any) -> dict[str, Any]:
    """The TorchLayers within a module, by their dotted names. Anything else has none."""
    modules = module.named_modules() if hasattr(module, "named_modules") else ()
    return {name: layer for name, layer in modules if is_quantum_layer(layer)}
