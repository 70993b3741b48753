"""`qreferee export`."""

from pathlib import Path

from rich.filesize import decimal

from qreferee.commands.console import say
from qreferee.errors import ArtifactError
from qreferee.running.export import export_study
from qreferee.running.lock import locked
from qreferee.running.verify import has_results
from qreferee.store.layout import Study, within


def export(study: Study, output: Path | None, required_only: bool) -> None:
    target = output or within(study.project, f"exports/{study.name}.zip")
    if target.suffix != ".zip" or target.is_dir():
        raise ArtifactError(f"--output must name a file that ends in .zip, not {target}.")
    if not has_results(study):
        raise ArtifactError(f"{study.name} has no results. Run `qreferee run {study.name}` first.")
    with locked(study):
        bundle = export_study(study, target, required_only)
    size = decimal(target.stat().st_size)
    say(f"Exported {study.name} to {target}: {bundle.files:,} files, {size}.")
    say(f"Results digest: {bundle.manifest.digest}")
    if not bundle.manifest.freeze:
        say("It is a draft, so its results are exploratory and its source is not included.")
    say(bundle.rows_notice())
    if bundle.row_artifacts:
        say("If the data may not be shared, export again with --required-only.")
    if bundle.user_files:
        say(f"It holds the arms' own files, whatever is in them: {', '.join(bundle.user_files)}.")
