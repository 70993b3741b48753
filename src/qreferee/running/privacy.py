"""Which of a study's files hold rows of data, and keeping them out of git."""

import os
import sys
from pathlib import Path

from qreferee.store.ignoring import GITIGNORE, ignore_folder, ignore_paths
from qreferee.store.jobs import TIMINGS, Plan
from qreferee.store.layout import PREDICTIONS, Study, is_contained
from qreferee.store.stage_table import STAGES


def per_row_files(plan: Plan) -> list[str]:
    """The arms' own files that have a line for each row. A freeze and a bundle must carry them."""
    arms = plan.of_stage("analyse")[0].parameters["protocol"].get("arms", {})
    return sorted({arm["file"] for arm in arms.values() if arm["model"] == "external"})


def keep_rows_out_of_git(study: Study, plan: Plan) -> None:
    """This is done outside a repository too, since `git init` may come later."""
    names = {name for stage in STAGES.values() for name in stage.omissible}
    names |= {name for job in plan.jobs for name, needed in job.outputs.items() if not needed}
    folders = [f"artifacts/{name}/" for name in sorted(names) if not name.startswith(TIMINGS)]
    # Beside the study's folder, in which every file is one that the manifest vouches for.
    ignore_paths(study.results.parent, [f"{study.name}/{path}" for path in (PREDICTIONS, *folders)])
    # Snakemake keeps a copy there of each artifact that a job is replacing.
    ignore_folder(study.project / ".snakemake")
    own = [*_data_files(plan), *per_row_files(plan)]
    inside = [Path(os.path.relpath(study.project / path, study.project)).as_posix() for path in own]
    if added := ignore_paths(study.project, filter(is_contained, inside)):
        print(f"Added {', '.join(added)} to {GITIGNORE}, to keep rows private.", file=sys.stderr)


def _data_files(plan: Plan) -> list[str]:
    from qreferee.datasets.registry import parse_source

    entries = (job.parameters["source"] for job in plan.of_stage("materialize"))
    return [path for entry in entries if "path" in entry for path in parse_source(entry).files()]
