"""What a report's sentences call a data set."""

from pathlib import PurePath

from qreferee.claims.evidence import Evidence


def dataset_label(evidence: Evidence, dataset: str) -> str:
    """Its key, or the file's name where a study has one file and so no use for a key."""
    sources = evidence.experiment.datasets
    files = sources[dataset].files()
    return PurePath(files[0]).name if files and len(sources) == 1 else dataset
