"""What the fitted models said of themselves: entanglement, kernel spectra, learning curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qreferee.claims.evidence import Evidence
from qreferee.evaluation.comparisons import arms_of_kind
from qreferee.evaluation.variant import Variant, spell
from qreferee.findings import Column, Exhibits, Figure, Panel, Series, Table

# Below this Meyer–Wallach measure, a state is a product to within rounding.
_NO_ENTANGLEMENT = 1e-9
_HEADINGS = {
    "entanglement": ("Entanglement", "number"),
    "interference": ("Interference", "number"),
    "inputs_read": ("Inputs read", "integer"),
    "executions": ("Device runs", "integer"),
    "alignment": ("Alignment", "number"),
    "effective_rank": ("Eff. rank", "number"),
    "concentration": ("Variance", "error"),
    "geometric_difference": ("Geom. difference", "number"),
    "initial_score": ("Initial score", "number"),
    "gradient_variance": ("Gradient variance", "error"),
}
_MEANINGS = {
    "entanglement": "Entanglement is the Meyer–Wallach measure.",
    "interference": "Interference is the total variation distance from distinguishable photons.",
}
_TABLES = {
    "circuits": (
        ("entanglement", "interference", "inputs_read", "executions"),
        "What is quantum in each circuit on real rows, from 0 to 1; the inputs that its outputs "
        "depend on; and the runs that one fit would take on a device.",
    ),
    "kernels": (
        ("alignment", "effective_rank", "concentration", "geometric_difference"),
        "Each tuned kernel's alignment with the target (1 at best), its effective rank, the "
        "variance of its off-diagonal entries (near 0 if it has concentrated), and its geometric "
        "difference from the nearest RBF kernel (near 1 if that can learn whatever it can).",
    ),
    "training": (
        ("initial_score", "gradient_variance"),
        "Each trained model's score and gradient variance at its initial weights.",
    ),
}


def _recorded(evidence: Evidence) -> Iterator[tuple[str, Variant, list[dict[str, Any]]]]:
    """Each data set and variant that has diagnostics, with those of each seed's first fold."""
    for dataset in evidence.datasets:
        for variant in evidence.experiment.variants(dataset):
            if any(found := evidence.diagnostics(dataset, variant)):
                yield dataset, variant, found


def mean_of(found: list[dict[str, Any]], key: str) -> float | None:
    values = [seed[key] for seed in found if seed.get(key) is not None]
    mean = float(np.mean(values)) if values else np.nan
    return mean if np.isfinite(mean) else None


def diagnostic_exhibits(evidence: Evidence) -> Exhibits:
    recorded, tables = list(_recorded(evidence)), []
    labels = evidence.labels

    def named(variant: Variant) -> str:
        swept = {axis: value for axis, value in variant.where.items() if axis not in shared}
        return labels[variant.arm] + f" ({spell(swept)})" * bool(swept)

    shared = [axis for axis, values in evidence.experiment.sweep.axes.items() if len(values) == 1]
    for name, (offered, caption) in _TABLES.items():
        keys = [key for key in offered if any(key in found[0] for *_, found in recorded)]
        caption += "".join(f" {_MEANINGS[key]}" for key in keys if key in _MEANINGS)
        rows: list[Any] = [
            [dataset, named(variant), *(mean_of(found, key) for key in keys)]
            for dataset, variant, found in recorded
            if found[0].keys() & set(keys)
        ]
        headings = [("Data set", "text"), ("Arm", "text"), *map(_HEADINGS.__getitem__, keys)]
        columns = [Column.model_validate({"heading": h, "style": style}) for h, style in headings]
        if rows:
            caption += " Values are means over seeds."
            tables.append(Table(name=name, caption=caption, columns=columns, rows=rows))
    curves: dict[str, list[Series]] = {}
    for dataset, variant, found in recorded:
        if curve := found[0].get("learning_curve"):
            shares: list[Any] = np.linspace(0, 1, len(curve)).tolist()
            curves.setdefault(dataset, []).append(Series(label=named(variant), x=shares, y=curve))
    figure = Figure(
        name="learning_curves",
        caption="The training loss of each trained model at its chosen setting, on the first seed.",
        kind="lines",
        x_label="share of the training steps",
        y_label="training loss",
        panels=[Panel(title=dataset, series=series) for dataset, series in curves.items()],
    )
    return Exhibits(tables=tables, figures=[figure] * bool(curves))


def drawings(evidence: Evidence) -> dict[str, str]:
    """A text drawing of each quantum arm's circuit."""
    return {
        variant.arm: found[0]["drawing"]
        for _, variant, found in _recorded(evidence)
        if variant.role == "quantum" and found[0].get("drawing")
    }


def is_never_entangled(found: list[dict[str, Any]]) -> bool:
    entanglement = mean_of(found, "entanglement")
    return entanglement is not None and entanglement < _NO_ENTANGLEMENT


def circuit_caveats(evidence: Evidence) -> Iterator[str]:
    names = evidence.names
    for dataset in evidence.datasets:
        for variant in evidence.experiment.variants(dataset):
            if variant.role != "quantum" or not variant.typical_model.is_users:
                continue
            if not arms_of_kind(evidence.experiment, variant.arm, "unentangled"):
                name, resource = names[variant.arm], evidence.resource(dataset, variant)
                yield f"Without a twin of {name}, nothing here shows whether {resource} matters."
    for _, variant, found in _recorded(evidence):
        if variant.role == "quantum" and found[0].get("traced") is False:
            name = names[variant.arm]
            yield f"The gates of {name} could not be read once for all rows, so it ran row by row."
