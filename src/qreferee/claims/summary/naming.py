"""How a report introduces a data set."""

from pathlib import PurePath

from qreferee.claims.evidence import Evidence


def introduced(evidence: Evidence, dataset: str, *details: str) -> str:
    """The key that labels its slices, tables and macros, with its file's name if that differs."""
    files = map(PurePath, evidence.experiment.datasets[dataset].files()[:1])
    said = [*(file.name for file in files if file.suffix and file.stem != dataset), *details]
    name = "the data" if dataset == "data" else dataset
    return f"{name} ({'; '.join(said)})" if said else name
