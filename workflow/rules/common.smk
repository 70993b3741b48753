"""The runs to schedule, and what the rules of all stages share."""

import gc

from snakemake.cli import get_argument_parser

from qreferee.names import NAME_PATTERN
from qreferee.running.rate_limit import lift_default_rate_limit
from qreferee.running.serving import serve_jobs
from qreferee.running.wiring import (
    Wiring,
    is_launched,
    open_jobs,
    open_runs,
    per_job,
    script_command,
    study_names,
)

DEFAULT_STUDY = "quickstart"
ARTIFACT = "results/{{study}}/artifacts/{name}/{{key}}.parquet"
RECEIPT = ".qreferee/{study}/published"
ONLY_LOOKING = ("dryrun", "dag", "rulegraph", "summary", "lint", "list_rules", "list_target_rules")

# The graph of a large study is millions of live objects, which the collector would keep rescanning.
gc.set_threshold(100_000)

# Snakemake reads this file before it shares its targets, so they come from its command line.
# Only the studies among them are planned, locked and repaired.
asked = get_argument_parser().parse_known_args()[0]
targets = set(asked.targets or ["all"])
if workflow.is_main_process:
    runs = open_runs(
        [*targets.intersection(study_names()), *[DEFAULT_STUDY] * ("all" in targets)],
        dry=any(getattr(asked, option) for option in ONLY_LOOKING),
    )
else:
    runs = open_jobs(job.wildcards_dict for job in asked.target_jobs)
wiring = Wiring(runs)


wildcard_constraints:
    study=NAME_PATTERN,
    key="[0-9a-f]{64}",


def finished(study):
    return [RECEIPT.format(study=study), *wiring.artifacts(study)]


def artifacts(stage):
    """A job that runs again must not lose what it had stored, should it fail this time.

    Its timings do go first, since they mark the others as whole.
    """
    *stored, timings = (ARTIFACT.format(name=name) for name in wiring.outputs(stage))
    return [*map(update, stored), timings]


def job_log(stage):
    return ".qreferee/{study}/logs/" + stage + "/{key}.log"


def logged(command):
    """Its output goes to the log and to the terminal, which still gets it if the disk is full.

    Unlike a pipeline, this does not wait for a model's forks that outlive a killed job.
    `exec` makes Snakemake the job's parent, with which the job ends.
    """
    return "exec " + command + " </dev/null > >(tee {log}) 2>&1"


# The rule of each stage extends this one, which runs scripts/run_job.py on the study's source.
# The plan says which artifacts a job reads. Their paths hold the digests of their recipes, so file
# times say nothing, and the inputs are ancient.
rule _job:
    input:
        ancient(per_job(wiring.inputs)),
    params:
        run_job=per_job(wiring.command),
    threads: 1
    resources:
        mem_mb=per_job(wiring.memory_mb),
        runtime=per_job(wiring.minutes),
    shell:
        logged("{params.run_job}")


onstart:
    lift_default_rate_limit(workflow)
    if workflow.local_exec:
        serve_jobs(runs)


onsuccess:
    if not is_launched():
        from qreferee.commands.run import say_verdicts

        for run in wiring.runs.values():
            if run.receipt.exists():
                say_verdicts(run.study)
