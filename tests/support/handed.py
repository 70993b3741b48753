"""Objects as `referee` is handed them, for tests of single arms."""

from pathlib import Path

import pandas as pd

from qreferee.datasets.source import Profile
from qreferee.models.contract import Request, Shape
from qreferee.models.users.kinds import subject_of
from qreferee.models.users.origins import HANDED_OVER, InProgram

OBJECTS = {}


def handed(value, **options):
    """The `code` by which an arm names the object."""
    code = f"{HANDED_OVER}object{len(OBJECTS)}"
    OBJECTS[code] = InProgram(value, **options)
    return code


def request_for(rows, inputs, width=1, task="regression", seed=0, **more):
    return Request(Shape(rows, inputs, width), seed, task, Path(), OBJECTS, **more)


def subject(code, rows, task="regression", kind=None, folder=Path(), series=False, **keys):
    profile = Profile(identity="", task=task, rows=len(rows), held_back=0, inputs=1, classes=2)
    where = {"folder": folder, "objects": OBJECTS, "series": series}
    return subject_of({"code": code, **keys}, pd.DataFrame(rows), profile, kind, **where)


def entangles(found):
    return any("Its entanglement" in note for note in found.notes)
