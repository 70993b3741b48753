"""What each arm of an experiment is to a model under test."""

from qreferee.evaluation.experiment import Experiment
from qreferee.models.contract import ComparisonKind


def kind_of(experiment: Experiment, arm: str, subject: str) -> ComparisonKind | None:
    """None for another model under test, for its twins, and for a control of no known kind."""
    variant, tested = (experiment.all_variants[name][0] for name in (arm, subject))
    model = variant.typical_model
    if variant.role == "challenger":
        return "challenger"
    codes = {each.fixed.get("code") for each in (variant, tested)} - {None}
    if variant.role == "quantum" or (len(codes) > 1 and model.is_derived):
        return None
    if variant.role == "classical":
        return "matched"
    if model.is_twin:
        return "unentangled"
    keys = {"model": variant.model, **variant.fixed}
    for recipe in tested.typical_model.comparisons():
        if recipe.entry.items() <= keys.items():
            return recipe.kind
    is_same_code = len(codes) == 1 and "code" in variant.fixed
    return "approximation" if is_same_code and (keys.get("exact") or keys.get("bond")) else None


def arms_of_kind(experiment: Experiment, subject: str, *kinds: ComparisonKind) -> list[str]:
    return [arm for arm in experiment.arms if kind_of(experiment, arm, subject) in kinds]
