"""Find a built-in set's files in the mirror or the project, or download them, by checksum.

A checksum is written "md5:HEX" or "sha256:HEX".
"""

import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from qreferee.errors import DataError

MIRROR_VARIABLE = "QREFEREE_DATA"
TIMEOUT_SECONDS = 30


class DataUnavailable(DataError):
    """A data set is not at hand and cannot be downloaded. Nothing is known to be damaged."""


def find(folder: str, name: str, checksums: Sequence[str], project: Path) -> Path | None:
    """The file in the mirror or else the project, which must have one of `checksums`."""
    mirror = os.environ.get(MIRROR_VARIABLE)
    roots = [Path(mirror).expanduser()] if mirror else []
    for root in [*roots, project / "data"]:
        path = root / folder / name
        if not path.is_file():
            continue
        if not any(_matches(path, checksum) for checksum in checksums):
            raise DataError(
                f"{path} is damaged or is another file: its checksum is not "
                f"{' or '.join(checksums)}. Replace it or delete it."
            )
        return path
    return None


def fetch(folder: str, name: str, urls: Sequence[str], checksum: str, project: Path) -> Path:
    """Find the file, or download it to `data/<folder>/` from the first of `urls` that has it."""
    from filelock import FileLock

    if found := find(folder, name, [checksum], project):
        return found
    path = project / "data" / folder / name
    workspace = project / ".qreferee" / "downloads"
    try:
        workspace.mkdir(parents=True, exist_ok=True)
        with FileLock(workspace / f"{folder}-{name}.lock"):
            # Another job may have finished the download while this one waited.
            failures = [] if path.is_file() else _download(urls, checksum, path)
    except OSError as error:
        raise DataError(f"Cannot save {path}: {error}.") from error
    if not path.is_file():
        raise DataUnavailable(
            f"{name} is not at hand and could not be downloaded from {' or '.join(failures)}. "
            f"Get it another way ({checksum}) and put it in {path.parent}, or in the folder "
            f"{folder} under the one that {MIRROR_VARIABLE} names."
        )
    return path


def _download(urls: Sequence[str], checksum: str, path: Path) -> list[str]:
    """Put a checked file at `path`, or nothing. Return the addresses that failed, and why."""
    import pooch
    from requests import HTTPError, RequestException

    # A fixed name lets the next attempt clear what a killed one left.
    staging = path.with_name(f".{path.name}.partial")
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
    failures = []
    try:
        for url in urls:
            try:
                pooch.retrieve(url, checksum, path.name, staging, downloader=downloader)
            except HTTPError as error:
                failures.append(f"{url} (HTTP status {getattr(error.response, 'status_code', 0)})")
            except RequestException:
                failures.append(f"{url} (no connection, or it broke off)")
            except ValueError:
                failures.append(f"{url} (what it sent has another checksum)")
            else:
                (staging / path.name).replace(path)
                break
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    return failures


def _matches(path: Path, checksum: str) -> bool:
    algorithm, expected = checksum.split(":")
    try:
        with path.open("rb") as stream:
            digest = hashlib.file_digest(
                stream, lambda: hashlib.new(algorithm, usedforsecurity=False)
            )
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror}.") from error
    return digest.hexdigest() == expected
