"""Zip files whose bytes depend on nothing but their members' names and bytes."""

import io
import stat
import zipfile
import zlib
from collections.abc import Mapping

from qreferee.errors import FreezeError
from qreferee.store.layout import is_contained


def member(name: str) -> zipfile.ZipInfo:
    info = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
    info.create_system, info.external_attr = 3, (stat.S_IFREG | 0o644) << 16
    return info


def make_archive(members: Mapping[str, bytes]) -> bytes:
    """Members are stored whole, since compressors differ between versions."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(members):
            archive.writestr(member(name), members[name])
    return buffer.getvalue()


def archive_members(data: bytes, origin: object) -> dict[str, bytes]:
    """Read an archive, refusing any that `make_archive` could not have written."""
    members: dict[str, bytes] = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(info.file_size for info in archive.infolist()) > len(data):
                raise FreezeError(f"{origin} unpacks to more than its own size.")
            for info in archive.infolist():
                name, regular = info.filename, stat.S_ISREG(info.external_attr >> 16)
                if name in members or not regular or not is_contained(name):
                    raise FreezeError(f"{origin} has an unsafe or repeated member: {name!r}")
                members[name] = archive.read(info)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FreezeError(f"{origin} cannot be read: {error}") from None
    return members
