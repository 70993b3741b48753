"""Every data source that a protocol can name."""

from typing import Any

from qreferee.datasets.source import Source
from qreferee.strict import registered

SOURCES = {
    "digits": "datasets.digits:Digits",
}


def parse_source(entry: Any) -> Source:
    """Validate one entry under `datasets` as the source that it names."""
    if isinstance(entry, Source):
        return entry
    if not isinstance(entry, dict) or "source" not in entry:
        raise ValueError(f"needs the key 'source', one of: {', '.join(SOURCES)}")
    return registered("source", SOURCES, entry["source"]).model_validate(entry)
