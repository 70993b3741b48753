from qreferee.names import NAME_PATTERN
from qreferee.running.wiring import Wiring, qreferee_command, study_names

DEFAULT_STUDY = "quickstart"
ARTIFACT = "results/{{study}}/artifacts/{name}/{{key}}.parquet"
RECEIPT = ".qreferee/{study}/published"

targets = workflow.dag_settings.targets if workflow.dag_settings else ()
wiring = Wiring(
    [DEFAULT_STUDY if target == "all" else target for target in targets or ["all"]],
    main=workflow.is_main_process,
)


wildcard_constraints:
    study=NAME_PATTERN,
    key="[0-9a-f]{64}",


def receipts(*studies):
    return expand(RECEIPT, study=studies)


onsuccess:
    if not wiring.launched:
        from qreferee.commands.run import say_verdicts

        for run in wiring.runs.values():
            say_verdicts(run.study)
