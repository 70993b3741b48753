"""What each representation costs to prepare, and the criterion on that cost."""

from dataclasses import dataclass

import pandas as pd

from qreferee.claims.boltzmann.comparison import WORDS
from qreferee.claims.boltzmann.design import Preparation
from qreferee.claims.boltzmann.evidence import Evidence
from qreferee.claims.exhibits import gathered, table
from qreferee.findings import Exhibits, Value


@dataclass(frozen=True)
class Criterion:
    met: bool
    sentence: str
    numbers: dict[str, Value]


def _span(values: pd.Series) -> str:
    low, high = values.min(), values.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def judge_preparation(rule: Preparation, resources: pd.DataFrame) -> Criterion:
    indexed = resources.set_index(["graph", "instance_id"])
    cheap, costly = indexed.loc[rule.graph], indexed.loc[rule.against]
    entries, cnots = (float((cheap[k] / costly[k]).median()) for k in ("table_entries", "cnots"))
    narrower = cheap["width"].max() <= rule.max_width < costly["width"].min()
    met = bool(narrower and max(entries, cnots) <= rule.max_ratio)
    sentence = (
        f"The preparation criterion is {'met' if met else 'not met'}: the {WORDS[rule.graph]} has "
        f"width {_span(cheap['width'])} against the {WORDS[rule.against]}'s "
        f"{_span(costly['width'])}, and a median {entries:.3f} of its table entries and "
        f"{cnots:.3f} of its CNOTs (limits: width {rule.max_width}, ratio {rule.max_ratio:g})."
    )
    if costly["upper_bound"].any():
        sentence += (
            f" The {WORDS[rule.against]}'s costs are upper bounds from a greedy order, which "
            f"favours the {WORDS[rule.graph]}."
        )
    numbers: dict[str, Value] = {
        "preparation met": met,
        "preparation entries ratio": entries,
        "preparation cnots ratio": cnots,
    }
    return Criterion(met, sentence, numbers)


def preparation_exhibits(evidence: Evidence, criterion: Criterion | None) -> Exhibits:
    spans = {"Width": "width", "Table entries": "table_entries", "CNOTs": "cnots"}
    rows = [
        {
            "Graph": WORDS[str(graph)] + " (upper bounds)" * bool(own["upper_bound"].any()),
            "Parameters": own["parameter_count"].median(),
            "Target edges": own["target_edges"].mean(),
            "Target norm": own["target_norm"].median(),
            **{heading: _span(own[key]) for heading, key in spans.items()},
        }
        for graph, own in evidence.resources.groupby("graph", sort=False)
    ]
    caption = (
        "Resources to prepare each representation's pure state, over the instances. The mixed "
        f"state takes {evidence.design.ensemble.spins} more CNOTs. Entries and CNOTs differ by "
        "one, so they are one measure. Target edges (mean) and target norm (median) say how much "
        "of the target a graph holds, and so how much a target-biased start gives it."
    )
    caption = f"{caption} {criterion.sentence}" if criterion else caption
    formats = dict.fromkeys(["Parameters", *spans], "integer")
    shown = table("preparation", caption, rows, formats, floats=".1f")
    return gathered(shown, numbers=criterion.numbers if criterion else {})
