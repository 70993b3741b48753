"""Freeze a study, or amend a frozen one: pin its protocol, seeds, data, source and plan."""

import shutil
from pathlib import Path
from typing import Any

import numpy as np

from qreferee.datasets.source import Source
from qreferee.errors import FreezeError
from qreferee.protocol import amendment
from qreferee.protocol.loading import load_protocol
from qreferee.protocol.plan import make_plan
from qreferee.protocol.planner import Planner
from qreferee.protocol.schema import Protocol
from qreferee.protocol.source import source_members
from qreferee.store import frozen
from qreferee.store.archive import make_archive
from qreferee.store.artifacts import read_artifact
from qreferee.store.atomic import write_atomically
from qreferee.store.columns import from_frame
from qreferee.store.content import digest_table
from qreferee.store.digests import digest_bytes, digest_file, readable_json
from qreferee.store.environment import library_versions
from qreferee.store.frozen import Freeze, open_freeze
from qreferee.store.layout import Study, keep_line_ends


def freeze_study(study: Study) -> Freeze:
    if existing := open_freeze(study):
        raise FreezeError(
            f"{study.name} is already frozen, with the digest {existing.digest}. "
            f"To change it, run `qreferee amend {study.name} --reason TEXT`."
        )
    amendment.refuse_lost_freeze(study)
    protocol = load_protocol(study)
    source = source_members(study.project, protocol.user_files())
    return _write(study, protocol, source, _record(study, protocol), {})


def amend_study(study: Study, reason: str) -> Freeze:
    earlier = open_freeze(study)
    if earlier is None:
        raise FreezeError(f"{study.name} is a draft, so edit it freely. Only a freeze is amended.")
    if not reason.strip():
        raise FreezeError("An amendment needs a reason: say in --reason what was wrong.")
    protocol = load_protocol(study)
    source = source_members(study.project, protocol.user_files())
    record = _record(study, protocol)
    record |= amendment.amended(study, earlier, protocol, source, record, reason)
    place = f"{frozen.HISTORY}/{len(earlier.earlier) + 1}"
    history = {
        name if name.startswith(frozen.HISTORY) else f"{place}/{name}": path.read_bytes()
        for name, path in frozen.files_in(earlier.folder).items()
    }
    return _write(study, protocol, source, record, history)


def _record(study: Study, protocol: Protocol) -> dict[str, Any]:
    # Any study's draft counts, so that copying a protocol under a new name hides nothing.
    paths = study.project.glob("results/*/artifacts/used_rows/*.parquet")
    used = [read_artifact(path)["fingerprint"].to_numpy() for path in paths]
    drafted = np.concatenate([np.empty(0, np.int64), *used])
    return {
        "format": frozen.FORMAT,
        "study": study.name,
        "libraries": library_versions(),
        "data": {
            name: _pinned(study.project, source, protocol.data_seeds(), drafted)
            for name, source in protocol.sources().items()
        },
        "amendments": [],
        "exploratory": [],
        "original_verdicts": {},
    }


def _pinned(project: Path, source: Source, seeds: list[int], drafted: np.ndarray) -> dict[str, Any]:
    frame = source.load(project, seeds)
    held_back = frame.loc[frame["held_back"], "fingerprint"]
    return {
        "digest": digest_table(from_frame(frame)),
        "identity": source.profile(project).identity,
        "files": {path: digest_file(project / path) for path in source.files()},
        "rows": len(frame),
        "held_back": len(held_back),
        "used_in_drafts": int(held_back.isin(drafted).sum()),
    }


def _write(
    study: Study,
    protocol: Protocol,
    source: dict[str, bytes],
    record: dict[str, Any],
    history: dict[str, bytes],
) -> Freeze:
    archive, typed = make_archive(source), study.protocol.read_bytes()
    record |= {"source": digest_bytes(archive), "protocol": digest_bytes(typed)}
    files = history | {
        frozen.TYPED_PROTOCOL: typed,
        frozen.RESOLVED_PROTOCOL: readable_json(protocol.model_dump(mode="json")),
        frozen.SEEDS: readable_json({"format": frozen.FORMAT, "seeds": protocol.commitment()}),
        frozen.ARCHIVE: archive,
        frozen.RECORD: readable_json(record),
        frozen.PLAN: make_plan(protocol, Planner(study, record)).to_bytes(),
    }
    files[frozen.SUMS] = frozen.render_sums({n: digest_bytes(data) for n, data in files.items()})
    keep_line_ends(study.frozen.parent)
    staged, replaced = study.frozen.with_name(f".{study.name}.new"), frozen.replaced_folder(study)
    for leftover in (staged, replaced):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        for name, data in files.items():
            write_atomically(staged / name, data)
        if history:
            study.frozen.rename(replaced)
        staged.rename(study.frozen)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    shutil.rmtree(replaced, ignore_errors=True)
    return Freeze(study.frozen)
