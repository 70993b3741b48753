"""From measurements to verdicts, and to the files that people read."""


# Ledgers, predictions and probes -> estimates, audits and verdicts.
use rule _job as analyse with:
    priority: wiring.priority("analyse")
    output:
        artifacts("analyse"),
    log:
        job_log("analyse"),


# The timings of jobs -> the run time and memory that figures may show.
use rule _job as resources with:
    localrule: True
    output:
        artifacts("resources"),
    log:
        job_log("resources"),


# The analysis -> LaTeX tables.
use rule _job as format_tables with:
    localrule: True
    output:
        artifacts("format_tables"),
    log:
        job_log("format_tables"),


# The analysis -> figures.
use rule _job as figures with:
    localrule: True
    output:
        artifacts("figures"),
    log:
        job_log("figures"),


# The analysis and the figures -> report.html.
use rule _job as report with:
    localrule: True
    output:
        artifacts("report"),
    log:
        job_log("report"),


# Every artifact -> the files with fixed names, and the manifest.
rule publish:
    localrule: True
    input:
        lambda wildcards: wiring.artifacts(wildcards.study),
    output:
        RECEIPT,
    log:
        ".qreferee/{study}/logs/publish.log",
    params:
        script=script_command("publish.py"),
    shell:
        logged("{params.script} {wildcards.study:q}")


# A frozen study brings its own plan, which may have stages of the release that froze it.
for stage in wiring.stages - {known.name for known in workflow.rules}:

    use rule _job as * with:
        name:
            stage
        output:
            artifacts(stage),
        log:
            job_log(stage),
