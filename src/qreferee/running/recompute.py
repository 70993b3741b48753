"""Run a verified study again in a scratch project, and compare the outcome with its results."""

import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from graphlib import TopologicalSorter

from qreferee.datasets.download import DataUnavailable
from qreferee.errors import FreezeError, RunError
from qreferee.running.agreement import Agreement, compare_results
from qreferee.running.near_ties import follow_near_ties
from qreferee.running.partial_verdicts import PartialAgreement, recompute_verdicts
from qreferee.running.run import Run, plan_run
from qreferee.running.scratch_project import scratch_run
from qreferee.running.tables import render_again
from qreferee.store.faults import Fault
from qreferee.store.frozen import PLAN, TYPED_PROTOCOL, Freeze
from qreferee.store.jobs import Job, Plan
from qreferee.store.layout import Study
from qreferee.store.manifest import Manifest


@dataclass(frozen=True)
class Recomputation:
    """The outcome of running a study again.

    It names the data sets: `stored` were the starting point, and `skipped` were not at hand.
    If only some were skipped, `partial` covers the verdicts that do not need them. `near_ties`
    counts the tuning jobs that agree only once such ties are settled as recorded.
    """

    agreement: Agreement
    rebuilt: list[str]
    stored: list[str]
    skipped: list[str]
    partial: PartialAgreement | None
    near_ties: int


def recompute(
    study: Study, manifest: Manifest, cores: int, finished: Callable[[Job], None]
) -> Recomputation:
    published = plan_run(study)
    if published.plan.digest != manifest.plan:
        raise RunError(
            f"The draft {study.name} cannot be recomputed: its protocol, data or source changed "
            "after it ran. Only a freeze keeps them."
        )
    loads = published.plan.of_stage("materialize")
    stored = [job for job in loads if study.artifact(job.output("dataset")).exists()]
    with scratch_run(published, [job.output("dataset") for job in stored]) as run:
        if run.freeze:
            _check_plan(run, study)
        if study.counts.is_dir():
            shutil.copytree(study.counts, run.study.counts)
        tied = []

        def has_run(job: Job) -> bool:
            had_data = _has_run(run, job)
            if job.stage == "tune" and had_data and follow_near_ties(study, run, job):
                tied.append(job)
            return had_data

        done = _execute(
            [job for job in run.plan.jobs if job not in stored], has_run, cores, finished
        )
        agreement = compare_results(study, run.study, manifest, done)
        if agreement.differences:
            # Rounded figures cannot be compared across machines, but must follow from the analysis.
            agreement.faults += [
                Fault("changed", study.results / path, "the stored analysis gives another table")
                for path in render_again(study, manifest, archived=True)[1]
            ]
        skipped = [job.label for job in loads if job not in done and job not in stored]
        partial = None
        if 0 < len(skipped) < len(loads):
            partial = recompute_verdicts(study, run, skipped)
            agreement.faults += partial.faults
        return Recomputation(
            agreement,
            rebuilt=[job.label for job in loads if job in done],
            stored=[job.label for job in stored],
            skipped=skipped,
            partial=partial,
            near_ties=len(tied),
        )


def _check_plan(run: Run, original: Study) -> None:
    """The archive's own planner must turn the frozen protocol into the frozen plan."""
    plan_file = run.study.scratch / "replanned.json"
    command = run.module_command("qreferee.running.replan", "1", run.study.name, str(plan_file))
    failed = subprocess.run(command, cwd=run.study.project, check=False).returncode
    if failed or Plan.from_bytes(plan_file.read_bytes()).artifacts != run.plan.artifacts:
        raise FreezeError(
            f"The archived source does not turn {original.frozen / TYPED_PROTOCOL} into "
            f"{original.frozen / PLAN}, so the results may not be those of that protocol."
        )


def _execute(
    jobs: list[Job], has_run: Callable[[Job], bool], cores: int, finished: Callable[[Job], None]
) -> list[Job]:
    """Run each job after those that it reads from. Return the jobs that had their data."""
    by_key = {job.key: job for job in jobs}
    order = TopologicalSorter(
        {job.key: {ref.partition("/")[2] for ref in job.inputs} & by_key.keys() for job in jobs}
    )
    order.prepare()
    running: dict[Future[bool], Job] = {}
    done = set()
    threads = ThreadPoolExecutor(cores)
    try:
        while True:
            for key in order.get_ready():
                running[threads.submit(has_run, by_key[key])] = by_key[key]
            if not running:
                return [job for job in jobs if job.key in done]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job = running.pop(future)
                if future.result():
                    order.done(job.key)
                    done.add(job.key)
                    finished(job)
    finally:
        threads.shutdown(cancel_futures=True)


def _has_run(run: Run, job: Job) -> bool:
    if run.freeze and job.stage == "materialize":
        files = Freeze(run.study.frozen).record["data"][job.parameters["dataset"]]["files"]
        if not all((run.study.project / path).is_file() for path in files):
            return False
    try:
        run.execute(job)
    except DataUnavailable:
        return False
    return True
