"""Findings as the rows of `claims.parquet`: one for each claim and slice."""

from typing import Any

import pyarrow as pa

from qreferee.findings import Finding, Slice
from qreferee.store.columns import uniform

_NUMBERS = ("estimate", "ci_low", "ci_high", "p_value", "p_adjusted", "min_effect", "detectable")


def claim_rows(findings: list[Finding], draft: bool) -> pa.Table:
    pairs = [(finding, piece) for finding in findings for piece in finding.slices]
    columns: dict[str, Any] = {
        "claim": [finding.claim for finding, _ in pairs],
        "slice": [piece.label for _, piece in pairs],
    }
    for name in (name for name in Slice.model_fields if name not in ("label", "where")):
        kind = pa.float64() if name in _NUMBERS else pa.string()
        columns[name] = pa.array([getattr(piece, name) for _, piece in pairs], kind)
    columns["kind"] = [finding.kind for finding, _ in pairs]
    columns["claim_verdict"] = [finding.verdict for finding, _ in pairs]
    columns["exploratory"] = [draft or finding.exploratory for finding, _ in pairs]
    for axis in dict.fromkeys(axis for _, piece in pairs for axis in piece.where):
        values = uniform([piece.where.get(axis) for _, piece in pairs])
        columns[f"swept_{axis}" if axis in columns else axis] = values
    return pa.table(columns)
