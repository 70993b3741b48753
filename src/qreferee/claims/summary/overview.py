"""What a report says of a study as a whole, beside the verdicts on its claims."""

from dataclasses import dataclass, field

import pandas as pd

from qreferee.claims.arm_names import capitalised
from qreferee.claims.audits import parity_audits
from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.summary.alarms import alarms
from qreferee.claims.summary.diagnostics import diagnostic_exhibits, drawings
from qreferee.claims.summary.methods import caveats, methods
from qreferee.claims.summary.naming import introduced
from qreferee.claims.summary.predictions import prediction_rows
from qreferee.claims.summary.score_exhibits import score_exhibits, score_rows
from qreferee.claims.validation import best_on_validation
from qreferee.evaluation.variant import Variant
from qreferee.findings import Alarm, Audit, Exhibits

_MOST_SPELLED_OUT = 3
_CHOICE = (
    "These are the best on validation rows, whereas a claim faces its hardest rival on test rows."
)


@dataclass(frozen=True)
class Overview:
    """The parts of a report that belong to no one claim.

    `scores` becomes `scores.parquet`, and `predictions` becomes `predictions.parquet`.
    """

    headline: str
    audits: list[Audit]
    alarms: list[Alarm]
    exhibits: Exhibits
    methods: str
    caveats: list[str]
    credits: list[str]
    scores: pd.DataFrame
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    drawings: dict[str, str] = field(default_factory=dict)
    departures: list[str] = field(default_factory=list)
    leading_rows: list[int] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)


def overview(evidence: Evidence, draft: bool) -> Overview:
    experiment = evidence.experiment
    fair = [v for group in experiment.all_variants.values() for v in group if not v.naive]
    fits = evidence.fits[evidence.fits["variant"].isin([variant.name for variant in fair])]
    quantum = [variant for variant in fair if variant.role == "quantum"]
    credits = (source.credit() for source in experiment.datasets.values())
    (scores, leading_rows), diagnostics = score_exhibits(evidence), diagnostic_exhibits(evidence)
    return Overview(
        headline=_headline(evidence),
        audits=[*parity_audits(fits, fair, experiment.parity, quantum), *evidence.preflight],
        alarms=alarms(evidence),
        exhibits=Exhibits(
            tables=[*scores.tables, *diagnostics.tables],
            figures=[*scores.figures, *diagnostics.figures],
            numbers=scores.numbers,
        ),
        methods=methods(evidence, draft),
        caveats=caveats(evidence),
        credits=list(dict.fromkeys(filter(None, credits))),
        scores=score_rows(evidence),
        predictions=prediction_rows(evidence),
        drawings=drawings(evidence),
        departures=_departures(evidence),
        leading_rows=leading_rows,
        libraries=_libraries(evidence),
    )


def _departures(evidence: Evidence) -> list[str]:
    """Those of the models under test and of users' other models, but not of their twins."""
    subjects = [
        (dataset, variant)
        for dataset in evidence.datasets
        for variant in evidence.experiment.variants(dataset)
        if variant.role != "control" and not variant.typical_model.is_derived
    ]
    names, found = evidence.names, dict[tuple[str, str], list[str]]()
    for dataset, variant in subjects:
        for departure in evidence.departures(dataset, variant):
            found.setdefault((names[variant.arm], departure.sentence), []).append(dataset)
    return [
        capitalised(_about(name, sentence), evidence.experiment)
        if set(datasets) == set(evidence.datasets)
        else f"On {listed(sorted(set(datasets)))}, {_about(name, sentence)}"
        for (name, sentence), datasets in found.items()
    ]


def _about(name: str, sentence: str) -> str:
    """A sentence that calls an arm "It", with the arm's name in its place."""
    first, _, rest = sentence.partition(" ")
    owner = {"It": name, "Its": f"{name}'s"}.get(first)
    return f"{owner} {rest}" if owner else f"for {name}: {sentence}"


def _libraries(evidence: Evidence) -> list[str]:
    names = ["scikit-learn"]
    for dataset in evidence.datasets:
        for variant in evidence.experiment.variants(dataset):
            circuit = evidence.diagnostics(dataset, variant)[0].get("library")
            names += [*variant.declaration.libraries, *filter(None, [circuit])]
    return sorted(set(names), key=str.lower)


def _headline(evidence: Evidence) -> str:
    """The best arm of each role, chosen on validation rows and scored on test rows."""
    sentences: list[str] = []
    for dataset in evidence.datasets:
        variants = [v for v in evidence.experiment.variants(dataset) if not v.naive]
        best = {
            role: best_on_validation(evidence, dataset, candidates)
            for role in ("quantum", "classical", "challenger")
            if (candidates := [variant for variant in variants if variant.role == role])
        }
        scores = {role: f"{evidence.mean(dataset, v):#.3g}" for role, v in best.items()}
        if sentences and len(evidence.datasets) > _MOST_SPELLED_OUT:
            brief = (f"{scores[role]} ({variant.arm})" for role, variant in best.items())
            sentences.append(f"On {dataset}: {', '.join(brief)}.")
        elif best:
            parts = [
                f"{scores[role]} for {_noun(v, evidence.labels[v.arm])}" for role, v in best.items()
            ]
            label = introduced(evidence, dataset)
            sentences.append(f"On {label}, {evidence.metric.label} is {listed(parts)}.")
    return " ".join([*sentences, _CHOICE])


def _noun(variant: Variant, label: str) -> str:
    if variant.role == "classical":
        return f"the best matched rival ({label})"
    own = ", with its own readout" * (not variant.is_matched)
    role = "quantum arm" if variant.role == "quantum" else "best challenger"
    return f"the {role} ({label}{own})"
