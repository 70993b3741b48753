"""Grouping an arm's variants into slices, and naming those slices."""

from collections.abc import Iterable, Sequence

from qreferee.claims.claim import slice_label
from qreferee.evaluation.variant import Variant
from qreferee.findings import Slice, Value

Where = dict[str, Value]


def grouped(
    subjects: Iterable[tuple[str, Variant]], within: Sequence[str]
) -> list[tuple[Where, list[Variant]]]:
    """Gather the (data set, variant) pairs that differ only along the axes `within`."""
    groups: dict[tuple[tuple[str, Value], ...], list[Variant]] = {}
    for dataset, variant in subjects:
        rest = ((axis, value) for axis, value in variant.where.items() if axis not in within)
        groups.setdefault((("dataset", dataset), *rest), []).append(variant)
    return [(dict(key), variants) for key, variants in groups.items()]


def distinguishing(wheres: Sequence[Where]) -> list[Where]:
    """Each slice's data set, and its values on the axes that tell the slices apart."""
    axes = [a for a in wheres[0] if a == "dataset" or len({where[a] for where in wheres}) > 1]
    return [{axis: where[axis] for axis in axes} for where in wheres]


def brief_labels(wheres: Sequence[Where]) -> list[str]:
    return [slice_label(where) for where in distinguishing(wheres)]


def briefly_labelled(slices: Sequence[Slice]) -> list[Slice]:
    labels = brief_labels([piece.where for piece in slices])
    return [s.model_copy(update={"label": label}) for s, label in zip(slices, labels, strict=True)]
