"""What a report calls an arm."""

from collections import Counter
from collections.abc import Iterable

from qreferee.evaluation.experiment import Experiment

# The names that a first protocol gives, which say less than a description does.
_UNCHOSEN = ("circuit", "model", "device")
_WITHOUT_ARTICLE = ("s", "ing", "regression", "ridge", "persistence", "elsewhere", "evolution")


def arm_labels(experiment: Experiment) -> dict[str, str]:
    """Each arm in words. A model under test keeps a name that the user chose for it."""
    first = {arm: variants[0] for arm, variants in experiment.all_variants.items() if variants}
    named = {
        arm: variant.fixed.get("code")
        for arm, variant in first.items()
        if variant.role == "quantum" and arm not in (*_UNCHOSEN, variant.model)
    }
    labels = {}
    for arm, variant in first.items():
        label, code = variant.typical_model.described(), variant.fixed.get("code")
        label = "the device" if arm == "device" and variant.role == "quantum" else label
        if owner := next((name for name in named if code and named[name] == code), None):
            for noun in ("the circuit", "the model", variant.declaration.label):
                label = label.replace(noun, owner, 1)
        is_theirs = code and variant.role != "control" and not variant.typical_model.is_derived
        labels[arm] = arm if arm in named or (is_theirs and variant.role != "quantum") else label
    repeats = Counter(labels.values())
    marked = {
        arm: label + _distinction(arm, experiment, named) * (repeats[label] > 1)
        for arm, label in labels.items()
    }
    repeats = Counter(marked.values())
    return {arm: f"{labels[arm]} ({arm})" if repeats[m] > 1 else m for arm, m in marked.items()}


def _distinction(arm: str, experiment: Experiment, subjects: Iterable[str]) -> str:
    """What tells an arm from others of the same model: whose rival it is, or its size."""
    if owner := next((name for name in subjects if arm.startswith(f"{name}_")), None):
        return f" for {owner}"
    width = experiment.arms[arm].width
    return f" of size {width}" if width else ""


def in_prose(experiment: Experiment) -> dict[str, str]:
    """The same, with an article where a sentence needs one."""
    return {
        arm: label if _needs_no_article(arm, label, experiment) else f"the {label}"
        for arm, label in arm_labels(experiment).items()
    }


def _needs_no_article(arm: str, label: str, experiment: Experiment) -> bool:
    own = experiment.all_variants[arm][0].declaration.label
    is_built_in = label.startswith(own) and not own.startswith("the ")
    return not is_built_in or own.endswith(_WITHOUT_ARTICLE)


def capitalised(words: str, experiment: Experiment) -> str:
    """For the start of a sentence. A name that the user chose keeps its spelling."""
    first = words.split()[0].removesuffix("'s")
    return words if first in experiment.arms else words[0].upper() + words[1:]
