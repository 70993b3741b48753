"""What the answer adds to the verdicts: what the quantum part cost us, and what to try next."""

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from qreferee.claims.arm_names import capitalised
from qreferee.claims.audits import unsound_twins
from qreferee.claims.claim import listed
from qreferee.claims.evidence import Evidence
from qreferee.claims.summary.diagnostics import mean_of
from qreferee.claims.validation import best_on_validation
from qreferee.evaluation.comparisons import arms_of_kind
from qreferee.evaluation.variant import Variant
from qreferee.findings import Finding

_MOST_REMARKS = 3
# Below these, a kernel's entries are all alike, and a step of training is lost in its noise.
_CONCENTRATED, _FLAT = 1e-4, 1e-6


def _subjects(evidence: Evidence) -> Iterator[tuple[str, Variant]]:
    """Each model under test once, on its first data set and at its best swept values."""
    experiment = evidence.experiment
    for name, arm in experiment.arms.items():
        datasets = [each for each in evidence.datasets if experiment.variants(each, name)]
        if arm.role == "quantum" and not arm.naive and datasets:
            variants = experiment.variants(datasets[0], name)
            yield datasets[0], best_on_validation(evidence, datasets[0], variants)


def simulation(evidence: Evidence, winners: Sequence[str]) -> list[str]:
    """What each model under test cost to compute. `winners` are those with a supported claim."""
    said, names = [], evidence.names
    for dataset, variant in _subjects(evidence):
        name, has_won = names[variant.arm], variant.arm in winners
        if variant.declaration.reads == "row_ids":
            exact = arms_of_kind(evidence.experiment, variant.arm, "approximation")
            if not exact and arms_of_kind(evidence.experiment, variant.arm, "unentangled"):
                said.append(f"We did not compute the circuit behind {name}, but only its twins.")
            variant = evidence.experiment.variants(dataset, exact[0])[0] if exact else variant
            name = "the circuit"
        found = evidence.diagnostics(dataset, variant)[0]
        counted = found.get("multiply_adds") or _built_in_count(evidence, dataset, variant)
        how = [f"with {found['method']}"] if "method" in found else []
        how += [f"at {counted:,.0f} multiply-adds a row"] if counted else []
        if not how:
            continue
        shots = (variant.fixed | found).get("shots")
        device = f" It was then sampled with {shots:,} shots." if shots else ""
        is_exact = not variant.fixed.get("bond")
        sentence = f"We computed {name}{' exactly' * is_exact} {', '.join(how)}"
        bias = ", so its lead shows a useful bias, and no speed-up" * has_won
        said.append(f"{sentence}{bias}.{device} {found.get('closed_form') or ''}".strip())
    return said


def _built_in_count(evidence: Evidence, dataset: str, variant: Variant) -> float | None:
    fit = evidence.fits_of(dataset, variant).iloc[0]
    setting = json.loads(fit["setting"])
    shape = variant.shape(setting, int(fit["fitted_rows"]), int(fit.get("inputs", 1)))
    return variant.configured(setting).multiply_adds(shape)


def winners(findings: Sequence[Finding], claims: Any) -> list[str]:
    held = (claims[finding.claim] for finding in findings if finding.verdict == "supported")
    return [claim.arm for claim in held if hasattr(claim, "against")]


def what_to_try(evidence: Evidence) -> list[str]:
    """At most three remarks, from the diagnostics of the models under test."""
    remarks = (said for subject in _subjects(evidence) for said in _remarks(evidence, *subject))
    return list(islice(remarks, _MOST_REMARKS))


def _remarks(evidence: Evidence, dataset: str, variant: Variant) -> Iterator[str]:
    experiment, found = evidence.experiment, evidence.diagnostics(dataset, variant)
    names = evidence.names
    name = names[variant.arm]
    if spread := evidence.start_spread(dataset, variant):
        yield (
            f"Where training starts matters to {name}: its best and worst starts ended "
            f"{spread:.2f} apart in score. Raise its `starts`, or make it shallower."
        )
    read, inputs = mean_of(found, "inputs_read"), mean_of(found, "inputs")
    if read is not None and inputs and read < inputs:
        can_be_cut = "n_inputs" in type(variant.typical_model).model_fields
        cutting = ", or set `n_inputs` to have the row cut down" * can_be_cut
        yield (
            f"What {name} returns depends on only {read:.0f} of its {inputs:.0f} inputs. Encode "
            f"the rest or measure more{cutting}."
        )
    if (variance := mean_of(found, "concentration")) is not None and variance < _CONCENTRATED:
        yield (
            f"The kernel of {name} has concentrated: all pairs of rows look alike. Try fewer "
            "qubits, a shallower encoding or the projected kernel."
        )
    if (variance := mean_of(found, "gradient_variance")) is not None and variance < _FLAT:
        yield f"The gradients of {name} vanish at the start. Try fewer layers, or local outputs."
    own = arms_of_kind(experiment, variant.arm, "unentangled")
    twins = [twin for twin in experiment.variants(dataset) if twin.arm in own]
    twins = [twin for twin in twins if twin.where == variant.where]
    if same := [names[t.arm] for t in twins if evidence.is_its_twin_exactly(dataset, variant, t)]:
        yield (
            f"{capitalised(listed(same), experiment)} give{'s' * (len(same) == 1)} the very same "
            "values. Nothing quantum reaches the outputs, so change the gates or the measurement."
        )
    unsound = unsound_twins(evidence.fits_of(dataset, variant, *twins), variant, twins)
    for twin in twins:
        if twin.arm in unsound and evidence.gap(dataset, variant, twin).estimate > 0:
            yield f"Beating {names[twin.arm]} is no evidence, since it has lost some of the inputs."
