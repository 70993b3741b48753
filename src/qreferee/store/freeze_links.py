"""Whether the files of a freeze agree with each other, and not only with their checksums."""

from collections.abc import Iterator
from pathlib import Path

from qreferee.store import frozen
from qreferee.store.digests import digest_bytes, digest_file, digest_json
from qreferee.store.faults import Fault
from qreferee.store.frozen import Freeze, freeze_digest, parse_sums


def link_faults(freeze: Freeze) -> Iterator[Fault]:
    """The plan must be that of this protocol, seeds, record and source. Amendments must chain."""
    (analysis,), (commitment,) = map(freeze.plan.of_stage, ("analyse", "commit_seeds"))
    typed = digest_bytes(freeze.read(frozen.TYPED_PROTOCOL))
    agreements = {
        frozen.TYPED_PROTOCOL: typed == freeze.record["protocol"],
        frozen.RESOLVED_PROTOCOL: freeze.json(frozen.RESOLVED_PROTOCOL)
        == analysis.parameters["protocol"],
        frozen.SEEDS: freeze.json(frozen.SEEDS)["seeds"] == commitment.parameters["seeds"],
        frozen.RECORD: freeze.record == analysis.parameters["freeze"],
        frozen.ARCHIVE: _holds_planned_source(freeze),
    }
    for name in (name for name, agrees in agreements.items() if not agrees):
        yield Fault("damaged", freeze.folder / name, f"it is not what {frozen.PLAN} was made from")
    for folder, amendment in zip(freeze.earlier, freeze.record["amendments"], strict=True):
        if (folder / frozen.SUMS).is_file() and freeze_digest(folder) == amendment["previous"]:
            yield from _history_faults(folder)
        else:
            yield Fault("damaged", folder, "it is not the freeze that was amended")


def _history_faults(folder: Path) -> Iterator[Fault]:
    """An earlier freeze's files must be those that its own SHA256SUMS lists."""
    for name, digest in parse_sums((folder / frozen.SUMS).read_bytes()).items():
        # Its own history is shared with the later freeze, and checked in its turn.
        if name.startswith(f"{frozen.HISTORY}/"):
            continue
        if not (folder / name).is_file() or digest_file(folder / name) != digest:
            yield Fault("damaged", folder / name, "it is not as it was first frozen")


def _holds_planned_source(freeze: Freeze) -> bool:
    """Whether the archive's files give the source digests in every job's recipe."""
    digests = {name: digest_bytes(data) for name, data in freeze.source.items()}
    code = {
        stage: digest_json({name: digests.get(f"qreferee/{name}") for name in names})
        for stage, names in freeze.json(frozen.STAGE_SOURCE).items()
    }
    return all(
        job.code == code.get(job.stage)
        and all(
            digests.get(f"{frozen.USER_FOLDER}/{path}") == digest
            for path, digest in job.user_files.items()
        )
        for job in freeze.plan.jobs
    )
