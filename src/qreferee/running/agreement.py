"""Compare recomputed artifacts with published ones: exactly, or by value on another machine."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from qreferee.store.artifacts import read_artifact, read_provenance
from qreferee.store.faults import Fault
from qreferee.store.jobs import TIMINGS, Job
from qreferee.store.layout import Study
from qreferee.store.manifest import Manifest

RELATIVE_TOLERANCE = 1e-3
ABSOLUTE_TOLERANCE = 1e-6


@dataclass
class Agreement:
    """How recomputed artifacts compare with the published ones.

    `differences` lists how the libraries and processor differ. The counts are of artifacts.
    `changed_verdicts` are among the faults, and are None if the analysis was not recomputed.
    """

    differences: list[str]
    faults: list[Fault] = field(default_factory=list)
    identical: int = 0
    close: int = 0
    uncompared: int = 0
    changed_verdicts: list[Fault] | None = None


def compare_results(old: Study, new: Study, manifest: Manifest, jobs: list[Job]) -> Agreement:
    pairs = [(old.artifact(ref), new.artifact(ref)) for job in jobs for ref in job.references]
    found = Agreement(
        sorted({line for pair in pairs if pair[0].exists() for line in _differences(*pair)})
    )
    for job in jobs:
        shows_timings = any(ref.startswith(f"{TIMINGS}shown/") for ref in job.inputs)
        for name, required in job.outputs.items():
            reference = job.output(name)
            was, now = old.artifact(reference), new.artifact(reference)
            if name.startswith(TIMINGS) or shows_timings:
                continue
            if name in ("analysis", "claims"):
                changed = list(_changed_verdicts(was, now))
                found.changed_verdicts = [*(found.changed_verdicts or []), *changed]
                found.faults += changed
            if read_provenance(now)["content"] == manifest.content(reference):
                found.identical += 1
            elif not found.differences:
                found.faults.append(Fault("changed", was, "recomputing gives other content"))
            elif not required or not (numbers := _numbers(was)) | (again := _numbers(now)):
                found.uncompared += 1
            elif gap := _largest_gap(numbers, again):
                found.faults.append(Fault("changed", was, gap))
            else:
                found.close += 1
    return found


def differs_elsewhere(was: Path, now: Path) -> bool:
    """Whether an artifact was made on another machine, and its numbers leave the tolerance."""
    return any(_differences(was, now)) and bool(_largest_gap(_numbers(was), _numbers(now)))


def _differences(was: Path, now: Path) -> Iterator[str]:
    before, after = (
        {**record["libraries"], "processor": record["processor"]}
        for record in map(read_provenance, (was, now))
    )
    for part in {*before, *after}:
        if before.get(part) != after.get(part):
            yield f"{part}: {before.get(part, 'absent')}, now {after.get(part, 'absent')}"


def slice_rows(path: Path) -> list[dict[str, Any]]:
    """A row for each comparison: from the table of claims, or from the analysis in a report."""
    rows = read_artifact(path).to_pylist()
    if path.parent.name != "analysis":
        return rows
    return [
        piece["where"]
        | piece
        | {"claim": finding["claim"], "slice": piece["label"], "claim_verdict": finding["verdict"]}
        for finding in json.loads(rows[0]["json"])["findings"]
        for piece in finding["slices"]
    ]


def _verdicts(path: Path) -> dict[str, str]:
    verdicts = {}
    for row in slice_rows(path):
        against = f" against {row['against']}" if row["against"] else ""
        verdicts[f"{row['claim']} on {row['slice']}{against}"] = row["verdict"]
        verdicts.setdefault(row["claim"], row["claim_verdict"])
    return verdicts


def _changed_verdicts(was: Path, now: Path) -> Iterator[Fault]:
    return (Fault("changed", was, line) for line in verdict_changes(_verdicts(was), _verdicts(now)))


def verdict_changes(before: dict[str, str], after: dict[str, str]) -> Iterator[str]:
    """Both give verdicts by what they are on."""
    for what in {**before, **after}:
        if before.get(what) != after.get(what):
            yield f"the verdict on {what} was {before.get(what)}, and is now {after.get(what)}"


def _leaves(value: Any) -> Iterator[float]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    elif isinstance(value, int | float):
        yield value


def _numbers(path: Path) -> dict[str, np.ndarray]:
    """An artifact's numbers by column. Text holds digests, rounded figures and version names."""
    table = read_artifact(path)
    if path.parent.name == "analysis":
        return {"a number": np.fromiter(_leaves(json.loads(table["json"][0].as_py())), float)}
    numbers = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.combine_chunks()
        values = values.flatten() if pa.types.is_nested(values.type) else values
        if pa.types.is_primitive(values.type) and not pa.types.is_null(values.type):
            numbers[name] = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return numbers


def _largest_gap(before: dict[str, np.ndarray], after: dict[str, np.ndarray]) -> str | None:
    if {n: len(v) for n, v in before.items()} != {n: len(v) for n, v in after.items()}:
        return "recomputing gives other rows or columns"
    return "; ".join(number_changes(before, after)) or None


def number_changes(before: dict[str, np.ndarray], after: dict[str, np.ndarray]) -> Iterator[str]:
    """The worst value under each name that leaves the tolerance."""
    for name, was in before.items():
        now = after[name]
        far = ~np.isclose(now, was, RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE, equal_nan=True)
        if far.any():
            worst = np.flatnonzero(far)[np.argmax(np.abs(now[far] - was[far]))]
            yield f"{name} was {was[worst]:.6g}, and is now {now[worst]:.6g}"
