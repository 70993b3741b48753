"""Zip files whose bytes depend on no time, mode or order."""

import io
import stat
import zipfile
import zlib
from collections.abc import Mapping

from qreferee.errors import FreezeError
from qreferee.store.layout import is_contained

_PACKAGE = "qreferee/"
# Only the package is compressed, and it is far smaller than this.
_MOST_SAVED_BYTES = 32_000_000


def member(name: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    info.create_system, info.external_attr = 3, (stat.S_IFREG | 0o644) << 16
    return info


def make_archive(members: Mapping[str, bytes]) -> bytes:
    """Every freeze carries the package, so it is compressed. Users' files are stored whole."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(members):
            method = zipfile.ZIP_DEFLATED if name.startswith(_PACKAGE) else zipfile.ZIP_STORED
            archive.writestr(member(name), members[name], method, compresslevel=9)
    return buffer.getvalue()


def archive_members(data: bytes, origin: object) -> dict[str, bytes]:
    """Read an archive, refusing any that `make_archive` could not have written."""
    members: dict[str, bytes] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(info.file_size for info in archive.infolist()) > len(data) + _MOST_SAVED_BYTES:
                raise FreezeError(f"{origin} unpacks to far more than its own size.")
            for info in archive.infolist():
                name, regular = info.filename, stat.S_ISREG(info.external_attr >> 16)
                if name in members or not regular or not is_contained(name):
                    raise FreezeError(f"{origin} has an unsafe or repeated member: {name!r}")
                members[name] = archive.read(info)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FreezeError(f"{origin} cannot be read: {error}") from None
    return members
