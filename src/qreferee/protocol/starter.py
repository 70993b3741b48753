"""A first protocol for some models and tables, as data, with the default rivals and claims."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, get_args

from qreferee.datasets.source import Inspection, Profile
from qreferee.errors import ProtocolError
from qreferee.evaluation.metrics import Metric, MetricName
from qreferee.evaluation.splits import Sizes, make_splitter
from qreferee.models.contract import Comparison, ComparisonKind
from qreferee.models.registry import model_class
from qreferee.models.subject import Subject, built_in
from qreferee.protocol import sizing
from qreferee.protocol.further_questions import FurtherQuestions
from qreferee.protocol.model_inputs import components_for
from qreferee.simulators.ising.counts import MIN_QUBITS, fixed_count
from qreferee.spelling import setting
from qreferee.strict import unknown

Document = dict[str, Any]

_SEEDS = [11, 23, 37, 47, 59]
_MOST_QUBITS = 8
_ROWS_PER_FEATURE = 3
_LEAST_SERIES_WIDTH, _MOST_SERIES_WIDTH = 30, 200
_TABLE_TRIALS, _SERIES_TRIALS = 16, 48
_ROLES: dict[ComparisonKind, str] = {
    "unentangled": "control",
    "approximation": "control",
    "matched": "classical",
    "challenger": "challenger",
}
# Each default claim: the kind of arm without which it is not asked, and the kinds that it faces.
_CLAIMS: dict[str, tuple[ComparisonKind, tuple[ComparisonKind, ...]]] = {
    "advantage": ("matched", ("matched", "unentangled")),
    "entanglement": ("unentangled", ("unentangled",)),
    "in_practice": ("challenger", ("challenger", "matched", "unentangled")),
}


@dataclass(frozen=True)
class _Design:
    """What a study's subjects share. `ranks` has the components of those that need them."""

    subjects: dict[str, Subject]
    task: str
    challengers: dict[str, Document]
    keys: Document
    ranks: dict[str, int]


def starter(
    tables: Mapping[str, Inspection],
    subjects: Mapping[str, Subject],
    metric: str | None = None,
    rivals: Collection[str] | None = None,
    further: FurtherQuestions | None = None,
) -> Document:
    """Both mappings are by name. Without a subject, it tests a built-in reservoir.

    `rivals` are the matched rivals and challengers to keep, by default all.
    """
    first = next(iter(tables.values()))
    on_series = first.entry["source"] == "series_file"
    scoring = _metric(metric, [found.profile for found in tables.values()], on_series)
    design = _on_series(first, subjects) if on_series else _on_tables(tables, subjects)
    further = further or FurtherQuestions()
    usual = {name: _comparisons(subject, design) for name, subject in design.subjects.items()}
    offered = {
        name: [*kept, *further.comparisons(design.subjects[name], name in design.ranks)]
        for name, kept in _kept(usual, rivals).items()
    }
    arms, faced = _arms(design, offered)
    keys, given = dict(design.keys), ""
    if further.train_sizes:
        given = f", given {max(further.train_sizes):,} training rows"
        keys["sweep"] = keys.get("sweep", {}) | {"train_size": sorted(further.train_sizes)}
    nouns = [subject.noun for subject in design.subjects.values()]
    return {
        "format": 1,
        "question": f"Does {'any of the models' if nouns[1:] else nouns[0]} {design.task} better "
        f"than classical models{given}?",
        "datasets": {name: found.entry for name, found in tables.items()},
        "seeds": list(_SEEDS),
        "metric": scoring.name,
        **keys,
        "arms": arms,
        "claims": dict(_claims(faced, arms, further, scoring)),
    }


def _on_tables(tables: Mapping[str, Inspection], given: Mapping[str, Subject]) -> _Design:
    by_size = sorted(tables.values(), key=lambda found: found.profile.rows)
    smallest, largest = by_size[0], by_size[-1]
    families = [subject.family for subject in given.values()] or ["features"]
    counts = [sizing.fold_count(found.profile, family) for found in by_size for family in families]
    folds = min(filter(None, counts), default=None)
    parity: Document = {"trials": _TABLE_TRIALS, "refit": True}
    if given:
        subjects, parity["scaling"] = dict(given), ["standard", "given", "unit"]
        ranks = {name: r for name, subject in given.items() if (r := _rank(subject, tables))}
    else:
        reservoir, rank = _ising_reservoir(by_size, folds)
        subjects, ranks = {"ising": reservoir}, {"ising": rank} if rank else {}
    if width := next(filter(None, (subject.width for subject in subjects.values())), None):
        parity = {"width": width} | parity
    keys = {"folds": folds, "sweep": {"rank": sorted({*ranks.values()})} if ranks else None}
    final = _sizes(largest.profile, folds, draft=not largest.profile.held_back)
    return _Design(
        subjects,
        f"predict {'the targets' if by_size[1:] else smallest.entry['target']}",
        sizing.challengers(largest.profile, final.train + final.validation),
        {key: value for key, value in keys.items() if value} | {"parity": parity},
        ranks,
    )


def _rank(subject: Subject, tables: Mapping[str, Inspection]) -> int | None:
    """The values to which rows are cut down for it, on every table if on any."""
    ranks = (components_for(found, subject.inputs) for found in tables.values())
    return min(filter(None, ranks), default=None) if subject.family else None


def _ising_reservoir(by_size: list[Inspection], folds: int | None) -> tuple[Subject, int | None]:
    """The reservoir that suits the smallest table, and its principal components."""
    profile, inputs = by_size[0].profile, [found.profile.inputs for found in by_size]
    drafted, final = (_sizes(profile, folds, draft) for draft in (True, not profile.held_back))
    # Every qubit gets an input, and the readout has several rows for each feature.
    fitting = range(MIN_QUBITS, min(*inputs, _MOST_QUBITS) + 1)
    allowed = final.train // _ROWS_PER_FEATURE
    qubits = max((q for q in fitting if fixed_count(q) <= allowed), default=MIN_QUBITS)
    entry = {"model": "ising", "n_qubits": qubits}
    # By time, the first fold trains on about a third as many rows as the last.
    fewest = drafted.train // (4 if profile.timed else 2)
    rank = max(2, min(2 * _MOST_QUBITS, allowed, fewest))
    reservoir = built_in(entry, "an Ising reservoir", fixed_count(qubits), on_series=False)
    return reservoir, rank if min(inputs) > 2 * _MOST_QUBITS else None


def _on_series(found: Inspection, given: Mapping[str, Subject]) -> _Design:
    subjects = dict(given) or {
        "photonic": built_in({"model": "photonic"}, "a photonic reservoir", None, on_series=True)
    }
    (subject,), horizon = subjects.values(), found.entry["horizon"]
    allowed = _sizes(found.profile, None, draft=True).train // _ROWS_PER_FEATURE
    width = max(min(allowed, _MOST_SERIES_WIDTH), _LEAST_SERIES_WIDTH, 2 * (subject.width or 0))
    parity = {
        "max_width": subject.width if subject.family == "trained" else width,
        "trials": _SERIES_TRIALS,
        "refit": True,
    }
    steps = "one step" if horizon == 1 else f"{horizon} steps"
    challengers = {name: {"model": name} for name in ("persistence", "boosting")}
    task = f"forecast {found.entry['target']} {steps} ahead"
    return _Design(subjects, task, challengers, {"parity": parity}, {})


def _sizes(profile: Profile, folds: int | None, draft: bool) -> Sizes:
    splitter = make_splitter(folds, (None, None, None), draft)
    return splitter.sizes(profile.rows - profile.held_back, profile.held_back)


def _comparisons(subject: Subject, design: _Design) -> list[Comparison]:
    usual = (Comparison(name, "challenger", entry) for name, entry in design.challengers.items())
    return [*subject.comparisons, *usual]


def _kept(
    offered: dict[str, list[Comparison]], rivals: Collection[str] | None
) -> dict[str, list[Comparison]]:
    optional = {
        each.name
        for group in offered.values()
        for each in group
        if each.kind in ("matched", "challenger")
    }
    for name in (name for name in rivals or () if name not in optional):
        raise ProtocolError(f"{setting('rivals')}: {unknown('rival', name, optional)}")
    dropped = set() if rivals is None else optional - set(rivals)
    return {name: [c for c in group if c.name not in dropped] for name, group in offered.items()}


def _arms(
    design: _Design, offered: dict[str, list[Comparison]]
) -> tuple[Document, dict[str, dict[str, ComparisonKind]]]:
    """The arms, and the kind of each one that each subject faces. Equal arms are run once."""
    arms: Document = {
        name: {"role": "quantum", **subject.entry, **_sized(name, subject.entry, design)}
        for name, subject in design.subjects.items()
    }
    faced: dict[str, dict[str, ComparisonKind]] = {name: {} for name in offered}
    for subject, comparisons in offered.items():
        for each in comparisons:
            entry = {"role": _ROLES[each.kind], **each.entry}
            entry |= {} if each.kind == "challenger" else _sized(subject, each.entry, design)
            is_its_own = "code" in entry and len(offered) > 1
            is_taken = arms.get(each.name, entry) != entry
            name = f"{subject}_{each.name}" if is_its_own or is_taken else each.name
            name = next((other for other in arms if arms[other] == entry), name)
            if arms.setdefault(name, entry) != entry:
                raise ProtocolError(f"A rival needs the name '{name}'. Give the model another.")
            faced[subject][name] = each.kind
    order = ["quantum", *_ROLES.values()]
    return dict(sorted(arms.items(), key=lambda arm: order.index(arm[1]["role"]))), faced


def _sized(subject: str, entry: Document, design: _Design) -> Document:
    """The keys that give an arm its subject's inputs and width, where other subjects differ."""
    keys: Document = {}
    rank, ranks = design.ranks.get(subject), set(design.ranks.values())
    if ranks and ranks != {rank}:
        keys |= {"only": {"rank": [rank]}} if rank else {"all_columns": True}
    width, shared = design.subjects[subject].width, design.keys["parity"].get("width")
    if shared and width not in (None, shared) and model_class(entry["model"]).arm_family:
        keys["width"] = width
    return keys


def _claims(
    faced: dict[str, dict[str, ComparisonKind]],
    arms: Document,
    further: FurtherQuestions,
    metric: Metric,
) -> Iterator[tuple[str, Document]]:
    """With several subjects, the claims that ask one question are adjusted together."""
    for subject, kinds in faced.items():
        for claim, own in (*_default_claims(kinds), *further.claims(kinds, arms)):
            entry = {"kind": own["kind"], "arm": subject, **own, "min_effect": metric.min_effect}
            if further.train_sizes and claim != "fewer_rows":
                entry["only"] = {"train_size": [max(further.train_sizes)]}
            if len(faced) == 1:
                yield claim, entry
            else:
                yield f"{claim}_{subject}", entry | {"family": claim}


def _default_claims(faced: dict[str, ComparisonKind]) -> Iterator[tuple[str, Document]]:
    for claim, (needed, kinds) in _CLAIMS.items():
        if needed in faced.values():
            against = [arm for kind in kinds for arm in faced if faced[arm] == kind]
            yield claim, {"kind": "superiority", "against": against}


def _metric(name: str | None, profiles: list[Profile], on_series: bool) -> Metric:
    task, *others = {profile.task for profile in profiles}
    if others:
        raise ProtocolError("One study cannot score both classes and numbers. Make one for each.")
    usual = "balanced_accuracy" if task == "classification" else "nrmse" if on_series else "rmse"
    suitable = {name: m for name in get_args(MetricName) if (m := Metric(name)).task == task}
    if (chosen := (name or usual).lower()) not in suitable:
        raise ProtocolError(f"The task is {task}: {unknown('metric', name, suitable)}")
    return suitable[chosen]
