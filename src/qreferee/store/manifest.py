"""The manifest: every file of a finished study, with its digests."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from qreferee.errors import ArtifactError, FormatError
from qreferee.store.digests import digest_file, digest_json, readable_json, sealed
from qreferee.store.faults import MALFORMED
from qreferee.store.layout import Study, artifact_path, is_contained

FORMAT = 1
State = Literal["intact", "damaged", "missing", "omitted", "unlisted"]


@dataclass(frozen=True)
class Entry:
    """A file's digests: `sha256` of its bytes, and `content` of its values (None for timings)."""

    sha256: str
    content: str | None
    required: bool


@dataclass(frozen=True)
class Manifest:
    """The files of a finished study, by path within its results. `freeze` is None for a draft."""

    study: str
    freeze: str | None
    plan: str
    files: dict[str, Entry]

    def to_bytes(self) -> bytes:
        return readable_json(sealed({"format": FORMAT, **asdict(self)}))

    @property
    def digest(self) -> str:
        """Of the logical content, so that rebuilding a file to the same values keeps it."""
        contents = {path: [entry.content, entry.required] for path, entry in self.files.items()}
        return digest_json([self.study, self.freeze, self.plan, contents])

    @property
    def published(self) -> dict[str, Entry]:
        """The files with fixed names: tables, figures, the report and so on."""
        stored = ("artifacts/", "counts/")
        return {p: entry for p, entry in self.files.items() if not p.startswith(stored)}

    def content(self, reference: str) -> str | None:
        entry = self.files.get(artifact_path(reference))
        return entry.content if entry else None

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
    except MALFORMED:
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
        try:
            if not file.exists():
                return "missing" if entry.required else "omitted"
            return "intact" if file.is_file() and digest_file(file) == entry.sha256 else "damaged"
        except OSError:
            return "damaged"

    with ThreadPoolExecutor(max_workers=4) as threads:
        states = dict(zip(manifest.files, threads.map(state, manifest.files), strict=True))
    for path in exhibit_files(study):
        states.setdefault(path, "unlisted")
    return states


def exhibit_files(study: Study) -> list[str]:
    """Whatever lies where a paper would look for a table or a figure."""
    # macOS leaves a hidden "._NAME" beside each file that it copies to a foreign disk.
    files = (*study.results.glob("tables/[!.]*.tex"), *study.results.glob("figures/[!.]*.pdf"))
    return sorted(file.relative_to(study.results).as_posix() for file in files)
