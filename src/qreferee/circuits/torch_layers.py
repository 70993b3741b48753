"""Find PennyLane's TorchLayers in a Torch module, without importing either library."""

from typing import Any

from qreferee.errors import ModelError


def is_quantum_layer(value: Any) -> bool:
    return hasattr(value, "qnode") and hasattr(value, "qnode_weights")


def has_its_own_forward(layer: Any) -> bool:
    """Whether a user's subclass has made a library's quantum layer into more than a circuit."""
    owner = next((kind for kind in type(layer).__mro__ if "forward" in vars(kind)), None)
    return owner is not None and owner.__module__.partition(".")[0] not in ("pennylane", "merlin")


def check_runs_only_its_qnode(layer: Any) -> None:
    """A subclass's own `forward` could change the inputs or outputs, and is never called here."""
    if has_its_own_forward(layer):
        name = type(layer).__name__
        raise ModelError(
            f"{name} is a TorchLayer with a `forward` of its own, which cannot be read. "
            "Move what it adds into the QNode, or into a module that holds a plain TorchLayer."
        )


def quantum_layers(module: Any) -> dict[str, Any]:
    """The TorchLayers within a module, by their dotted names. Anything else has none."""
    modules = module.named_modules() if hasattr(module, "named_modules") else ()
    return {name: layer for name, layer in modules if is_quantum_layer(layer)}
