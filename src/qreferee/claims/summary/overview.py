"""What a report says of a study as a whole, beside the verdicts on its claims."""

from dataclasses import dataclass, field

import pandas as pd

from qreferee.claims.audits import parity_audits
from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.summary.alarms import alarms
from qreferee.claims.summary.methods import caveats, methods
from qreferee.claims.summary.naming import introduced
from qreferee.claims.summary.predictions import prediction_rows
from qreferee.claims.summary.score_exhibits import score_exhibits, score_rows
from qreferee.claims.validation import best_on_validation
from qreferee.findings import Alarm, Audit, Exhibits

_MOST_SPELLED_OUT = 3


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


def overview(evidence: Evidence, draft: bool) -> Overview:
    experiment = evidence.experiment
    fair = [v for group in experiment.all_variants.values() for v in group if not v.naive]
    fits = evidence.fits[evidence.fits["variant"].isin([variant.name for variant in fair])]
    quantum = [variant for variant in fair if variant.role == "quantum"]
    credits = (source.credit() for source in experiment.datasets.values())
    return Overview(
        headline=_headline(evidence),
        audits=[*parity_audits(fits, fair, experiment.parity, quantum), *evidence.preflight],
        alarms=alarms(evidence),
        exhibits=score_exhibits(evidence),
        methods=methods(evidence, draft),
        caveats=caveats(evidence),
        credits=list(dict.fromkeys(filter(None, credits))),
        scores=score_rows(evidence),
        predictions=prediction_rows(evidence),
    )


def _headline(evidence: Evidence) -> str:
    """The best arm of each role, chosen on validation rows and scored on test rows."""
    roles = {"quantum": "quantum arm", "classical": "matched rival", "challenger": "challenger"}
    sentences: list[str] = []
    for dataset in evidence.experiment.datasets:
        variants = [v for v in evidence.experiment.variants(dataset) if not v.naive]
        parts, brief = [], []
        for role, noun in roles.items():
            if candidates := [variant for variant in variants if variant.role == role]:
                best = best_on_validation(evidence, dataset, candidates)
                score = f"{evidence.mean(dataset, best):#.3g}"
                parts.append(f"{score} for the best {noun} ({best.arm})")
                brief.append(f"{score} ({best.arm})")
        if parts and sentences and len(evidence.experiment.datasets) > _MOST_SPELLED_OUT:
            sentences.append(f"On {dataset}: {', '.join(brief)}.")
        elif parts:
            label = introduced(evidence, dataset)
            sentences.append(f"On {label}, {evidence.metric.label} is {listed(parts)}.")
    return " ".join([*sentences, "Validation rows chose the best of each."])
