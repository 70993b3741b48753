# One rule per stage in the plans: commit_seeds, materialize, prepare, tune, features, readout,
# probe, analyse, format_tables, figures and report. A frozen plan brings its own stages.
# An artifact's path holds the digest of its recipe, so file times say nothing: inputs are ancient.
for stage, job in wiring.stages().items():

    rule:
        name:
            stage
        localrule: job.local
        input:
            ancient(wiring.inputs),
        output:
            outputs(job),
        params:
            command=wiring.command,
        threads: 1
        resources:
            mem_mb=wiring.memory_mb,
            runtime=wiring.minutes,
        shell:
            "{params.command} </dev/null 2>&1"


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
