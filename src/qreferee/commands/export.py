"""`qreferee export`."""

import os
from pathlib import Path

from rich.filesize import decimal

from qreferee.commands.console import say
from qreferee.errors import ArtifactError
from qreferee.running.export import gather_bundle, is_bundle_of
from qreferee.running.lock import locked
from qreferee.running.verify import has_results
from qreferee.store.ignoring import ignore_paths
from qreferee.store.layout import Study, is_contained, within


def export(study: Study, output: Path | None, *, with_data: bool) -> None:
    target = output or within(study.project, f"exports/{study.name}.zip")
    if target.suffix != ".zip" or target.is_dir():
        raise ArtifactError(f"--output must name a file that ends in .zip, not {target}.")
    if not has_results(study):
        raise ArtifactError(f"{study.name} has no results. Run `qreferee run {study.name}` first.")
    if os.path.lexists(target) and not is_bundle_of(study, target):
        raise ArtifactError(
            f"{target} exists and is no bundle of {study.name}, so it is left as it is. Move it, "
            "or name another file with --output."
        )
    with locked(study):
        bundle = gather_bundle(study, with_data=with_data)
        say(bundle.rows_notice())
        if bundle.user_files:
            files = ", ".join(bundle.user_files)
            say(f"It holds the arms' own files, whatever is in them: {files}.")
        inside = Path(os.path.relpath(target, study.project)).as_posix()
        if (bundle.row_artifacts or bundle.per_row_files) and is_contained(inside):
            ignore_paths(study.project, [inside])
        bundle.write(target)
    size = decimal(target.stat().st_size)
    say(f"Exported {study.name} to {target}: {len(bundle.members) + 1:,} files, {size}.")
    say(f"Results digest: {bundle.manifest.digest}")
    if not bundle.manifest.freeze:
        say("It is a draft, so its results are exploratory and its source is not included.")
    if not with_data:
        say("To let others recompute it without your data file, export it --with-data.")
