"""Where a study's files live within a project folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from qreferee.errors import ArtifactError, ProtocolError
from qreferee.names import NAME_RULE, is_name
from qreferee.store.atomic import write_atomically
from qreferee.store.stage_table import STAGES

# Each study is also a Snakemake target, beside these.
_RULE_NAMES = {"all", "publish", "tables", "verify", *STAGES}
DRAFTED_ROWS = "drafted_rows"
PREDICTIONS = "predictions.parquet"
KEEP_LINE_ENDS = b"* -text\n"


@dataclass(frozen=True)
class Study:
    project: Path
    name: str

    def __post_init__(self) -> None:
        if not is_name(self.name):
            raise ProtocolError(
                f"'{self.name}' cannot name a study: {NAME_RULE}. NAME is config/NAME.yaml."
            )
        if self.name in _RULE_NAMES:
            raise ProtocolError(f"'{self.name}' names a rule of the workflow. Rename the study.")

    @property
    def protocol(self) -> Path:
        return self.project / "config" / f"{self.name}.yaml"

    @property
    def frozen(self) -> Path:
        return self.project / "frozen_source" / self.name

    @property
    def results(self) -> Path:
        return self.project / "results" / self.name

    @property
    def manifest(self) -> Path:
        return self.results / "manifest.json"

    @property
    def scratch(self) -> Path:
        """Locks, logs, the current plan and files set aside. No result depends on it."""
        return self.project / ".qreferee" / self.name

    @property
    def counts(self) -> Path:
        """Raw counts from devices. Nothing can rebuild them."""
        return self.results / "counts"

    def scratch_file(self, path: str | Path) -> Path:
        return within(self.project, self.scratch.relative_to(self.project) / path)

    def artifact(self, reference: str) -> Path:
        return self.results / artifact_path(reference)


def require_protocol(study: Study) -> Path:
    if not study.protocol.is_file():
        others = ", ".join(other.name for other in studies_in(study.project, "config/*.yaml"))
        hint = f"The studies here are: {others}." if others else "`qreferee init` writes one."
        raise ProtocolError(f"There is no protocol {study.protocol}. {hint}")
    return study.protocol


def artifact_path(reference: str) -> str:
    """Where the artifact "<name>/<key>" lies within a study's results."""
    return f"artifacts/{reference}.parquet"


def studies_in(project: Path, *patterns: str) -> list[Study]:
    """The studies named by what matches a pattern, such as "config/*.yaml" or "results/*/"."""
    paths = (path for pattern in patterns for path in project.glob(pattern))
    names = sorted({path.name.removesuffix(".yaml") for path in paths})
    return [Study(project, name) for name in names if is_name(name) and name not in _RULE_NAMES]


def is_contained(path: str) -> bool:
    """Whether a relative POSIX path from a stranger's file stays inside its folder."""
    parts = path.split("/")
    return path.isprintable() and not {"\\", ":"} & set(path) and not {"", ".", ".."} & set(parts)


def within(folder: Path, path: str | Path) -> Path:
    """A place to write below `folder`, unless a link on the way leads out of it."""
    parent = (folder / path).parent
    if not Path(os.path.realpath(parent)).is_relative_to(os.path.realpath(folder)):
        raise ArtifactError(
            f"{parent} is reached by a link that leads out of {folder.absolute()}, so nothing "
            "there is touched. Replace the link with a folder."
        )
    return folder / path


def keep_line_ends(folder: Path) -> None:
    """Tell git not to convert line ends below `folder`, which would change digests."""
    if not (folder / ".gitattributes").exists():
        write_atomically(folder / ".gitattributes", KEEP_LINE_ENDS)
