"""The claim that every planned cell has a full record, and kept to the shared budget."""

from typing import TYPE_CHECKING, Any

import numpy as np

from qreferee.claims.audits import parity_audits
from qreferee.claims.claim import Claim, Contrast, listed
from qreferee.claims.counting import all_of
from qreferee.claims.exhibit_parts import integers, texts
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import cell_name
from qreferee.findings import Exhibits, Figure, Finding, Panel, Series, Slice, Table

if TYPE_CHECKING:
    import pandas as pd

    from qreferee.claims.evidence import Evidence

# The stored columns behind each field. Intervals are computed from the per-row outcomes.
_FIELDS = {
    "method": ["arm", "definition", "setting"],
    "split": ["train_rows", "validation"],
    "encoding": ["inputs", "inputs_digest"],
    "uncertainty": ["score", "outcomes"],
    "time": ["cpu_seconds"],
    "memory": ["peak_mb"],
}


class SchemaAudit(Claim):
    reads_timings = True
    combination = "every"

    def check(self, experiment: Experiment) -> None:
        """Any experiment can be audited."""

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        present = {dataset: _present(evidence, dataset) for dataset in evidence.datasets}
        slices = [_slice(evidence, dataset, fields) for dataset, fields in present.items()]
        return self.finding(
            name,
            f"every planned cell kept to the budget and records its {listed([*_FIELDS])}",
            "",
            slices,
            _exhibits(name, present),
        )


def _present(evidence: "Evidence", dataset: str) -> "pd.DataFrame":
    """For each cell that the protocol plans, whether each field is there."""
    import pandas as pd

    experiment = evidence.experiment
    planned = pd.DataFrame(
        [
            (dataset, variant.name, seed, cell_name(dataset, seed, variant.name))
            for variant in experiment.variants(dataset)
            for seed in experiment.seeds
        ],
        columns=["dataset", "variant", "seed", "what"],
    )
    cells = planned.merge(evidence.cells, how="left")
    if evidence.timings is not None:
        # Tuning and scoring are both timed, and a gap in either leaves the record incomplete.
        timed = evidence.timings.reindex(columns=["what", "stage", "cpu_seconds", "peak_mb"])
        counts = timed[timed["stage"].isin(["tune", "readout"])].groupby("what").count()
        cells = cells.join(counts.where(counts >= 2), on="what")
    stored = cells.reindex(columns=[column for columns in _FIELDS.values() for column in columns])
    rows = len(evidence.test_rows(dataset))
    whole = [np.shape(row) == (rows,) and np.isfinite(row).all() for row in stored["outcomes"]]
    found = stored.notna().assign(outcomes=whole)
    return pd.DataFrame({field: found[columns].all(axis=1) for field, columns in _FIELDS.items()})


def _slice(evidence: "Evidence", dataset: str, present: "pd.DataFrame") -> Slice:
    faults = [
        f"{missing} of {len(present)} cells lack the {field} field"
        for field, missing in (~present).sum().items()
        if missing
    ]
    if not faults:
        fair = [variant for variant in evidence.experiment.variants(dataset) if not variant.naive]
        cells = evidence.cells_of(dataset, *fair) if fair else evidence.cells[:0]
        audits = parity_audits(cells, fair, evidence.experiment.parity)
        faults = [f"the '{audit.name}' audit fails" for audit in audits if not audit.passed]
    return Slice(
        label=dataset,
        verdict="unsupported" if faults else "supported",
        reason=listed(
            faults or [f"{all_of(len(present), 'cell')} are complete and pass the parity audits"]
        ),
        where={"dataset": dataset},
    )


def _exhibits(name: str, present: "dict[str, pd.DataFrame]") -> Exhibits:
    rows: list[list[Any]] = [[d, len(p), *p.sum().tolist()] for d, p in present.items()]
    headings = ["Planned", *map(str.capitalize, _FIELDS)]
    table = Table(
        name=f"{name}_fields",
        caption="The cells that were planned, and how many of them record each field.",
        columns=[*texts("Data set"), *integers(*headings)],
        rows=rows,
    )
    series = [Series(label=d, x=[*_FIELDS], y=p.mean().tolist()) for d, p in present.items()]
    figure = Figure(
        name=f"{name}_fields",
        caption="The share of planned cells that record each field.",
        kind="bars",
        y_label="share of cells",
        panels=[Panel(series=series)],
    )
    return Exhibits(tables=[table], figures=[figure])
