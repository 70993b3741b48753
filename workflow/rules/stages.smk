# One rule per stage in the plans: commit_seeds, materialize, prepare, tune, features, readout,
# probe, analyse, format_tables, figures and report. A frozen plan brings its own stages.
# An artifact's path holds the digest of its recipe, so file times say nothing: inputs are ancient.
stages = wiring.stages()
acquiring = stages.pop("acquire", None)

for stage, job in stages.items():

    rule:
        name:
            stage
        localrule: job.local
        # Long jobs go first, so that short ones can fill the cores at the end.
        priority: round(job.seconds)
        input:
            ancient(per_job(wiring.inputs)),
        output:
            outputs(job),
        params:
            command=per_job(wiring.command),
        threads: 1
        resources:
            mem_mb=per_job(wiring.memory_mb),
            runtime=per_job(wiring.minutes),
        shell:
            "{params.command} </dev/null 2>&1"


if acquiring:

    # The one job that gets the cloud token, which must not appear in a command.
    rule acquire:
        localrule: True
        input:
            ancient(per_job(wiring.inputs)),
        output:
            outputs(acquiring),
        threads: 1
        # Whether to ask the cloud again after a failure is for the user to decide.
        retries: 0
        resources:
            mem_mb=per_job(wiring.memory_mb),
            runtime=per_job(wiring.minutes),
        run:
            wiring.execute_with_token(wildcards)


rule publish:
    localrule: True
    input:
        lambda wildcards: wiring.artifacts(wildcards.study),
    output:
        RECEIPT,
    params:
        command=qreferee_command("qreferee.running.publish"),
    shell:
        "{params.command} {wildcards.study:q} </dev/null 2>&1"
