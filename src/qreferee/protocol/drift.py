"""How a project has drifted from its freeze: an edited protocol, or changed data."""

from qreferee.errors import QrefereeError
from qreferee.protocol.document import differences, parse_document
from qreferee.store import frozen
from qreferee.store.digests import digest_file
from qreferee.store.faults import Fault
from qreferee.store.frozen import Freeze
from qreferee.store.layout import Study


def drift(study: Study, freeze: Freeze) -> list[Fault]:
    """Only what is present is compared. Comments, layout and how a table is saved do not count."""
    return _protocol_drift(study, freeze) + _data_drift(study, freeze)


def _protocol_drift(study: Study, freeze: Freeze) -> list[Fault]:
    typed = freeze.read(frozen.TYPED_PROTOCOL)
    if not study.protocol.is_file() or (current := study.protocol.read_bytes()) == typed:
        return []
    try:
        lines = differences(parse_document(typed, freeze.folder), parse_document(current, "it"))
    except QrefereeError as error:
        lines = [str(error)]
    return [Fault("changed", study.protocol, line) for line in lines]


def _data_drift(study: Study, freeze: Freeze) -> list[Fault]:
    faults = []
    for name, pinned in freeze.record["data"].items():
        files = {study.project / path: digest for path, digest in pinned["files"].items()}
        changed = [path for path in files if path.is_file() and digest_file(path) != files[path]]
        if changed and (detail := _row_difference(study, freeze, name)):
            faults += [Fault("changed", path, detail) for path in changed]
    return faults


def _row_difference(study: Study, freeze: Freeze, name: str) -> str | None:
    from qreferee.datasets.registry import parse_source

    pinned = freeze.record["data"][name]["profile"]
    source = parse_source(freeze.json(frozen.RESOLVED_PROTOCOL)["datasets"][name])
    try:
        profile = source.profile(study.project)
    except QrefereeError as error:
        return f"it no longer reads as the data set {name}: {error}"
    if profile.identity == pinned["identity"]:
        return None
    if profile.rows != pinned["rows"]:
        return f"the data set {name} has {profile.rows:,} rows, and had {pinned['rows']:,}"
    return f"the data set {name} still has {profile.rows:,} rows, but their values differ"
