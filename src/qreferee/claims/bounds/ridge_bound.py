"""The condition that both bounds on an emulator share."""

from qreferee.evaluation.variant import Variant


def check_ridge_features(kind: str, variant: Variant) -> None:
    if variant.family != "features":
        raise ValueError(
            f"arm: '{variant.arm}' has its own readout or solver, and the bound of {kind} is for "
            "ridge on features. Set it against its twins in an equivalence claim."
        )
    if variant.readout != "ridge":
        raise ValueError(f"arm: the bound of {kind} needs `readout: ridge`, not {variant.readout}")
