"""From the rows to measurements: of every arm, of a device, or of Boltzmann machines."""


# The development rows alone -> a ledger of every trial.
use rule _job as tune with:
    priority: wiring.priority("tune")
    output:
        artifacts("tune"),
    log:
        job_log("tune"),


# The rows and the ledger -> the feature matrix of each matched cell.
use rule _job as features with:
    priority: wiring.priority("features")
    output:
        artifacts("features"),
    log:
        job_log("features"),


# The rows, the ledger and the features -> a prediction for each scored row, and the scores.
use rule _job as readout with:
    priority: wiring.priority("readout")
    output:
        artifacts("readout"),
    log:
        job_log("readout"),


# The rows and the ledger -> whatever more a claim needs measured.
use rule _job as probe with:
    priority: wiring.priority("probe")
    output:
        artifacts("probe"),
    log:
        job_log("probe"),


# The rows and the ledger -> the counts of a device.
# This job alone gets the cloud token, which must not appear in a command.
rule acquire:
    localrule: True
    input:
        ancient(per_job(wiring.inputs)),
    output:
        artifacts("acquire"),
    log:
        job_log("acquire"),
    threads: 1
    # Whether to ask the cloud again after a failure is for the user to decide.
    retries: 0
    resources:
        mem_mb=per_job(wiring.memory_mb),
        runtime=per_job(wiring.minutes),
    run:
        wiring.execute_with_token(wildcards, log[0])


# The seeds -> the target of each Boltzmann machine, and its representations.
use rule _job as instances with:
    priority: wiring.priority("instances")
    output:
        artifacts("instances"),
    log:
        job_log("instances"),


# The instances -> the course of each training run.
use rule _job as trajectories with:
    priority: wiring.priority("trajectories")
    output:
        artifacts("trajectories"),
    log:
        job_log("trajectories"),


# The instances -> some of those runs again, trained for longer.
use rule _job as longer_trajectories with:
    priority: wiring.priority("longer_trajectories")
    output:
        artifacts("longer_trajectories"),
    log:
        job_log("longer_trajectories"),
