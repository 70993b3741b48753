"""The table and figure of scores along one varied setting."""

from typing import TYPE_CHECKING

import numpy as np

from qreferee.claims.claim import slice_label
from qreferee.claims.exhibit_parts import Row, error_columns, integers, median_series, texts
from qreferee.claims.sensitivity.varied import VariedClaim
from qreferee.evaluation.variant import WIDTH, Variant, spell
from qreferee.findings import Exhibits, Figure, Panel, Table

if TYPE_CHECKING:
    from qreferee.claims.evidence import Evidence

_WIDE_RANGE = 15


def axis_of(claim: VariedClaim) -> tuple[list[float | str], bool]:
    """Where the values lie along x, and whether they need a log scale."""
    numbers = [value for value in claim.values if isinstance(value, int | float)]
    sizes = [abs(number) for number in numbers if number] or [1]
    wide = max(sizes) > _WIDE_RANGE * min(sizes)
    if len(numbers) < len(claim.values) or (wide and min(numbers) <= 0):
        return [claim.spelled(value) for value in claim.values], False
    return [*numbers], wide


def held(claim: VariedClaim) -> str:
    return f", at {spell(claim.fixed)}" if claim.fixed else ""


def curves(
    claim: VariedClaim, name: str, evidence: "Evidence", unmoved: list[tuple[str, Variant]]
) -> Exhibits:
    """`unmoved` variants are drawn as levels, at their tuned scores."""
    places, log_x = axis_of(claim)
    rows: list[Row] = []
    panels: dict[str, Panel] = {}
    for dataset, variant in claim.moved(evidence.experiment):
        measured = claim.measured(name, evidence, dataset, variant)
        rows += [
            [
                slice_label({"dataset": dataset, **variant.where}),
                variant.arm,
                claim.spelled(value),
                int(each["width"].max()),
                *(float(each[column].median()) for column in ("validation", "score")),
            ]
            for value, each in zip(claim.values, measured, strict=True)
        ]
        # A map of fixed size stands at the width that it has, not at the one it was allowed.
        x = [each["width"].max() for each in measured] if claim.parameter == WIDTH else places
        scores = [each["score"].to_numpy() for each in measured]
        panel = panels.setdefault(dataset, Panel(title=dataset, series=[]))
        panel.series.append(median_series(variant.name, x, scores))
    for dataset, variant in unmoved:
        scores_of = evidence.cells_of(dataset, variant)["score"]
        panels[dataset].guides[variant.name] = float(scores_of.median())
    label, every = evidence.metric.label, np.array([row[-2:] for row in rows]).ravel()
    caption = (
        f"Median {label} over seeds as {claim.parameter} varies{held(claim)}. All else is as "
        "tuned, but for the readout's penalty."
    )
    table = Table(
        name=f"{name}_curve",
        caption=caption,
        columns=[
            *texts("Data set", "Arm", claim.parameter.capitalize()),
            *integers("Features"),
            *error_columns("Validation", "Test"),
        ],
        rows=rows,
    )
    figure = Figure(
        name=f"{name}_curve",
        caption=f"{caption} Scores are on test rows, with their quartiles.",
        kind="lines",
        x_label=claim.parameter,
        y_label=label,
        log_x=log_x,
        log_y=not evidence.metric.classifies and every.max() > 3 * every.min(),
        panels=list(panels.values()),
    )
    return Exhibits(tables=[table], figures=[figure])
