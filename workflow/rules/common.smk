from qreferee.names import NAME_PATTERN
from qreferee.running.wiring import Wiring, is_launched, open_runs, qreferee_command, study_names

DEFAULT_STUDY = "quickstart"
ARTIFACT = "results/{{study}}/artifacts/{name}/{{key}}.parquet"
RECEIPT = ".qreferee/{study}/published"

# Only the studies among the targets are planned, locked and repaired.
targets = set(workflow.dag_settings and workflow.dag_settings.targets or ["all"])
wiring = Wiring(
    open_runs(
        [*targets.intersection(study_names()), *[DEFAULT_STUDY] * ("all" in targets)],
        main=workflow.is_main_process,
        dry=workflow.output_settings.dryrun,
    )
)


wildcard_constraints:
    study=NAME_PATTERN,
    key="[0-9a-f]{64}",


def finished(study):
    return [RECEIPT.format(study=study), *wiring.artifacts(study)]


def outputs(job):
    """A job that runs again must not lose what it had stored, should it fail this time.

    Its timings do go first, since they mark the others as whole.
    """
    *stored, timings = (ARTIFACT.format(name=name) for name in job.outputs)
    return [*map(update, stored), timings]


onsuccess:
    if not is_launched():
        from qreferee.commands.run import say_verdicts

        for run in wiring.runs.values():
            if run.receipt.exists():
                say_verdicts(run.study)
