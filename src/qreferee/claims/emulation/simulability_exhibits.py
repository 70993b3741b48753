"""The simulability bound's terms, residuals and conditions, slice by slice."""

from typing import TYPE_CHECKING, Any

from qreferee.claims.claim import slice_label
from qreferee.claims.counted_costs import Prices
from qreferee.claims.exhibit_parts import decimals, integers, signed, texts
from qreferee.findings import Column, Exhibits, Figure, Panel, Series, Slice, Table

if TYPE_CHECKING:
    import pandas as pd

_TERMS = {
    "readout_norm": "Readout norm",
    "shot_term": "Shot term",
    "shot_error": "Measured shot error",
    "simulation_error": "Simulation error",
    "mismatch": "Readout mismatch",
}
_RISKS = {
    "risk_quantum": "Quantum risk",
    "risk_surrogate": "Surrogate risk",
    "gap": "Gap",
    "bound": "Bound",
    "residual": "Residual",
    "measured_bound": "Measured bound",
}
_PRICED = {"priced_gap": "Gap", "priced_bound": "Bound", "priced_residual": "Residual"}
_CURVES = {
    "bound": "bound",
    "measured_bound": "bound with measured shot error",
    "gap": "gap in risk",
    "risk_without_features": "vacuous above this",
}


def simulability_exhibits(
    name: str, slices: list[Slice], members: "list[pd.DataFrame]", prices: Prices
) -> Exhibits:
    """`members` holds each slice's cases."""
    labels = _short_labels(slices)

    def table(what: str, caption: str, columns: list[Column], rows: list[list[Any]]) -> Table:
        return Table(
            name=f"{name}_{what}",
            caption=caption,
            columns=[*texts("Data set", "Slice"), *columns],
            rows=[[*label, *row] for label, row in zip(labels, rows, strict=True)],
        )

    def means(what: str, caption: str, headings: dict[str, str]) -> Table:
        return table(
            what,
            f"{caption} Each is a mean over admissible cases.",
            decimals(*headings.values()),
            [[_mean(cases, key) for key in headings] for cases in members],
        )

    tables = [
        means(
            "risk",
            "The absolute gap in risk between the sampled reservoir and classical spins, its "
            "bound, the residual (gap less bound), and the bound with the measured shot error.",
            _RISKS,
        ),
        means(
            "terms",
            "The terms of the bound: readout norm × (shot term + simulation error) + mismatch.",
            _TERMS,
        ),
        means("cost", f"The same bound for risk plus cost, at {prices.spelled}.", _PRICED),
        table(
            "admissibility",
            "Cases that pass the range and shot-independence checks, with the strongest "
            "correlation at lag 1 and the least effective sample size, as a share of the shots.",
            [
                *integers("Cases", "Admissible"),
                *signed("Lag correlation"),
                *decimals("Effective share", digits=2),
            ],
            [_admissibility(cases) for cases in members],
        ),
    ]
    return Exhibits(tables=tables, figures=[_figure(name, labels, members)])


def _short_labels(slices: list[Slice]) -> list[tuple[str, str]]:
    """Each slice's data set, and whatever else sets it apart."""
    first = slices[0].where
    varied = {axis for piece in slices for axis in first if piece.where[axis] != first[axis]}
    shown = [axis for axis in first if axis in varied - {"dataset"}] or [list(first)[-1]]
    return [
        (str(piece.where["dataset"]), slice_label({axis: piece.where[axis] for axis in shown}))
        for piece in slices
    ]


def _mean(cases: "pd.DataFrame", key: str) -> float | None:
    kept = cases.loc[cases["admissible"], key]
    return float(kept.mean()) if len(kept) else None


def _admissibility(cases: "pd.DataFrame") -> list[Any]:
    tested = cases.dropna(subset="lag_correlation")
    return [
        len(cases),
        int(cases["admissible"].sum()),
        max(tested["lag_correlation"], key=abs, default=None),
        min(tested["effective_share"], default=None),
    ]


def _figure(name: str, labels: list[tuple[str, str]], members: "list[pd.DataFrame]") -> Figure:
    panels = []
    for dataset in dict.fromkeys(dataset for dataset, _ in labels):
        places = [at for at, label in enumerate(labels) if label[0] == dataset]
        x: list[float | str] = [labels[at][1] for at in places]
        series = [
            Series(label=label, x=x, y=[_mean(members[at], key) for at in places])
            for key, label in _CURVES.items()
        ]
        panels.append(Panel(title=dataset, series=series))
    return Figure(
        name=f"{name}_bounds",
        caption="The gap in risk and its bounds, as means over admissible cases. A bound is "
        "vacuous once it reaches the risk of a readout that ignores the features.",
        kind="lines",
        y_label="risk",
        log_y=True,
        panels=panels,
    )
