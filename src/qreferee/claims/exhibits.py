"""Tables and figures, drawn from tidy rows: a dictionary for each row, keyed by heading.

A value may be an effect with an interval, such as a `Gap`. In a figure it may also be an array
of samples, which is drawn as its median between its quartiles.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import Any

import numpy as np

from qreferee.findings import Column, Exhibits, Figure, Panel, Series, Table, Value

Row = dict[str, Any]


def table(
    name: str,
    caption: str,
    rows: Sequence[Row],
    formats: Mapping[str, str] | None = None,
    *,
    floats: str = ".3f",
    omit: Sequence[str] = (),
    interval: str = "95% interval",
) -> Table:
    """A column for each heading, or two for an effect and its interval.

    A format is ".2f", "+.2f", ".2e" or ".2p" with any digits, or the style of a `Column`.
    Without one, a column's values decide, and fractions take the format `floats`.
    """
    columns: list[Column] = []
    cells: list[list[Any]] = []
    for heading in dict.fromkeys(key for row in rows for key in row if key not in omit):
        values = [_plain(row.get(heading)) for row in rows]
        declared = (formats or {}).get(heading)
        if any(map(_has_interval, values)):
            estimate = _column(heading, declared or "+.3f")
            columns += [
                estimate,
                Column(heading=interval, style="interval", digits=estimate.digits),
            ]
            cells.append([value and value.estimate for value in values])
            cells.append([value and [value.ci_low, value.ci_high] for value in values])
        else:
            columns.append(_column(heading, declared or _usual_format(values, floats)))
            cells.append(values)
    lines = [list(line) for line in zip(*cells, strict=True)]
    return Table(name=name, caption=caption, columns=columns, rows=lines)


def figure(
    name: str,
    caption: str,
    rows: Sequence[Row],
    kind: Any,
    x: str,
    y: str | Sequence[str],
    *,
    series: str | None = None,
    panel: str | None = None,
    guides: Mapping[str, float] | None = None,
    **axes: Any,
) -> Figure:
    """The column `y` against `x`, with a panel and a series for each value of those columns.

    Several columns in `y` are a series each. `axes` are further fields of the `Figure`.
    """

    def drawn(shown: Sequence[Row]) -> list[Series]:
        if not isinstance(y, str):
            return [_series(heading, shown, x, heading) for heading in y]
        return [_series(label, own, x, y) for label, own in split(shown, series).items()]

    panels = [
        Panel(title=title, series=drawn(shown), guides=dict(guides or {}))
        for title, shown in split(rows, panel).items()
    ]
    axes = {"x_label": "" if kind == "intervals" else x[:1].lower() + x[1:]} | axes
    return Figure(name=name, caption=caption, kind=kind, panels=panels, **axes)


def gathered(*exhibits: Table | Figure, numbers: Mapping[str, Value] | None = None) -> Exhibits:
    """Those of the exhibits that have something to show."""
    return Exhibits(
        tables=[each for each in exhibits if isinstance(each, Table) and each.rows],
        figures=[each for each in exhibits if isinstance(each, Figure) and each.panels],
        numbers=dict(numbers or {}),
    )


def split(rows: Iterable[Row], heading: str | None) -> dict[str, list[Row]]:
    """The rows by their value in one column, or all under "" if none is named."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(str(row[heading]) if heading else "", []).append(row)
    return groups


def _has_interval(value: Any) -> bool:
    return hasattr(value, "ci_low")


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and isnan(value) else value


def _usual_format(values: Sequence[Any], floats: str) -> str:
    types = set(map(type, values))
    return floats if float in types else "integer" if int in types else "text"


def _column(heading: str, spec: str) -> Column:
    if "." not in spec:
        return Column.model_validate(
            {"heading": heading, "style": spec, "digits": 4 if spec == "error" else 3}
        )
    sign, _, rest = spec.partition(".")
    style: Any = {"e": "scientific", "p": "p", "f": "signed" if sign else "number"}[rest[-1]]
    return Column(heading=heading, style=style, digits=int(rest[:-1]))


def _point(value: Any) -> Sequence[float | None]:
    """A value with its low and high ends."""
    if _has_interval(value):
        return value.estimate, value.ci_low, value.ci_high
    if isinstance(value, np.ndarray):
        return np.percentile(value, [50, 25, 75]).tolist()
    return _plain(value), None, None


def _series(label: str, rows: Sequence[Row], x: str, y: str) -> Series:
    middle, low, high = map(list, zip(*(_point(row[y]) for row in rows), strict=True))
    places = [_plain(row[x]) for row in rows]
    if all(end is None for end in low):
        return Series(label=label, x=places, y=middle)
    return Series(label=label, x=places, y=middle, low=low, high=high)
