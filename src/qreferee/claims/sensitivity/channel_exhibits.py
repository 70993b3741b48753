"""What noise did to an arm, as a table and a figure."""

from dataclasses import dataclass

from qreferee.claims.claim import listed, slice_label
from qreferee.claims.exhibit_parts import (
    decimals,
    gap_cells,
    gap_columns,
    gap_series,
    integers,
    texts,
)
from qreferee.claims.pairing import Pairing
from qreferee.claims.slicing import telling
from qreferee.findings import Figure, Panel, Table
from qreferee.statistics.gap import Gap


@dataclass(frozen=True)
class Stressed:
    """A slice under one noise. `shift` is the rise in error, and `place` is 1 for the best arm."""

    pairing: Pairing
    channel: str
    strength: float
    gap: Gap
    shift: Gap
    correlation: float | None
    place: int


def channel_table(
    name: str, arm: str, against: list[str], stressed: list[Stressed], shift: str
) -> Table:
    return Table(
        name=f"{name}_channels",
        caption=f"The arm {arm} under noise, with its tuned settings kept and its readout "
        f"retrained. The error shift is the {shift}. It is ranked with {listed(against)}, and "
        "Spearman's correlation compares that order with the noiseless one. Noise acts on Ising "
        "arms alone.",
        columns=[
            *texts("Slice"),
            *decimals("Strength"),
            *gap_columns("Error shift"),
            *integers("Place"),
            *decimals("Rank correlation", digits=2),
        ],
        rows=[
            [
                f"{slice_label(where)}, {s.channel.replace('_', ' ')}",
                s.strength,
                *gap_cells(s.shift),
                s.place,
                s.correlation,
            ]
            for s, where in zip(stressed, telling([s.pairing.where for s in stressed]), strict=True)
        ],
    )


def shift_figure(name: str, arm: str, stressed: list[Stressed], shift: str) -> Figure:
    curves: dict[str, dict[str, list[Stressed]]] = {}
    for s in stressed:
        by_channel = curves.setdefault(slice_label(s.pairing.where), {})
        by_channel.setdefault(s.channel.replace("_", " "), []).append(s)
    panels = [
        Panel(
            title=label,
            series=[
                gap_series(channel, [f"{s.strength:g}" for s in curve], [s.shift for s in curve])
                for channel, curve in by_channel.items()
            ],
            guides={"no shift": 0},
        )
        for label, by_channel in curves.items()
    ]
    return Figure(
        name=f"{name}_shift",
        caption=f"The error shift of {arm} under each channel, with 95% intervals.",
        kind="points",
        x_label="strength per qubit and step",
        y_label=shift,
        panels=panels,
    )
