"""The methods paragraph and the caveats, written from what ran."""

from collections.abc import Iterator

from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.summary.diagnostics import circuit_caveats
from qreferee.claims.summary.naming import introduced
from qreferee.claims.summary.series_methods import (
    repeats_and_rule,
    series_intervals,
    series_sampling,
)
from qreferee.evaluation.arm import Arm
from qreferee.evaluation.variant import spell

_TWINS = {
    "mean_field": "The mean-field twin runs the circuit, but keeps only each qubit's own state "
    "after each block of gates.",
    "gates_removed": "The gates-removed twin runs the circuit without its entangling gates.",
    "distinguishable": "The distinguishable twin runs it with photons that cannot interfere.",
}


def methods(evidence: Evidence, draft: bool) -> str:
    experiment = evidence.experiment
    data = [
        introduced(evidence, name, f"{len(evidence.test_rows(name)):,} scored rows")
        for name in evidence.datasets
    ]
    arms = [
        f"{name} ({arm.declaration.label}, {'naive ' * arm.naive}{arm.role}{_fixed(arm)})"
        for name, arm in experiment.arms.items()
    ]
    positive = sorted(set(evidence.cells["positive"]) - {""})
    of_class = f" of the class {' or '.join(positive)}" * evidence.metric.has_positive_class
    return " ".join(
        [
            f"We compared {listed(arms)} on {listed(data)}, by {evidence.metric.label}"
            f"{of_class * bool(positive)}.",
            "The study was not frozen beforehand, so it is exploratory."
            if draft
            else "Protocol, seeds, data and source were frozen before test rows were first scored.",
            series_sampling(evidence) if experiment.on_series else _splits(evidence),
            *_twins(evidence),
            *_inputs(evidence),
            _tuning(evidence),
            *_readouts(evidence),
            series_intervals(evidence) if experiment.on_series else _intervals(evidence),
            "A claim against several rivals takes the largest p and reports the smallest gap.",
        ]
    )


def _intervals(evidence: Evidence) -> str:
    repeats, rule = repeats_and_rule(evidence)
    raised = " That sum is raised by a quarter, as folds share their training rows."
    return (
        "Gaps are paired by seed and row. Their 95% intervals use Student's t on the sum of the "
        f"variances over {repeats} and over scored rows, with {rule} degrees of freedom."
    ) + raised * bool(evidence.fits["fold"].any())


def _fixed(arm: Arm) -> str:
    """The parameters that the protocol fixes, apart from where the model's code is."""
    fixed = {key: value for key, value in arm.parameters.items() if key not in ("code", "needs")}
    return f", with {spell(fixed)}" if fixed else ""


def _twins(evidence: Evidence) -> list[str]:
    used = {arm.parameters.get("twin") for arm in evidence.experiment.arms.values()}
    return [meaning for twin, meaning in _TWINS.items() if twin in used]


def _splits(evidence: Evidence) -> str:
    seeds, folds = len(evidence.experiment.seeds), evidence.fits["fold"].nunique()
    rows = [evidence.test_rows(name) for name in evidence.datasets]
    kept = ""
    if any("time" in scored for scored in rows):
        kept = " Every model was fitted on rows earlier than those that it predicted."
    elif not all(scored["unit"].is_unique for scored in rows):
        kept = " Rows of one group, or with equal inputs, stayed on one side of every split."
    if folds == 1:
        return (
            f"Each of {seeds} seeds redrew the models and their training and validation rows, "
            f"while the test rows stayed fixed.{kept}"
        )
    return (
        f"Each of {seeds} seeds redrew the models and cross-validated them in {folds} folds, so "
        f"that each row was scored by models that were tuned and fitted without it.{kept}"
    )


def _inputs(evidence: Evidence) -> Iterator[str]:
    experiment = evidence.experiment
    yield "Preprocessing was fitted on training rows alone."
    if ranks := experiment.sweep.rank:
        whole = [name for name, group in experiment.all_variants.items() if not group[0].rank]
        others = f", except {listed(whole)}, which got every column" if whole else ""
        yield f"Arms were given {listed(ranks)} principal components{others}."
    if len(experiment.scalings) > 1:
        words = {"given": "as given", "standard": "standardised", "unit": "scaled to [0, 1]"}
        offered = " or ".join(words[scaling] for scaling in experiment.scalings)
        yield f"Each arm tuned whether its inputs were {offered}."


def _tuning(evidence: Evidence) -> str:
    experiment, parity = evidence.experiment, evidence.experiment.parity
    fair = " not marked naive" * any(arm.naive for arm in experiment.arms.values())
    repeated = (
        f"It ran {len(experiment.searches)} times independently, on seeds that score nothing "
        f"({listed(parity.tuning_seeds)}), and the intervals cover its luck.{_untuned(evidence)}"
        if parity.tuning_seeds
        else "It ran afresh for each split."
    )
    return (
        f"Each arm{fair} had {parity.trials} tuning trials on validation rows, in one search that "
        f"explores and then sweeps one parameter at a time. {repeated}"
    )


def _untuned(evidence: Evidence) -> str:
    groups = evidence.experiment.all_variants.items()
    names = [name for name, group in groups if not any(variant.search for variant in group)]
    if not names:
        return ""
    return f" There was nothing to search for {listed(names)}, where each seed is a replicate."


def _readouts(evidence: Evidence) -> Iterator[str]:
    """How each arm was fitted, as the ledger recorded it."""
    experiment, fits = evidence.experiment, evidence.fits
    matched = [name for name, group in experiment.all_variants.items() if group[0].is_matched]
    shared = fits[fits["arm"].isin(matched)]
    families = shared["arm"].map(
        {name: experiment.all_variants[name][0].family for name in matched}
    )
    for family, group in shared.groupby(families, sort=False):
        # Folds of other sizes may train for a few more steps, so the first speaks for each arm.
        readout = " or ".join(group.groupby("arm", sort=False)["readout"].first().unique())
        arms = [name for name in matched if name in set(group["arm"])]
        least, most = group["width"].min(), group["width"].max()
        size = f"{least:.0f}" if least == most else f"{least:.0f} to {most:.0f}"
        did = {
            "features": f"gave {size} features to one {readout}",
            "kernel": f"gave a kernel to one {readout}",
            "trained": f"trained {size} parameters with {readout}",
            "shell": f"differed only in their quantum parts, and were fitted with {readout}",
        }
        yield f"The arm{'s' * bool(arms[1:])} {listed(arms)} {did[str(family)]}."
    if own := [name for name in experiment.arms if name not in matched]:
        noun, whose = ("arms", "their") if own[1:] else ("arm", "its")
        yield f"The {noun} {listed(own)} had {whose} own width and readout."
    least, most = fits["fitted_rows"].min(), fits["fitted_rows"].max()
    rows = f"{least:,.0f}" if least == most else f"{least:,.0f} to {most:,.0f}"
    parts = "training and validation" if experiment.parity.refit else "training"
    averaged = ", on average over folds" * bool(fits["fold"].any())
    yield f"Final models were fitted on {rows} {parts} rows{averaged}."


def caveats(evidence: Evidence) -> list[str]:
    experiment = evidence.experiment
    said = [source.caveat() for source in experiment.datasets.values()]
    for name, variants in experiment.all_variants.items():
        if note := variants[0].typical_model.caveat():
            said.append(f"Arm {name}: {note}")
    said += circuit_caveats(evidence)
    if naive := [name for name, arm in experiment.arms.items() if arm.naive]:
        subject = f"Arms {listed(naive)} break" if naive[1:] else f"Arm {naive[0]} breaks"
        said.append(f"{subject} parity on purpose.")
    return list(dict.fromkeys(filter(None, said)))
