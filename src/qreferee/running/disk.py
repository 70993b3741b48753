"""How much disk a run needs, and the refusal of one that would not fit."""

import os
import shutil

from qreferee.errors import RunError
from qreferee.running.run import Run
from qreferee.store.frozen import Freeze
from qreferee.store.jobs import FEATURES, keeps_features

# Each job also leaves its recipe, its timings and a log.
_MB_PER_JOB = 0.05


def disk_needed(run: Run) -> tuple[float, float]:
    """The MB that the pending jobs leave behind, and the most that they take up meanwhile."""
    pending = run.pending()
    matrices = sorted((job.disk_mb for job in pending if FEATURES in job.outputs), reverse=True)
    rest = sum(job.disk_mb + _MB_PER_JOB for job in pending) - sum(matrices)
    if keeps_features():
        return rest + sum(matrices), rest + sum(matrices)
    if matrices and _drops_as_it_goes(run):
        # On each core, one matrix may be written while another waits for its readout.
        matrices = matrices[: 2 * (os.cpu_count() or 1)]
    return rest, rest + sum(matrices)


def _drops_as_it_goes(run: Run) -> bool:
    """An archive that cannot drop its matrices leaves that to publication."""
    return not run.freeze or "qreferee/store/dropping.py" in Freeze(run.study.frozen).source


def refuse_full_disk(run: Run) -> None:
    study, (_, peak) = run.study, disk_needed(run)
    folder = next(path for path in (study.results, *study.results.parents) if path.exists())
    if peak > (free := shutil.disk_usage(folder).free / 1e6):
        remedy = "run without keeping features" if keeps_features() else "make the study smaller"
        raise RunError(
            f"{study.name} needs about {peak:,.1f} MB in {study.results}, but that disk has "
            f"{free:,.1f} MB free. Make room (`qreferee gc` removes stale artifacts), or {remedy}."
        )
