"""`qreferee tables`."""

from pathlib import Path

from qreferee.commands.console import say
from qreferee.errors import ArtifactError
from qreferee.names import is_name
from qreferee.running.tables import regenerate_tables
from qreferee.store.layout import Study, studies_in


def tables(project: Path, name: str | None, archived: bool) -> None:
    if name and not is_name(name) and (project / name).is_file():
        raise ArtifactError(f"Unzip {name}, and run `qreferee tables` in its folder.")
    finished = [study for study in studies_in(project, "results/*/") if study.manifest.exists()]
    if not name and not finished:
        say("No study here has been run, so there are no tables.")
    for study in [Study(project, name)] if name else finished:
        folder, differing = regenerate_tables(study, archived)
        if not differing:
            say(f"{study.name}: regenerated the tables in {folder}, with the published bytes.")
            continue
        if archived and study.frozen.exists():
            raise ArtifactError(
                f"The archived code of {study.name} does not give the published "
                f"{', '.join(differing)}. Compare its tables, in {folder}."
            )
        say(
            f"{study.name}: this code formats {', '.join(differing)} differently, so its tables "
            f"are in {folder} and the published ones are untouched."
            + " --archived runs the archive's own code."
            * study.frozen.exists()
        )
