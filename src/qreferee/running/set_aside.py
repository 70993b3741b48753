"""A result that is not as it was written may hold someone's work, so it is moved, not deleted."""

import os
import shutil
import sys
from itertools import count
from pathlib import Path

from qreferee.store.atomic import write_atomically
from qreferee.store.digests import digest_bytes, digest_file
from qreferee.store.layout import Study, within

SET_ASIDE = "set-aside"


def set_aside(study: Study, path: str) -> None:
    places = (study.scratch_file(Path(SET_ASIDE, str(number), path)) for number in count(1))
    target = next(place for place in places if not os.path.lexists(place))
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(study.results / path, target)
    print(f"{study.results / path} is not as it should be; moved to {target}", file=sys.stderr)


def replace_result(study: Study, path: str, data: bytes | None, superseded: str | None) -> None:
    """Give a published file its bytes, or remove it if `data` is None.

    What stands in the way is set aside, unless it has the digest `superseded`.
    """
    file = within(study.results, path)
    found = digest_file(file) if file.is_file() else ""
    if data is not None and found == digest_bytes(data):
        return
    if os.path.lexists(file) and found != superseded:
        set_aside(study, path)
    if data is None:
        file.unlink(missing_ok=True)
    else:
        write_atomically(file, data)
