"""A freeze's folder, read as bytes: nothing in it is imported or run here."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from qreferee.errors import FormatError, FreezeError
from qreferee.store.archive import archive_members
from qreferee.store.digests import digest_bytes, digest_file
from qreferee.store.faults import MALFORMED, Fault, listing
from qreferee.store.jobs import Plan
from qreferee.store.layout import Study

FORMAT = 1
SUMS = "SHA256SUMS"
RECORD = "freeze.json"
PLAN = "plan.json"
ARCHIVE = "source.zip"
SEEDS = "seed_commitment.json"
TYPED_PROTOCOL = "protocol.yaml"
RESOLVED_PROTOCOL = "protocol.json"
STAGE_SOURCE = "stage_source.json"
HISTORY = "history"
USER_FOLDER = "user"
_FILES = {RECORD, PLAN, ARCHIVE, SEEDS, TYPED_PROTOCOL, RESOLVED_PROTOCOL, STAGE_SOURCE}


def freeze_digest(folder: Path) -> str:
    """The digest to cite. It is that of SHA256SUMS, which lists every other file."""
    return digest_file(folder / SUMS)


def files_in(folder: Path) -> dict[str, Path]:
    # File managers leave hidden files behind, and a freeze has none of its own.
    found = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path for path in found}


def render_sums(digests: dict[str, str]) -> bytes:
    return "".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode()


def parse_sums(text: bytes) -> dict[str, str]:
    lines = re.findall(rb"^([0-9a-f]{64})  ([\w./-]+)$", text, re.MULTILINE)
    return {name.decode(): digest.decode() for digest, name in lines}


def freeze_faults(folder: Path) -> list[Fault]:
    """Every way in which the folder departs from its SHA256SUMS."""
    files = files_in(folder)
    if (sums := files.pop(SUMS, None)) is None:
        return [Fault("missing", folder / SUMS)]
    text = sums.read_bytes()
    listed = parse_sums(text)
    if render_sums(listed) != text or not _FILES.issubset(listed):
        converted = "its line ends were converted" if b"\r\n" in text else "it is not as written"
        return [Fault("damaged", sums, converted)]
    faults = [
        Fault("unlisted", files[name], f"not in {SUMS}") for name in files if name not in listed
    ]
    for name, digest in listed.items():
        if name not in files:
            faults.append(Fault("missing", folder / name, f"listed in {SUMS}"))
        elif digest_file(files[name]) != digest:
            faults.append(Fault("damaged", files[name], f"it differs from {SUMS}"))
    return faults


class Freeze:
    """A freeze whose files agree with its SHA256SUMS."""

    def __init__(self, folder: Path) -> None:
        if faults := freeze_faults(folder):
            raise FreezeError(
                f"{folder} is not as it was frozen. Restore it from a copy.{listing(faults)}"
            )
        self.folder, self.digest = folder, freeze_digest(folder)
        try:
            self.record: dict[str, Any] = self.json(RECORD)
            if self.record["format"] != FORMAT:
                raise FormatError(folder, self.record["format"])
            self.study, self.archive_digest = self.record["study"], self.record["source"]
            self.plan = Plan.from_bytes(self.read(PLAN))
            # The folders of the freezes that this one amends, oldest first.
            amended = range(1, len(self.record["amendments"]) + 1)
            self.earlier = [folder / HISTORY / str(number) for number in amended]
        except MALFORMED:
            raise FreezeError(
                f"qreferee did not write the {RECORD} or {PLAN} in {folder}."
            ) from None

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    @cached_property
    def source(self) -> dict[str, bytes]:
        if digest_bytes(archive := self.read(ARCHIVE)) != self.archive_digest:
            raise FreezeError(f"{self.folder / ARCHIVE} is not the archive that {RECORD} names.")
        return archive_members(archive, self.folder / ARCHIVE)


def replaced_folder(study: Study) -> Path:
    """Where a freeze waits while its amendment takes its place."""
    return study.frozen.with_name(f".{study.name}.replaced")


def open_freeze(study: Study) -> Freeze | None:
    """The study's freeze, or None for a draft."""
    if not study.frozen.exists() and replaced_folder(study).exists():
        replaced_folder(study).rename(study.frozen)
    if not study.frozen.exists():
        return None
    freeze = Freeze(study.frozen)
    if freeze.study != study.name:
        raise FreezeError(f"{study.frozen} was frozen as {freeze.study!r}. Rename it back.")
    return freeze
