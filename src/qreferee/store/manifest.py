"""The manifest: every file of a finished study, with its digests."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from qreferee.errors import ArtifactError, FormatError
from qreferee.store.digests import digest_bytes, digest_file, readable_json, sealed
from qreferee.store.layout import Study, is_contained

FORMAT = 1
State = Literal["intact", "damaged", "missing", "omitted", "unlisted"]


@dataclass(frozen=True)
class Entry:
    """`sha256` is of the bytes. `content` is of the logical content, and None for timings."""

    sha256: str
    content: str | None
    required: bool


@dataclass(frozen=True)
class Manifest:
    """`freeze` is None for a draft. `files` is keyed by path within the study's results."""

    study: str
    freeze: str | None
    plan: str
    files: dict[str, Entry]

    def to_bytes(self) -> bytes:
        return readable_json(sealed({"format": FORMAT, **asdict(self)}))

    @property
    def digest(self) -> str:
        return digest_bytes(self.to_bytes())

    @property
    def references(self) -> list[str]:
        """Every listed artifact, as "<name>/<key>"."""
        paths = (Path(path) for path in self.files if path.startswith("artifacts/"))
        return [f"{path.parent.name}/{path.stem}" for path in paths]

    def artifact(self, name: str) -> str:
        """The reference of the one artifact with that name."""
        found = [reference for reference in self.references if reference.startswith(f"{name}/")]
        if len(found) != 1:
            raise ArtifactError(
                f"The manifest of {self.study} lists {len(found)} {name} artifacts."
            )
        return found[0]


def read_manifest(study: Study) -> Manifest:
    if not study.manifest.is_file():
        raise ArtifactError(f"{study.manifest} is missing. Run `qreferee run {study.name}`.")
    stored = study.manifest.read_bytes()
    try:
        record = json.loads(stored)
        if record == sealed(record) and record["format"] != FORMAT:
            raise FormatError(study.manifest, record["format"])
        files = {path: Entry(**entry) for path, entry in record["files"].items()}
        manifest = Manifest(record["study"], record["freeze"], record["plan"], files)
        if manifest.to_bytes() == stored and all(map(is_contained, files)):
            return manifest
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise ArtifactError(f"{study.manifest} is damaged. Run the study again to rebuild it.")


def intact_manifest(study: Study) -> Manifest | None:
    try:
        return read_manifest(study)
    except ArtifactError:
        return None


def survey(study: Study, manifest: Manifest) -> dict[str, State]:
    """The state of each listed file, and of any table or figure that passes for a listed one."""

    def state(path: str) -> State:
        file, entry = study.results / path, manifest.files[path]
        if not file.exists():
            return "missing" if entry.required else "omitted"
        return "intact" if file.is_file() and digest_file(file) == entry.sha256 else "damaged"

    with ThreadPoolExecutor(max_workers=4) as threads:
        states = dict(zip(manifest.files, threads.map(state, manifest.files), strict=True))
    for pattern in ("tables/*.tex", "figures/*.pdf"):
        for file in sorted(study.results.glob(pattern)):
            states.setdefault(file.relative_to(study.results).as_posix(), "unlisted")
    return states
