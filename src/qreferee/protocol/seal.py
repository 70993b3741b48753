"""The held-back rows of a user's file, as a draft plans them and as a freeze pins them."""

import json
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from qreferee.datasets.source import RECORDED, Profile, Source
from qreferee.errors import FreezeError
from qreferee.findings import Alarm
from qreferee.store.atomic import write_atomically
from qreferee.store.digests import canonical_json, digest_json
from qreferee.store.frozen import open_freeze
from qreferee.store.layout import DRAFTED_ROWS, Study, studies_in
from qreferee.store.stage_table import code_digest

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from qreferee.datasets.seal.stored import Seal

_LEAST_UNITS = 5


def sealed_profile(
    study: Study, freeze: dict[str, Any] | None, name: str, source: Source, profile: Profile
) -> tuple[Profile, "Seal"]:
    """The source's profile once the seal is applied, and the seal for its `materialize` job."""
    alarms = profile.alarms
    if freeze:
        seal = freeze["data"][name].get("seal")
    else:
        seal, usable = _draft_seal(study, source, profile)
        if 2 * usable < profile.held_back:
            detail = f"A freeze could hold back only {_shortfall(name, usable, profile.held_back)}"
            alarms = [*alarms, Alarm(name="few rows left to hold back", detail=detail)]
    counts = {count: seal[count] for count in ("rows", "held_back")} if seal else {}
    return profile.model_copy(update=counts | {"alarms": alarms}), seal


def _shortfall(name: str, left: int, wanted: int) -> str:
    return (
        f"{left:,} rows of {name}, and not {wanted:,}. Drafts have used the others, or rows of "
        "their groups, or later steps of the series."
    )


def _draft_seal(study: Study, source: Source, profile: Profile) -> tuple["Seal", int]:
    """The seal, and how many rows a freeze could hold back. Both are kept between plans."""
    project = study.project
    traces = [*project.glob(f"{DRAFTED_ROWS}/*.parquet")]
    traces += [*project.glob("results/*/artifacts/used_rows/*.parquet")]
    traces += [*project.glob("results/*/artifacts/dataset/*.parquet")]
    if not source.files() or not traces:
        return None, profile.held_back
    known = sorted(path.relative_to(project).as_posix() for path in traces)
    question = [source.model_dump(mode="json"), profile.identity, code_digest("materialize"), known]
    kept = study.scratch / "profiles" / f"{digest_json(question)}.json"
    if not kept.exists():
        from qreferee.datasets.seal.sides import sides, trace_rows
        from qreferee.datasets.seal.stored import encode_seal

        frame = source.load(project, [])
        past = trace_rows(study, source, frame)
        seal = encode_seal(frame, *sides(frame, source, past, draft=True))
        usable = int(sides(frame, source, past, draft=False)[0].sum())
        write_atomically(kept, canonical_json([seal, usable]))
    seal, usable = json.loads(kept.read_bytes())
    return seal, usable


def _scored_by_others(study: Study, frame: "pd.DataFrame", identity: str) -> "np.ndarray":
    """The rows of a built-in set that other frozen studies with results have held back.

    Their plans tell, since published results come without a record of their rows.
    """
    import numpy as np

    replicates: set[int] = set()
    for other in studies_in(study.project, "frozen_source/*/"):
        if other.name == study.name or not other.manifest.exists():
            continue
        # Another study's damaged freeze is no reason to refuse this one.
        with suppress(FreezeError):
            for job in (
                freeze.plan.of_stage("materialize") if (freeze := open_freeze(other)) else ()
            ):
                if job.parameters["identity"] == identity:
                    replicates |= {RECORDED, *job.parameters["seeds"]}
    return frame["held_back"].to_numpy() & np.isin(frame.get("replicate", RECORDED), [*replicates])


def frozen_seal(
    study: Study,
    name: str,
    source: Source,
    frame: "pd.DataFrame",
    identity: str,
    amended: dict[str, Any],
) -> tuple[dict[str, Any], int]:
    """What a freeze records of a data set's held-back rows, and how many records were lost.

    `amended` is what the freeze being amended recorded of each data set. For unchanged rows, it
    stands in for the drafts' records, which may not be at hand.
    """
    from qreferee.datasets.seal.sides import sides, trace_rows
    from qreferee.datasets.seal.stored import decode_seal, encode_seal

    past = trace_rows(study, source, frame)
    if not source.files():
        past.scored |= _scored_by_others(study, frame, identity)
    earlier = next((p for p in amended.values() if p["profile"]["identity"] == identity), None)
    if earlier:
        held_back, left_out = decode_seal(frame, earlier.get("seal"))
        past.unmatched.update(earlier.get("unmatched", []))
        past.other_tables.update(earlier.get("other_tables", []))
        past.used |= frame["held_back"].to_numpy() & ~held_back
        past.was_held, past.was_open = held_back, ~held_back
    elif name in amended and source.files() and not past.found and study.manifest.exists():
        past.unmatched.add(study.name)
    held_back, left_out = sides(frame, source, past, draft=False)
    units, wanted = frame["unit"][held_back].nunique(), frame["unit"][frame["held_back"]].nunique()
    if not wanted:
        raise FreezeError(f"{name} holds no row back, so a frozen study would have none to score.")
    if units < min(wanted, _LEAST_UNITS):
        left = _shortfall(name, int(held_back.sum()), int(frame["held_back"].sum()))
        raise FreezeError(
            f"{study.name} cannot be frozen: it could hold back only {left} Add new rows, undo "
            "the edit that joined used rows to the others, or report the draft as exploratory."
        )
    seen = int((held_back & (past.used | past.scored)).sum())
    seal = encode_seal(frame, held_back, left_out)
    if earlier and seal == earlier.get("seal"):
        seen = max(seen, earlier["used_in_drafts"])
    record = {
        "seal": seal,
        "rows": int((~left_out).sum()),
        "held_back": int(held_back.sum()),
        "used_in_drafts": seen,
        "unmatched": sorted(past.unmatched),
        "other_tables": sorted(past.other_tables),
    }
    return record, past.lost
