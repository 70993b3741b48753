"""From a protocol and its evidence to all that a report will say."""

from collections.abc import Mapping, Sequence
from typing import Any

from qreferee.claims.assessment import assess
from qreferee.claims.claim import listed
from qreferee.claims.summary.decision_map import with_decision_map
from qreferee.claims.summary.overview import Overview
from qreferee.findings import Alarm, Amendment, Analysis
from qreferee.protocol.history import mark_amended, overlap_caveats
from qreferee.protocol.schema import Protocol

_PACKAGES = {"Perceval": "perceval-quandela", "MerLin": "merlinquantum", "OpenQASM": "qiskit"}
_METHODS = {"holm": "Holm's method", "benjamini_hochberg": "the Benjamini–Hochberg method"}


def analysed(
    study: str,
    protocol: Protocol,
    evidence: Any,
    freeze: dict[str, Any] | None,
    alarms: Sequence[Alarm],
    provenance: dict[str, str],
    versions: Mapping[str, str],
    of_data: Mapping[str, Sequence[str]] | None = None,
) -> tuple[Analysis, Overview]:
    """`freeze` is the record of the freeze, or None for a draft.

    `alarms` come from the plan, as does `of_data`, which holds each data set's departures.
    `versions` are those of the libraries that ran it.
    """
    draft, record = freeze is None, freeze or {}
    findings = [mark_amended(finding, record) for finding in assess(protocol.claims, evidence)]
    amendments = [Amendment(**amendment) for amendment in record.get("amendments", [])]
    overview = protocol.overview(evidence, draft)
    departures = overview.departures + [
        f"{name}: " * (len(of_data or ()) > 1) + sentence
        for name, sentences in (of_data or {}).items()
        for sentence in sentences
    ]
    methods = [overview.methods, _multiplicity(protocol) + _amended(amendments)]
    methods.append(_software(overview.libraries, versions))
    if departures:
        methods += ["What ran departed from what was given as follows.", *departures]
    analysis = Analysis(
        study=study,
        question=protocol.question,
        draft=draft,
        **protocol.answer(evidence, findings),
        leading_rows=overview.leading_rows,
        drawings=overview.drawings,
        headline=overview.headline,
        findings=findings,
        audits=overview.audits,
        alarms=[*alarms, *overview.alarms],
        exhibits=with_decision_map(overview.exhibits, findings),
        methods=" ".join(methods),
        departures=departures,
        caveats=[*overview.caveats, *overlap_caveats(record)],
        credits=overview.credits,
        provenance=provenance | {"Libraries": ", ".join(map(" ".join, versions.items()))},
        amendments=amendments,
    )
    return analysis, overview


def _multiplicity(protocol: Protocol) -> str:
    methods = sorted({_METHODS[claim.multiplicity] for claim in protocol.claims.values()})
    declared = any(claim.family for claim in protocol.claims.values())
    scope = "each declared family of claims" if declared else "the comparisons of each claim"
    return f"P-values were adjusted over {scope} by {listed(methods)}."


def _software(used: Sequence[str], versions: Mapping[str, str]) -> str:
    keys = {name: _PACKAGES.get(name, name.lower().replace(" ", "-")) for name in used}
    named = [f"{name} {versions[key]}" for name, key in keys.items() if key in versions]
    return f"The study was run by qreferee{f', with {listed(named)}' if named else ''}."


def _amended(amendments: Sequence[Amendment]) -> str:
    if not any(amendment.results_existed for amendment in amendments):
        return ""
    return (
        " The study was amended after its test rows had been scored, and each claim that this "
        "changed is marked as exploratory."
    )
