"""A freeze's folder, read as bytes: nothing in it is imported or run here."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from qreferee.errors import FormatError, FreezeError
from qreferee.store.archive import archive_members
from qreferee.store.digests import digest_bytes, digest_file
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
HISTORY = "history"


@dataclass(frozen=True)
class Fault:
    """`state` is damaged, missing, unlisted or changed."""

    state: str
    path: Path
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.state}: {self.path}" + (f" ({self.detail})" if self.detail else "")


def freeze_digest(folder: Path) -> str:
    """The digest to cite. It is that of SHA256SUMS, which lists every other file."""
    return digest_file(folder / SUMS)


def files_in(folder: Path) -> dict[str, Path]:
    # File managers leave hidden files behind, and a freeze has none of its own.
    found = (path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    return {path.relative_to(folder).as_posix(): path for path in found}


def render_sums(digests: dict[str, str]) -> bytes:
    return "".join(f"{digests[name]}  {name}\n" for name in sorted(digests)).encode()


def freeze_faults(folder: Path) -> list[Fault]:
    """Every way in which the folder departs from its SHA256SUMS."""
    files = files_in(folder)
    if (sums := files.pop(SUMS, None)) is None:
        return [Fault("missing", folder / SUMS)]
    text = sums.read_bytes()
    lines = re.findall(rb"^([0-9a-f]{64})  ([\w./-]+)$", text, re.MULTILINE)
    listed = {name.decode(): digest.decode() for digest, name in lines}
    if render_sums(listed) != text or not {RECORD, PLAN, ARCHIVE, TYPED_PROTOCOL} <= set(listed):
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
            lines = "".join(f"\n  {fault}" for fault in faults)
            raise FreezeError(f"{folder} is not as it was frozen. Restore it from a copy.{lines}")
        self.folder, self.digest = folder, freeze_digest(folder)
        self.record: dict[str, Any] = self.json(RECORD)
        if self.record["format"] != FORMAT:
            raise FormatError(folder, self.record["format"])

    def read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def json(self, name: str) -> Any:
        return json.loads(self.read(name))

    @cached_property
    def plan(self) -> Plan:
        return Plan.from_bytes(self.read(PLAN))

    @cached_property
    def source(self) -> dict[str, bytes]:
        if digest_bytes(archive := self.read(ARCHIVE)) != self.record["source"]:
            raise FreezeError(f"{self.folder / ARCHIVE} is not the archive that {RECORD} names.")
        return archive_members(archive, self.folder / ARCHIVE)

    @property
    def earlier(self) -> list[Path]:
        """The folders of the freezes that this one amends, oldest first."""
        return [self.folder / HISTORY / str(n + 1) for n in range(len(self.record["amendments"]))]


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
    if freeze.record["study"] != study.name:
        raise FreezeError(
            f"{study.frozen} was frozen as '{freeze.record['study']}'. Rename it back."
        )
    return freeze
