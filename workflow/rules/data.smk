"""From the protocol to the rows that the arms are given."""


# The protocol -> every seed that the study will use, each derived from its name.
use rule _job as commit_seeds with:
    localrule: True
    output:
        artifacts("commit_seeds"),
    log:
        job_log("commit_seeds"),


# The protocol -> checks of the simulators, made before any time is spent on them.
use rule _job as preflight with:
    localrule: True
    output:
        artifacts("preflight"),
    log:
        job_log("preflight"),


# Source files -> the data set, checked against its digest.
use rule _job as materialize with:
    localrule: True
    output:
        artifacts("materialize"),
    log:
        job_log("materialize"),


# A table and the seeds -> the development rows and, apart from them, the scored rows.
use rule _job as prepare with:
    priority: wiring.priority("prepare")
    output:
        artifacts("prepare"),
    log:
        job_log("prepare"),


# The same for a time series.
use rule _job as prepare_series with:
    priority: wiring.priority("prepare_series")
    output:
        artifacts("prepare_series"),
    log:
        job_log("prepare_series"),
