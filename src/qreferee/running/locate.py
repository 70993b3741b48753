"""Find the studies that a referee means, from a name, a folder, a zip or the current folder."""

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

from qreferee.errors import ArtifactError
from qreferee.names import is_name
from qreferee.running.verify import has_results
from qreferee.store.layout import Study, studies_in

_OWN_FOLDERS = ("config", "frozen_source", "results")


@contextmanager
def located(start: Path, target: str | None) -> Iterator[list[Study]]:
    """The studies that are frozen or have been run. A zip stays unpacked within the block."""
    with ExitStack() as stack:
        near = _studies_near(start)
        if target is None:
            yield near
        elif named := [study for study in near if study.name == target]:
            yield named
        elif (start / target).is_file():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="qreferee-")))
            _unpack(start / target, folder)
            # From inside, faults name files as the zip does.
            stack.enter_context(chdir(folder))
            yield _required(_studies_near(Path()), target)
        elif (start / target).is_dir():
            yield _required(_studies_near(start / target), target)
        elif is_name(target):
            raise ArtifactError(f"There is no study '{target}' here that has been frozen or run.")
        else:
            raise ArtifactError(f"There is no zip or folder {target}.")


def _required(studies: list[Study], target: str) -> list[Study]:
    if not studies:
        raise ArtifactError(f"{target} holds no study that has been frozen or run.")
    return studies


def _studies(project: Path) -> list[Study]:
    named = studies_in(project, "results/*/", "frozen_source/*/")
    return [study for study in named if study.frozen.exists() or has_results(study)]


def _studies_near(folder: Path) -> list[Study]:
    """Those of this project, of the one around it, or of the bundles unzipped just below."""
    if (studies := _studies(folder)) or studies_in(folder, "config/*.yaml"):
        return studies
    for above in (folder.resolve(), *folder.resolve().parents):
        if above.name in _OWN_FOLDERS and (studies := _studies(above.parent)):
            return studies
    below = sorted({path.parents[2] for path in folder.glob("*/results/*/manifest.json")})
    return [study for project in below for study in _studies(project)]


def _unpack(bundle: Path, folder: Path) -> None:
    """`extractall` makes no links and writes nothing outside the folder."""
    try:
        with zipfile.ZipFile(bundle) as archive:
            if sum(info.file_size for info in archive.infolist()) > shutil.disk_usage(folder).free:
                raise ArtifactError(f"{bundle} does not fit in {folder.parent}. Set TMPDIR.")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise ArtifactError(f"{bundle} cannot be read as a zip: {error}") from None
