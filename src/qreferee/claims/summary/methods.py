"""The methods paragraph and the caveats, written from what ran."""

from collections.abc import Iterator

from qreferee.claims.arm_names import capitalised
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
from qreferee.evaluation.variant import COLUMNS, spell

_MEAN_FIELD = "A circuit's mean field keeps only each qubit's own state after each block of gates."
_ROLES = {
    "control": ("the control", "the controls"),
    "classical": ("the matched rival", "the matched rivals"),
    "challenger": ("the challenger", "the challengers"),
}
# The keys of a user's model that a reader of its paper needs. The rest say where its code is.
_WORTH_STATING = ("shots", "noise_channel", "noise_strength", "bond", "epochs", "input_state")


def methods(evidence: Evidence, draft: bool) -> str:
    experiment = evidence.experiment
    data = [
        introduced(evidence, name, f"{len(evidence.test_rows(name)):,} scored rows")
        for name in evidence.datasets
    ]
    positive = sorted(set(evidence.cells["positive"]) - {""})
    of_class = f" of the class {' or '.join(positive)}" * evidence.metric.has_positive_class
    return " ".join(
        [
            f"We evaluated {_arms(evidence, 'quantum') or 'the models'} on {listed(data)}, by "
            f"{evidence.metric.label}{of_class * bool(positive)}.",
            *_others(evidence),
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


def _arms(evidence: Evidence, role: str) -> str:
    """The arms of one role in words, each with the parameters that the protocol fixes."""
    experiment, names = evidence.experiment, evidence.names
    arms = {name: arm for name, arm in experiment.arms.items() if arm.role == role}
    return listed([names[name] + _fixed(arm) for name, arm in arms.items()] or [""])


def _others(evidence: Evidence) -> Iterator[str]:
    roles: list[str] = [arm.role for arm in evidence.experiment.arms.values()]
    for role, (one, several) in _ROLES.items():
        if count := roles.count(role):
            subject = f"{one} was" if count == 1 else f"{several} were"
            yield f"{subject.capitalize()} {_arms(evidence, role)}."


def _fixed(arm: Arm) -> str:
    is_plain = "code" not in arm.parameters and "products" not in arm.model
    is_plain &= arm.model != "product_kernel"
    fixed = {key: v for key, v in arm.parameters.items() if is_plain or key in _WORTH_STATING}
    said = [*["naive"] * arm.naive, *[spell(fixed).replace("_", " ")] * bool(fixed)]
    return f" ({', '.join(said)})" if said else ""


def _twins(evidence: Evidence) -> list[str]:
    used = {arm.parameters.get("twin") for arm in evidence.experiment.arms.values()}
    return [_MEAN_FIELD] * ("mean_field" in used)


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
        names, first = evidence.names, {n: g[0] for n, g in experiment.all_variants.items()}
        whole = [name for name, variant in first.items() if not variant.rank]
        only_challengers = whole == [n for n, v in first.items() if v.role == "challenger"]
        who = "the challengers" if only_challengers else listed([names[n] for n in whole] or [""])
        others = f", except {who}, which got every column" if whole else ""
        picks = any(COLUMNS in variant.search for variant in first.values())
        choice = " or as many of the most informative columns, as each arm's tuning chose" * picks
        yield f"Arms were given {listed(ranks)} principal components{choice}{others}."
    if sizes := experiment.sweep.train_size:
        yield f"Every arm was tuned and fitted afresh on {listed(sizes)} rows."
    if draws := max(arm.draws for arm in experiment.arms.values()) - 1:
        yield f"Arms with untrained weights could also choose among {draws} redrawn sets."
    if len(experiment.scalings) > 1:
        words = {"given": "as given", "standard": "standardised", "unit": "scaled to [0, 1]"}
        *most, last = (words[scaling] for scaling in words if scaling in experiment.scalings)
        offered = f"{', '.join(most)} or {last}"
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
    if parity.trials == 1:
        return f"Each arm{fair} had one tuning trial, and so kept its default setting."
    return (
        f"Each arm{fair} had {parity.trials} tuning trials on validation rows, in one search that "
        f"explores and then sweeps one parameter at a time. {repeated}"
    )


def _untuned(evidence: Evidence) -> str:
    groups = evidence.experiment.all_variants.items()
    names = [name for name, group in groups if not any(variant.search for variant in group)]
    if not names:
        return ""
    untuned = _named(evidence, names)
    return f" There was nothing to search for {untuned}, where each seed is a replicate."


def _named(evidence: Evidence, arms: list[str]) -> str:
    names = evidence.names
    return listed([names[arm] for arm in arms])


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
            "shell": f"differed only in their quantum parts, and shared {readout}",
        }
        who = "the matched arms" if arms == matched and arms[1:] else _named(evidence, arms)
        yield f"{capitalised(who, experiment)} {did[str(family)]}."
    if own := [name for name in experiment.arms if name not in matched]:
        are_challengers = own[1:] and {experiment.arms[name].role for name in own} == {"challenger"}
        who = "the challengers" if are_challengers else _named(evidence, own)
        yield f"{capitalised(who, experiment)} had {'their' if own[1:] else 'its'} own readout."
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
