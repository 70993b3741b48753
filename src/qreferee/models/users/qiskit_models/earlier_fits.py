"""The steps of a model that were fitted on labels before it was handed over."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import get_tags

from qreferee.models.users.qiskit_models.copying import found_in


class EarlierFits:
    """It is made before a model's fit, and says afterwards which steps that fit left alone."""

    def __init__(self, model: Any) -> None:
        self._before = [(step, vars(step).copy()) for step in found_in(model, _has_seen_labels)]

    def kept_in(self, model: Any) -> list[str]:
        """The names of their classes. A step may also have been replaced by a new one."""
        unchanged = {
            id(step)
            for step, before in self._before
            if before.keys() == vars(step).keys()
            and all(value is vars(step)[name] for name, value in before.items())
        }
        kept = found_in(model, lambda value: id(value) in unchanged) if unchanged else ()
        return [type(step).__name__ for step in kept]


def _has_seen_labels(value: Any) -> bool:
    """scikit-learn marks what a fit has learned by an underscore at the end of its name."""
    if not (isinstance(value, BaseEstimator) and any(name.endswith("_") for name in vars(value))):
        return False
    # A selector's tags say that it can do without labels, and the user's own steps have no tags.
    is_users = not type(value).__module__.startswith("sklearn.")
    return is_users or isinstance(value, SelectorMixin) or get_tags(value).target_tags.required
