"""Decide the task and the classes, from the rows that are not held back."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from qreferee.datasets.source import Task
from qreferee.datasets.tables.cells import Cells
from qreferee.datasets.tables.kinds import are_whole
from qreferee.datasets.tables.names import listed, loose
from qreferee.datasets.tables.settings import DOUBTFUL_LABELS, TableSettings
from qreferee.datasets.tables.values import Column, spelt
from qreferee.errors import DataError
from qreferee.spelling import setting

MAX_CLASSES = 100
RARE_CLASS_ROWS = 10


class Target(NamedTuple):
    """`respelt` counts the rows whose label was merged with another."""

    task: Task
    values: np.ndarray
    classes: int
    notes: list[str]
    respelt: int = 0


def read_target(column: Column, visible: np.ndarray, cells: Cells, source: TableSettings) -> Target:
    """`visible` marks the rows that may be looked at. The others are only converted."""
    seen = column.only(visible)
    where = f"{cells.file}: the target '{column.name}'"
    task = source.task or _likely_task(seen, float(visible.mean()))
    notes = [f"Task: {task} of '{column.name}'."]
    if task == "regression" or (seen.is_meant_as_numbers() and not source.task):
        (column if task == "regression" else seen).as_numbers(
            cells, f"set {setting('task', 'classification')}"
        )
    numbers = np.unique(seen.numbers[pd.notna(seen.numbers)])
    if not source.task and seen.text is None and are_whole(numbers) and len(numbers) <= MAX_CLASSES:
        other = "regression" if task == "classification" else "classification"
        with cells.addressing_notes():
            notes[0] += f" It holds whole numbers; set {setting('task', other)} if that is meant."
    respelt = 0
    if task == "regression":
        values = column.numbers
    elif seen.text is None and cells.in_memory and cells.columns[column.name].type == "string":
        # The labels "1.1" and "1.10" are one number, but two classes.
        values = cells.as_written(column.name).to_numpy(object, copy=True)
        values[np.isnan(column.numbers)] = None
    elif seen.text is None:
        values = np.where(column.words, column.values.astype(object), spelt(column.numbers))
    else:
        values, merged = _one_spelling(column.values, visible, cells, source)
        notes += merged
        respelt = int((values != column.values)[visible].sum())
    counts = pd.Series(values[visible]).value_counts().sort_index()
    if len(counts) < 2:
        raise DataError(f"{where} needs two or more different values outside the held-back rows.")
    if task == "regression":
        return Target(task, values, 0, notes)
    if len(counts) > MAX_CLASSES:
        raise DataError(
            f"{where} has {len(counts):,} classes, past the limit of {MAX_CLASSES}. "
            "Merge classes or choose another target."
            + f" To predict its numbers, set {setting('task', 'regression')}."
            * (seen.text is None)
        )
    sizes = " to ".join(f"{size:,}" for size in sorted({counts.min(), counts.max()}))
    notes.append(
        f"{len(counts)} classes of {sizes} rows"
        f"{'' if visible.all() else ', not counting held-back ones'}: {listed(list(counts.index))}."
    )
    if rare := list(counts.index[counts < RARE_CLASS_ROWS * visible.mean()]):
        notes.append(
            f"Rare classes, with about {RARE_CLASS_ROWS} rows or fewer: {listed(rare)}. "
            "Their scores will be noisy; consider merging them."
        )
    return Target(task, values, len(counts), notes, respelt)


def refuse_doubtful_label(
    target: Target, visible: np.ndarray, cells: Cells, source: TableSettings
) -> None:
    """Ask whether a word such as NA names a class, if it is on enough rows to be one."""
    rows = np.flatnonzero(pd.isna(target.values) & visible)
    if source.na_labels or cells.in_memory or not target.classes or not len(rows):
        return
    if pd.to_numeric(pd.Series(target.values[visible]).dropna(), errors="coerce").notna().all():
        return
    written = cells.as_written(source.target).iloc[rows]
    for word in DOUBTFUL_LABELS:
        if word not in source.declared_marks(source.target) and (written == word).sum() > 2:
            raise cells.error(
                int(rows[(written == word).argmax()]),
                f"the label {word!r} may name a class or mark a missing one. Set "
                f"{setting('na_labels', 'keep')} if it is a class, or "
                f"{setting('na_labels', 'drop')} to leave its rows out.",
            )


def _likely_task(seen: Column, share_seen: float) -> Task:
    if not seen.is_meant_as_numbers():
        return "classification"
    numbers = seen.numbers[~np.isnan(seen.numbers)]
    is_fraction = numbers != np.round(numbers)
    if is_fraction.sum() <= min(2, len(numbers) / 30):
        numbers = numbers[~is_fraction]  # A slip among classes must not make them a quantity.
    values, counts = np.unique(numbers, return_counts=True)
    if len(values) <= 2:
        return "classification"
    repeats = counts.mean() / min(1, share_seen / 0.7)
    if not are_whole(values) or repeats < 5 or _is_a_count(values, counts):
        return "regression"
    # Many classes show as 0, 1, 2, ... in similar numbers, or as similar as a small sample allows.
    is_coded = values[0] in (0, 1) and np.ptp(values) == len(values) - 1 < MAX_CLASSES
    is_even = counts.max() <= 4 * counts.min() or (
        share_seen < 0.5 and counts.var() < 1.3 * counts.mean()
    )
    return "classification" if len(values) <= 12 or (is_coded and is_even) else "regression"


def _is_a_count(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether whole numbers start low, rise to one peak and tail off, as numbers of events do."""
    if len(values) < 4 or values[0] not in (0, 1, 2) or values[2] - values[0] > 2:
        return False
    peak = int(counts.argmax())
    # The square root of a count has a standard deviation of 1/2, whatever the count.
    roots = np.sqrt(counts)
    rising, falling = roots[: peak + 1], roots[peak:]
    dip = (np.maximum.accumulate(rising) - rising).max()
    bump = (falling - np.minimum.accumulate(falling)).max()
    tails_off = counts[-1] <= max(0.03 * counts.sum(), min(3, counts[peak] / 4))
    # One stray label after even classes is no tail.
    thins_out = counts[-2] <= 0.6 * counts[peak]
    return bool(max(dip, bump) < 1.5 and tails_off and thins_out)


def _one_spelling(
    labels: np.ndarray, visible: np.ndarray, cells: Cells, source: TableSettings
) -> tuple[np.ndarray, list[str]]:
    """Give labels that differ only in letter case or spacing their most common spelling."""
    if source.label_case == "keep":
        return labels, []
    counts = pd.Series(labels[visible]).value_counts().sort_index()
    usual: dict[str, str] = {}
    notes = []
    for label in counts.sort_values(ascending=False, kind="stable").index:
        if (chosen := usual.setdefault(loose(label), label)) == label:
            continue
        # Short labels are often codes, such as letters or genotypes, in which case matters.
        if len(label) <= 2 and not source.label_case:
            raise cells.error(
                int((visible & (labels == label)).argmax()),
                f"the labels {label!r} and {chosen!r} differ only in letter case. Set "
                f"{setting('label_case', 'merge')} if they are one class, or "
                f"{setting('label_case', 'keep')} if two.",
            )
        with cells.addressing_notes():
            keep = setting("label_case", "keep")
        notes.append(f"The label {label!r} is read as {chosen!r}; {keep} parts them.")
    codes, distinct = pd.factorize(labels)
    spellings = [usual.get(loose(label), label) for label in distinct]
    return np.array([*spellings, None], dtype=object)[codes], notes
