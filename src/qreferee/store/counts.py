"""The files that hold a device's raw counts and the journal of its jobs. Nothing rebuilds them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.store.artifacts import check_artifact
from qreferee.store.digests import digest_file
from qreferee.store.faults import MALFORMED
from qreferee.store.layout import Study
from qreferee.store.manifest import Entry, Manifest


def count_files(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"{'[0-9a-f]' * 64}/[0-9]*-[0-9]*.parquet"))


@contextmanager
def irreplaceable(path: Path) -> Iterator[None]:
    try:
        yield
    except (ArtifactError, *MALFORMED) as error:
        raise ArtifactError(
            f"{path} is damaged. It records a paid job, and no run can rebuild it: restore it "
            "from a backup or an exported bundle."
        ) from error


def count_entries(study: Study, earlier: Manifest | None) -> dict[str, Entry]:
    """Their entries in a manifest. None that an earlier one listed may have changed or gone."""
    entries = {}
    for path in count_files(study.counts):
        with irreplaceable(path):
            check_artifact(path)
        digest = digest_file(path)
        entries[path.relative_to(study.results).as_posix()] = Entry(digest, digest, True)
    for name, entry in earlier.files.items() if earlier else ():
        if name.startswith("counts/") and entries.get(name) != entry:
            raise ArtifactError(
                f"{study.results / name} is missing or changed. It records a paid job: restore "
                f"it from a backup or an exported bundle, or delete {study.manifest} to give it up."
            )
    return entries
