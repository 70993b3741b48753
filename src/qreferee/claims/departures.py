"""How what ran differs from what was given: the one list that verdicts and reports read."""

import json
from collections.abc import Iterator
from math import sqrt
from statistics import median
from typing import Any

import pandas as pd

from qreferee.evaluation.variant import COLUMNS, DRAW, Variant
from qreferee.findings import Departure

# Given weights stand out if they beat this share of their redraws, and by this share of the loss.
_BEATEN_SHARE, _SAVED_SHARE = 0.97, 0.05
_SAY_WHERE_FROM = (
    "So no claim on it is supported. If no scored row shaped it, say where it came from in "
    "`weights_from`."
)


def departures_of(
    variant: Variant, recorded: list[dict[str, Any]], fits: pd.DataFrame, trials: pd.DataFrame
) -> list[Departure]:
    """From a variant's diagnostics, fits and trials. Each sentence calls the arm "it"."""
    found = [
        *variant.typical_model.departures(),
        *(Departure(**each) for seed in recorded for each in seed.get("departures", ())),
        *_chosen_by_tuning(variant, fits),
        *_settings_past_our_limits(trials),
        *_left_out_rows(variant, fits),
    ]
    if sign := _foreknowledge(recorded):
        found.append(Departure(sentence=f"{sign} {_SAY_WHERE_FROM}", can_flatter=True))
    return list({departure.sentence: departure for departure in found}.values())


def _chosen_by_tuning(variant: Variant, chosen: pd.DataFrame) -> Iterator[Departure]:
    if not variant.typical_model.is_users:
        return
    settings = [json.loads(text) for text in chosen["setting"]]
    fits = len(settings)
    if variant.rank:
        ways = {"columns": "most informative columns", "components": "first principal components"}
        taken = {setting.get(COLUMNS, "components") for setting in settings}
        got = " or ".join(words for way, words in ways.items() if way in taken)
        yield Departure(sentence=f"It got {variant.rank} of the {got}, in place of the whole row.")
    if redrawn := sum(bool(setting.get(DRAW)) for setting in settings):
        yield Departure(sentence=f"It was better with redrawn weights in {redrawn} of {fits} fits.")


def _settings_past_our_limits(trials: pd.DataFrame) -> Iterator[Departure]:
    failures = trials["failure"]
    if count := sum("cannot be simulated" in str(failure) for failure in failures):
        yield Departure(
            sentence=f"It was too entangled to simulate in {count} of {len(failures)} trials.",
            can_hurt=True,
        )


def _left_out_rows(variant: Variant, fits: pd.DataFrame) -> Iterator[Departure]:
    limit = getattr(variant.typical_model, "max_rows", None)
    if limit and (fits["fitted_rows"] >= limit).any():
        yield Departure(sentence=f"It was trained on only {limit:,} rows, its `max_rows`.")
    if unanswered := fits["unanswered"].max():
        yield Departure(
            sentence=f"It gave NaN for up to {unanswered:,} scored rows, where the training rows' "
            "mean took its place."
        )


def _foreknowledge(recorded: list[dict[str, Any]]) -> str | None:
    """What shows that the model knew the labels already, from each seed's diagnostics."""
    if any(seed.get("keeps_a_fit") for seed in recorded):
        return "It holds a FrozenEstimator, which may have been fitted on these rows."
    for true, taught in (seed["true_and_taught"] for seed in recorded if "true_and_taught" in seed):
        if true - taught > 3 * sqrt(true + taught):
            return "It predicts the true labels even when it is fitted on wrong ones."
    drawn = [seed["losses_by_draw"] for seed in recorded if "losses_by_draw" in seed]
    if not drawn or len({seed.get("weights_digest") for seed in recorded}) > 1:
        return None
    ratios = [given / max(other, 1e-300) for given, *others in drawn for other in others]
    beaten = sum(ratio < 1 for ratio in ratios)
    if beaten >= _BEATEN_SHARE * len(ratios) and median(ratios) < 1 - _SAVED_SHARE:
        return (
            f"Its given weights or angles beat {beaten} of {len(ratios)} redrawn sets, so they "
            "hold knowledge of the labels."
        )
    return None
