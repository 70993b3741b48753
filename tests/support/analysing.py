"""A study run only as far as its analysis."""

from qreferee.findings import Analysis
from qreferee.running.repair import begin
from qreferee.store.artifacts import read_artifact
from qreferee.worker import execute


def analysed(study):
    """Drawing takes most of a small study's time, so stop at the analysis."""
    for job in begin(study).pending():
        execute(study, job, study.project)
        if job.stage == "analyse":
            stored = read_artifact(study.artifact(job.output("analysis")))
            return Analysis.model_validate_json(stored["json"][0].as_py())
    raise AssertionError("the plan has no analysis")
