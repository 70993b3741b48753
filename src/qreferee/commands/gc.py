"""`qreferee gc`."""

import shutil
from pathlib import Path

from rich.filesize import decimal

from qreferee.commands.console import say
from qreferee.errors import QrefereeError
from qreferee.running.garbage import drop_features, garbage, kept_features
from qreferee.running.lock import locked
from qreferee.running.set_aside import SET_ASIDE
from qreferee.store.faults import MALFORMED
from qreferee.store.layout import Study, studies_in


def gc(project: Path, dry_run: bool, features: bool) -> None:
    freed = 0
    for study in studies_in(project, "results/*/"):
        try:
            with locked(study):
                freed += _collect(study, dry_run, features)
        except QrefereeError as error:
            say(f"{study.name}: left alone. {error}")
    say(f"{'Would free' if dry_run else 'Freed'} {decimal(freed)}.")


def _size(path: Path) -> int:
    return sum(file.lstat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def _collect(study: Study, dry_run: bool, features: bool) -> int:
    try:
        paths, matrices = garbage(study), kept_features(study) if features else []
    except MALFORMED as error:
        raise QrefereeError("Its plans are not as qreferee writes them.") from error
    size = sum(map(_size, [*paths, *matrices]))
    if dry_run:
        paths += matrices
    elif matrices:
        drop_features(study, matrices)
        size -= sum(map(_size, matrices))
    for path in paths:
        if dry_run:
            say(f"  {path}")
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    verb = "would remove" if dry_run else "removed"
    say(f"{study.name}: {verb} {decimal(size)} (files and folders: {len(paths):,}).")
    if matrices and not dry_run:
        say(f"  Of that, {len(matrices):,} files of features now hold only their digests.")
    if aside := _size(study.scratch / SET_ASIDE):
        say(f"  {study.scratch / SET_ASIDE} holds {decimal(aside)}, which only you may delete.")
    return size
