"""The claim that every planned cell has a full record, and kept to the shared budget."""

from typing import TYPE_CHECKING

import numpy as np

from qreferee.claims.audits import parity_audits
from qreferee.claims.claim import Claim, Contrast, listed
from qreferee.claims.counting import all_of
from qreferee.claims.exhibits import gathered, table
from qreferee.evaluation.experiment import Experiment
from qreferee.evaluation.variant import cell_name
from qreferee.findings import Finding, Slice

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

    def statement(self, evidence: "Evidence") -> str:
        return f"every planned cell kept to the budget and records its {listed([*_FIELDS])}"

    def is_self_check(self, evidence: "Evidence") -> bool:
        return True

    def check(self, experiment: Experiment) -> None:
        """Any experiment can be audited."""

    def conclude(self, name: str, evidence: "Evidence", contrasts: list[Contrast]) -> Finding:
        present = {dataset: _present(evidence, dataset) for dataset in evidence.datasets}
        slices = [_slice(evidence, dataset, fields) for dataset, fields in present.items()]
        rows = [
            {"Data set": dataset, "Planned": len(fields)}
            | {field.capitalize(): fields[field].sum() for field in _FIELDS}
            for dataset, fields in present.items()
        ]
        caption = "The cells that were planned, and how many of them record each field."
        exhibits = gathered(table(f"{name}_fields", caption, rows))
        return self.finding(name, self.statement(evidence), "", slices, exhibits)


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
        timed = timed[timed["stage"].isin(["tune", "readout"])]
        stages = timed.groupby(["what", "stage"]).first().groupby("what").count()
        cells = cells.join(stages.where(stages == 2), on="what")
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
        fits = evidence.fits_of(dataset, *fair) if fair else evidence.fits[:0]
        quantum = [variant for variant in fair if variant.role == "quantum"]
        audits = parity_audits(fits, fair, evidence.experiment.parity, quantum)
        faults = [f"the '{audit.name}' audit fails" for audit in audits if not audit.passed]
    return Slice(
        label=dataset,
        verdict="unsupported" if faults else "supported",
        reason=listed(
            faults or [f"{all_of(len(present), 'cell')} are complete and pass the parity audits"]
        ),
        where={"dataset": dataset},
    )
