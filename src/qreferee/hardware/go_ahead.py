"""Leave to spend shots. One command gives it, for one study in one folder, until it ends.

It travels in the environment of that command's jobs, so no protocol or bundle can hold it.
"""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

from qreferee.hardware.service import DeviceError
from qreferee.store.layout import Study

_VARIABLE = "QREFEREE_GO_AHEAD"
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


@dataclass(frozen=True)
class GoAhead:
    """The user's consent to send jobs to an address.

    `shot_budget` bounds all that the study has ever asked for. `wait` is seconds per job.
    """

    address: str
    shot_budget: int
    wait: float

    def check_origins(self, addresses: Iterable[str]) -> None:
        """Refuse stored counts from another server, which may have been a stand-in."""
        if others := set(addresses) - {self.address}:
            raise DeviceError(
                f"This study has counts from {min(others)!r}, which cannot stand for those of "
                f"{self.address!r}. They are kept, and nothing more is sent. To go on with them, "
                "give their address in --url. To measure anew, copy the protocol to another name."
            )


def checked_address(address: str) -> str:
    """The token is sent there, and the address itself is stored and shown."""
    try:
        parts = urlsplit(address)
        secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in _LOOPBACK)
        plain = parts.hostname and not ("@" in parts.netloc or parts.query or parts.fragment)
    except ValueError:
        secure = plain = False
    if not (secure and plain):
        raise DeviceError(
            "The cloud's address must start with https:// (or http:// on this machine), and hold "
            "no user name, password or query. Mend --url or QREFEREE_CLOUD_URL."
        )
    return address.rstrip("/")


@contextmanager
def granting(study: Study, go_ahead: GoAhead) -> Iterator[None]:
    os.environ[_VARIABLE] = json.dumps({str(study.results.resolve()): asdict(go_ahead)})
    try:
        yield
    finally:
        del os.environ[_VARIABLE]


def granted(study: Study) -> GoAhead | None:
    given = json.loads(os.environ.get(_VARIABLE, "{}")).get(str(study.results.resolve()))
    return given and GoAhead(**given)
