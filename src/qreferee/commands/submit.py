"""`qreferee submit` and `qreferee settle`."""

from collections.abc import Iterator, Sequence

from qreferee.commands.console import say
from qreferee.commands.run import run_study
from qreferee.commands.shots import shot_summary
from qreferee.hardware.go_ahead import GoAhead, checked_address, granting
from qreferee.hardware.journal import Journal
from qreferee.hardware.service import JOB_ID, DeviceError
from qreferee.running.lock import locked
from qreferee.running.run import Run, plan_run
from qreferee.store.artifacts import read_artifact
from qreferee.store.layout import Study


def _origins(run: Run) -> Iterator[str]:
    """The addresses behind the orders that are finished, and so will not be looked at again."""
    for job in run.plan.of_stage("acquire"):
        path = run.study.artifact(job.output("acquire"))
        if path.exists() and not job.parameters["settings"]["rehearsal"]:
            yield from " ".join(read_artifact(path)["addresses"].to_pylist()).split()


def submit(
    study: Study,
    shot_budget: int,
    address: str | None,
    wait: float,
    cores: int | None,
    options: Sequence[str],
) -> None:
    run = plan_run(study)
    if all(job.parameters["settings"]["rehearsal"] for job in run.plan.of_stage("acquire")):
        raise DeviceError(
            f"{study.name} has nothing to submit: that takes a claim of kind device, without "
            f"`rehearsal: true`. Use `qreferee run {study.name}`."
        )

    from qreferee.hardware.cloud import Cloud, default_address

    # A missing token shows now, and not after the tuning.
    cloud = Cloud(checked_address(address or default_address()))
    go_ahead = GoAhead(cloud.address, shot_budget, wait)
    go_ahead.check_origins(_origins(run))
    say(shot_summary(run, Journal(study.counts)))
    say(f"Jobs and your token go to {cloud.address}, within a budget of {shot_budget:,} shots.")
    if not run.freeze:
        say("This is a draft. Once frozen, it has other phases and needs its counts anew.")
    with granting(study, go_ahead):
        run_study(study, cores, options)


def settle(study: Study, job: str, job_id: str | None, not_created: bool, abandon: bool) -> None:
    """Record what the user found out about a job that a run could not account for."""
    if (job_id is not None) + not_created + abandon != 1:
        raise DeviceError("Give exactly one of --job-id, --not-created and --abandon.")
    if job_id is not None and not JOB_ID.fullmatch(job_id):
        raise DeviceError("--job-id must be the job's id as the service shows it.")
    with locked(study):
        journal = Journal(study.counts)
        unsettled = {attempt.name: attempt for attempt in journal.attempts if attempt.is_open}
        if not (attempt := unsettled.get(job)):
            raise DeviceError(f"{study.name} has no open job {job}. Open: {sorted(unsettled)}.")
        if job_id:
            journal.write(attempt, state="submitted", job_id=job_id)
            say(f"The next submission collects {job} as the job {job_id}.")
        elif abandon:
            journal.write(attempt, state="abandoned")
            say(f"{job} is given up, but not cancelled. Its shots still count against the budget.")
        elif attempt.job_id:
            raise DeviceError(f"{job} was created, as {attempt.job_id!r}. Use --abandon.")
        else:
            journal.write(attempt, state="refused")
            say(f"{job} cost nothing. The next submission asks for its steps again.")
