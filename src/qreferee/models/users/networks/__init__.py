"""A user's Torch module on trial: the same module and training, with its quantum parts replaced."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qreferee.models.subject import Subject
    from qreferee.models.users.examination import Examination


def examine(found: Any, examination: "Examination") -> "Subject | None":
    from qreferee.models.users.code import is_from

    if not is_from(found, "torch", "Module"):
        return None
    from qreferee.models.users.networks.examining import examine_module

    return examine_module(found, examination)
