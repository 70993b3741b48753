"""One zip that holds a verified study, laid out as a project."""

import shutil
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.running.privacy import per_row_files
from qreferee.running.run import plan_run
from qreferee.running.verify import verify_study
from qreferee.store import frozen
from qreferee.store.archive import member
from qreferee.store.atomic import replacing
from qreferee.store.faults import listing
from qreferee.store.jobs import TIMINGS
from qreferee.store.layout import KEEP_LINE_ENDS, Study, is_contained
from qreferee.store.manifest import Manifest

_README_NAME = "README.txt"
_README = """\
The study "{name}", exported by qreferee.

{status}
Results digest: {digest}

The verdicts are in results/{name}/report.html, and the protocol is config/{name}.yaml.

To check them, install qreferee and run these beside this file. Take DIGEST from the paper or a
registry: the ones above came with the bundle, and so prove nothing about it.

  qreferee verify --expect DIGEST   check every file against the digest
  qreferee tables                   regenerate the LaTeX tables
  qreferee verify --recompute       run the study again; this runs the bundle's code

{rows}
"""


@dataclass(frozen=True)
class Bundle:
    """What a zip of a study would hold, by path.

    `row_artifacts` names the omissible files in it that hold rows of data. `per_row_files` are
    those that no bundle can do without: features computed elsewhere, and a device's counts.
    """

    manifest: Manifest
    members: dict[str, Path | bytes]
    row_artifacts: list[str]
    per_row_files: list[str]
    user_files: list[str]

    def rows_notice(self) -> str:
        notices = []
        if self.row_artifacts:
            notices.append(f"This bundle holds rows of data, in {', '.join(self.row_artifacts)}.")
        if self.per_row_files:
            notices.append(
                f"This bundle must carry {', '.join(self.per_row_files)}, which an arm needs. That "
                "has values for each row of the data."
            )
        return (
            "\n".join(notices) or "This bundle holds no data set, features or per-row predictions."
        )

    def write(self, target: Path) -> None:
        """The same files always give the same bytes."""
        _write(target, self.members | {_README_NAME: _readme(self)})


def is_bundle_of(study: Study, path: Path) -> bool:
    """Whether the file is a zip that `export` wrote for this study, with nothing added since."""
    opening = _README.partition("\n")[0].format(name=study.name).encode()
    try:
        with zipfile.ZipFile(path) as archive, archive.open(_README_NAME) as readme:
            dates = {info.date_time for info in archive.infolist()}
            return readme.read(len(opening)) == opening and dates == {member("").date_time}
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, RuntimeError):
        return False


def gather_bundle(study: Study, *, with_data: bool) -> Bundle:
    """The caller holds the study's lock until the bundle is written."""
    found = verify_study(study)
    if found.faults:
        raise ArtifactError(
            f"{study.name} does not verify, so it is not exported:{listing(found.faults)}"
        )
    manifest, plan = found.manifest, plan_run(study).plan
    if manifest is None or manifest.plan != plan.digest:
        raise ArtifactError(
            f"{study.name} has no results for its protocol. Run `qreferee run {study.name}` first."
        )
    results = [p for p in found.files("intact") if manifest.files[p].required or with_data]
    omissible = {Path(p).parent.name or p for p in results if not manifest.files[p].required}
    user_files = sorted({path for job in plan.jobs for path in job.user_files})
    counts = _counts(study)
    paths = [study.manifest, *(study.results / path for path in results), *counts]
    if found.freeze:
        paths += frozen.files_in(study.frozen).values()
    else:
        paths += [study.project / path for path in user_files]
    members: dict[str, Path | bytes] = {p.relative_to(study.project).as_posix(): p for p in paths}
    members[f"config/{study.name}.yaml"] = (
        study.frozen / frozen.TYPED_PROTOCOL if found.freeze else study.protocol
    )
    rows = sorted(name for name in omissible if not name.startswith(TIMINGS))
    per_row = per_row_files(plan) + [f"results/{study.name}/counts"] * bool(counts)
    members[".gitattributes"] = KEEP_LINE_ENDS
    return Bundle(manifest, members, rows, per_row, user_files)


def _counts(study: Study) -> list[Path]:
    """No digest vouches for these, so a link among them could bring in any file."""
    files = [] if study.counts.is_symlink() else frozen.files_in(study.counts).items()
    return [path for name, path in files if is_contained(name) and not path.is_symlink()]


def _readme(bundle: Bundle) -> bytes:
    manifest = bundle.manifest
    draft = "It is a draft, so every result is exploratory."
    return _README.format(
        name=manifest.study,
        status=f"Freeze digest:  {manifest.freeze}" if manifest.freeze else draft,
        digest=manifest.digest,
        rows=bundle.rows_notice(),
    ).encode()


def _write(target: Path, members: dict[str, Path | bytes]) -> None:
    with replacing(target) as partial, zipfile.ZipFile(partial, "w") as archive:
        for name, content in sorted(members.items()):
            info = member(name)
            if isinstance(content, bytes):
                archive.writestr(info, content)
                continue
            # Knowing the size, zipfile takes the large-file format only where it must.
            info.file_size = content.stat().st_size
            with content.open("rb") as source, archive.open(info, "w") as sink:
                shutil.copyfileobj(source, sink, 1 << 20)
