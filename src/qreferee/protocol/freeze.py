"""Freeze a study, or amend a frozen one: pin its protocol, seeds, data, source and plan."""

import shutil
from typing import Any

from qreferee.datasets.seal.stored import apply_seal
from qreferee.errors import FreezeError
from qreferee.protocol import amendment
from qreferee.protocol.loading import load_protocol
from qreferee.protocol.own_code import own_library_versions, refuse_unrepeatable
from qreferee.protocol.plan import make_plan
from qreferee.protocol.planner import Planner
from qreferee.protocol.schema import Protocol
from qreferee.protocol.seal import frozen_seal
from qreferee.protocol.source import source_members
from qreferee.store import frozen
from qreferee.store.archive import make_archive
from qreferee.store.atomic import write_atomically
from qreferee.store.columns import from_frame
from qreferee.store.content import digest_table
from qreferee.store.digests import digest_bytes, digest_file, readable_json
from qreferee.store.environment import library_versions
from qreferee.store.faults import listing
from qreferee.store.freeze_links import link_faults
from qreferee.store.frozen import Freeze, open_freeze
from qreferee.store.layout import Study, keep_line_ends
from qreferee.store.stage_table import PACKAGE, stage_files


def freeze_study(study: Study) -> Freeze:
    if existing := open_freeze(study):
        raise FreezeError(
            f"{study.name} is already frozen, with the digest {existing.digest}. "
            f"To change it, run `qreferee amend {study.name} --reason TEXT`."
        )
    amendment.refuse_lost_freeze(study)
    protocol = load_protocol(study)
    source = source_members(study.project, protocol.user_files())
    return _write(study, protocol, source, _record(study, protocol, {}), {})


def amend_study(study: Study, reason: str) -> Freeze:
    earlier = open_freeze(study)
    if earlier is None:
        raise FreezeError(f"{study.name} is a draft, so edit it freely. Only a freeze is amended.")
    if not reason.strip():
        raise FreezeError("An amendment needs a reason: say in --reason what was wrong.")
    protocol = load_protocol(study)
    source = source_members(study.project, protocol.user_files())
    record = _record(study, protocol, earlier.record["data"])
    # An amendment made where the records are not must not forget what they showed.
    record["lost_draft_records"] = max(
        record["lost_draft_records"], earlier.record["lost_draft_records"]
    )
    record |= amendment.amended(study, earlier, protocol, source, record, reason)
    place = f"{frozen.HISTORY}/{len(earlier.earlier) + 1}"
    history = {
        name if name.startswith(frozen.HISTORY) else f"{place}/{name}": path.read_bytes()
        for name, path in frozen.files_in(earlier.folder).items()
    }
    return _write(study, protocol, source, record, history)


def _record(study: Study, protocol: Protocol, earlier: dict[str, Any]) -> dict[str, Any]:
    """`earlier` is what the freeze being amended recorded of its data sets."""
    data, lost = {}, 0
    for name, source in protocol.sources().items():
        frame = source.load(study.project, protocol.data_seeds())
        profile = source.profile(study.project).model_dump(mode="json")
        # An amendment must stay possible for rows that an earlier freeze accepted.
        if earlier.get(name, {}).get("profile", {}).get("identity") != profile["identity"]:
            source.check_before_freeze(study.project)
        sealed, unreadable = frozen_seal(study, name, source, frame, profile["identity"], earlier)
        lost = max(lost, unreadable)
        data[name] = sealed | {
            "digest": digest_table(from_frame(apply_seal(frame, sealed["seal"]))),
            "profile": profile,
            "files": {path: digest_file(study.project / path) for path in source.files()},
        }
    refuse_unrepeatable(protocol, study.project)
    return {
        "format": frozen.FORMAT,
        "study": study.name,
        "libraries": library_versions() | own_library_versions(protocol, study.project),
        "data": data,
        "lost_draft_records": lost,
        "amendments": [],
        "exploratory": [],
        "original_verdicts": {},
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
    plan = make_plan(protocol, Planner(study, record))
    stage_source = {
        stage: [file.relative_to(PACKAGE).as_posix() for file in stage_files(stage)]
        for stage in dict.fromkeys(job.stage for job in plan.jobs)
    }
    files = history | {
        frozen.TYPED_PROTOCOL: typed,
        frozen.RESOLVED_PROTOCOL: readable_json(protocol.model_dump(mode="json")),
        frozen.SEEDS: readable_json({"format": frozen.FORMAT, "seeds": protocol.commitment()}),
        frozen.ARCHIVE: archive,
        frozen.RECORD: readable_json(record),
        frozen.PLAN: plan.to_bytes(),
        frozen.STAGE_SOURCE: readable_json(stage_source),
    }
    files[frozen.SUMS] = frozen.render_sums({n: digest_bytes(data) for n, data in files.items()})
    keep_line_ends(study.frozen.parent)
    staged, replaced = study.frozen.with_name(f".{study.name}.new"), frozen.replaced_folder(study)
    for leftover in (staged, replaced):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        for name, data in files.items():
            write_atomically(staged / name, data)
        if faults := list(link_faults(Freeze(staged))):
            raise FreezeError(
                f"A file changed while it was being frozen. Try again.{listing(faults)}"
            )
        if history:
            study.frozen.rename(replaced)
        staged.rename(study.frozen)
    finally:
        shutil.rmtree(staged, ignore_errors=True)
    shutil.rmtree(replaced, ignore_errors=True)
    return Freeze(study.frozen)
