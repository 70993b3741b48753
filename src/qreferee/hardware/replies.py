"""What a refusal to create a job means, by version 2.8 of Quandela's OpenAPI description.

The service has no error codes, so its sentences tell apart the cases of one HTTP status.
"""

import re

from qreferee.hardware.service import Busy, DeviceError, Refused

_NOTHING_CREATED = (401, 402, 403, 404, 413, 422)
# Both pass when the account's other jobs end.
_NO_ROOM = re.compile(r"Cannot create more than \d+ jobs|credits are reserved by", re.IGNORECASE)
_DOCUMENTED_400 = re.compile(
    r"Invalid (payload|platform|max_shots|iterator)|Require platform_id|Create job disabled"
    r"|Max shots must|Max.duration (must|too large|.* exceeds)|is not available on platform"
    r"|process_id is existed",
    re.IGNORECASE,
)


def failure_to_create(code: int | None, words: str) -> type[DeviceError]:
    """The error to raise. An undocumented 400 leaves open whether a job was created."""
    if code == 429 or (code in (400, 401) and _NO_ROOM.search(words)):
        return Busy
    if code in _NOTHING_CREATED or (code == 400 and _DOCUMENTED_400.search(words)):
        return Refused
    return DeviceError
