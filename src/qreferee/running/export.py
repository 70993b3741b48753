"""One zip that holds a verified study, laid out as a project."""

import shutil
import zipfile
from dataclasses import dataclass
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.running.run import plan_run
from qreferee.running.verify import verify_study
from qreferee.store import frozen
from qreferee.store.archive import member
from qreferee.store.atomic import replacing
from qreferee.store.faults import listing
from qreferee.store.jobs import TIMINGS
from qreferee.store.layout import KEEP_LINE_ENDS, Study, is_contained
from qreferee.store.manifest import Manifest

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
    """`row_artifacts` names the kinds of artifact in it that hold rows of data."""

    manifest: Manifest
    files: int
    row_artifacts: list[str]
    user_files: list[str]

    def rows_notice(self) -> str:
        if not self.row_artifacts:
            return "This bundle holds no data set, features or per-row predictions."
        return f"This bundle holds rows of data, in the artifacts {', '.join(self.row_artifacts)}."


def export_study(study: Study, target: Path, required_only: bool) -> Bundle:
    """The same files always give the same bytes. The caller holds the study's lock."""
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
    results = [p for p in found.files("intact") if manifest.files[p].required or not required_only]
    omissible = {Path(path).parent.name for path in results if not manifest.files[path].required}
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
    # A device's counts are features of the rows, and every bundle carries them.
    rows += [study.counts.name] * bool(counts)
    members[".gitattributes"] = KEEP_LINE_ENDS
    bundle = Bundle(manifest, len(members) + 1, rows, user_files)
    members["README.txt"] = _readme(bundle)
    _write(target, members)
    return bundle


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
