"""Run a protocol on tables that are in memory, as a draft of the workflow would."""

import pickle
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import sklearn.ensemble  # noqa: F401  Its thread pools must be loaded before they can be limited.
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from qreferee.api.expected_time import announce, circuit_seconds
from qreferee.api.packing import packed
from qreferee.api.sharing import shared
from qreferee.claims.claim import Claim
from qreferee.claims.evidence import Evidence
from qreferee.datasets.source import Inspection
from qreferee.errors import ModelError, ProtocolError
from qreferee.evaluation.batch import Batch
from qreferee.evaluation.preparation import Prepared, prepare_table
from qreferee.evaluation.scoring import score
from qreferee.evaluation.tuning import tune
from qreferee.evaluation.variant import Variant, seed_name
from qreferee.models.contract import Request
from qreferee.models.users import repeats
from qreferee.models.users.code import Code
from qreferee.models.users.origins import Origin
from qreferee.protocol.supervised import Supervised
from qreferee.protocol.supervised_jobs import trial_seconds
from qreferee.simulators.threads import at_most_threads
from qreferee.store.digests import digest_bytes, digest_json

Outcome = tuple[pa.Table, list[dict[str, Any]]]

# The outcomes of built-in arms, so that another model on the same table pays only for its own.
REMEMBERED: OrderedDict[str, Outcome] = OrderedDict()
_MOST_REMEMBERED = 400


class _Task(NamedTuple):
    """One of a variant's searches, with the seeds that it serves."""

    dataset: str
    variant: Variant
    search: int
    seeds: list[int]


@dataclass
class _Study:
    """Tunes and scores any task. A copy of it does the same in another process."""

    tasks: list[_Task]
    settings: dict[str, dict[str, Any]]
    prepared: dict[str, Prepared]
    seeds: dict[str, int]
    tuning_seeds: list[int]
    objects: dict[str, Origin]
    # For each of the user's objects: its model, a request, and what they give on made-up rows.
    samples: dict[str, tuple[Code, Request, Any]]
    packed: bytes | None = None

    @cached_property
    def batches(self) -> dict[str, tuple[Batch, Batch]]:
        """For each data set, one for tuning that holds no fold's test rows, and one for scoring."""
        batches = {}
        for name, (development, scored, *inputs) in self.prepared.items():
            rows, columns = pa.concat_tables([development, scored]), pa.concat_tables(inputs)
            common = {"seeds": self.seeds, "user_folder": Path(), "objects": self.objects}
            batches[name] = (
                Batch(self.settings[name], development, inputs[0], **common),  # type: ignore[arg-type]
                Batch(self.settings[name], rows, columns, **common),  # type: ignore[arg-type]
            )
        return batches

    def __call__(self, task: int) -> Outcome:
        dataset, variant, search, seeds = self.tasks[task]
        tuning, scoring = self.batches[dataset]
        ledger, results = tune(tuning, variant, seeds, self.tuning_seeds, search), []
        for seed in seeds:
            folds = scoring.tuned(ledger, [[seed, variant.name]])
            scored = score(scoring, ((tuned, None) for tuned in folds))
            results.append(scored.summary | scored.by_row)
        return ledger, results

    def accepts(self, task: int) -> bool:
        return not self.tasks[task].variant.typical_model.is_users or self._has_the_same_objects

    @cached_property
    def _has_the_same_objects(self) -> bool:
        """A copy may differ, as when a notebook has changed a library's settings."""
        objects, samples = pickle.loads(self.packed) if self.packed else ({}, None)
        self.objects.update(objects)
        return samples is not None and all(
            repeats.agree(repeats.sample_outputs(model, request), outputs)
            for model, request, outputs in samples.values()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """The user's objects travel packed, since loading them loads their libraries too."""
        fields = (self.tasks, self.settings, self.prepared, self.seeds, self.tuning_seeds)
        return _Study, (*fields, {}, {}, self.packed)


def evidence_in_memory(
    protocol: Supervised,
    tables: Mapping[str, Inspection],
    objects: Mapping[str, Origin],
    cores: int,
    progress: bool,
) -> Evidence:
    """`objects` are those that the protocol's arms name by their `code`."""
    # As in the workflow, where a sum's last bits must not depend on how threads split it.
    with threadpool_limits(1), at_most_threads(cores):
        study = _study(protocol, tables, objects)
        keys = _keys(study, protocol, tables)
        known = {number: REMEMBERED[key] for number, key in keys.items() if key in REMEMBERED}
        pending = [number for number in range(len(study.tasks)) if number not in known]
        announce(_seconds(study, pending, protocol, tables) / cores, progress)
        _refuse_unrepeatable(study)
        study.packed = packed((study.objects, study.samples)) if cores > 1 else None
        # The user's arms come first, so that other processes need their libraries last, if at all.
        work = shared(study, sorted(pending, key=keys.__contains__), cores)
        known |= iter(tqdm(work, "Fitting arms", len(pending), leave=False, disable=not progress))
        _remember({key: known[number] for number, key in keys.items()})
        outcomes = [known[number] for number in range(len(study.tasks))]
        ledger = pa.concat_tables(ledger for ledger, _ in outcomes)
        probes = {
            name: pd.concat(measured, ignore_index=True)
            for name, claim in protocol.claims.items()
            if (measured := list(_probed(claim, protocol, study, ledger)))
        }
    results = pd.DataFrame(row for _, rows in outcomes for row in rows)
    scored = {
        name: prepared.scored.to_pandas().query(f"seed in {protocol.seeds}")
        for name, prepared in study.prepared.items()
    }
    return Evidence(protocol, ledger.to_pandas(), results, scored, probes)


def _study(
    protocol: Supervised, tables: Mapping[str, Inspection], objects: Mapping[str, Origin]
) -> _Study:
    seeds = protocol.commitment()
    prepared = {
        name: prepare_table(
            name,
            found.frame,
            protocol.splitter(name, found.profile, draft=True),
            {seed: seeds[seed_name(name, seed, "split")] for seed in protocol.data_seeds()},
            max(protocol.sweep.rank, default=None),
            protocol.datasets[name].scaling,
        )
        for name, found in tables.items()
    }
    tasks = [
        _Task(name, variant, *search)
        for name in tables
        for search in enumerate(protocol.searches)
        for variant in protocol.variants(name)
    ]
    settings = {name: protocol.shared(name, found.profile) for name, found in tables.items()}
    tuning_seeds = sorted(protocol.parity.tuning_seeds)
    return _Study(tasks, settings, prepared, seeds, tuning_seeds, dict(objects), {})


def _refuse_unrepeatable(study: _Study) -> None:
    """A model that differs from run to run would be scored as another than was tuned."""
    for dataset, variant, _, seeds in study.tasks:
        model = variant.typical_model
        if not isinstance(model, Code) or model.is_derived or model.code in study.samples:
            continue
        cell, setting = study.batches[dataset][0].cell(seeds[0], variant), variant.typical_setting()
        with cell.naming_failures("a first try", setting):
            outputs = repeats.repeated_outputs(model, request := cell.request(setting))
        if outputs is None:
            raise ModelError(f"Arm '{variant.arm}' {repeats.UNREPEATABLE}")
        study.samples[model.code] = model, request, outputs


def _remember(outcomes: dict[str, Outcome]) -> None:
    for key, outcome in outcomes.items():
        REMEMBERED[key] = outcome
        REMEMBERED.move_to_end(key)
    while len(REMEMBERED) > _MOST_REMEMBERED:
        REMEMBERED.popitem(last=False)


def _keys(study: _Study, protocol: Supervised, tables: Mapping[str, Inspection]) -> dict[int, str]:
    """For each task of a built-in arm, a digest of all that decides its outcome."""
    rows = {
        name: [
            digest_bytes(pd.util.hash_pandas_object(found.frame).to_numpy().tobytes()),
            protocol.datasets[name].model_dump(mode="json"),
            protocol.folds,
            study.settings[name],
            study.tuning_seeds,
            min(protocol.data_seeds()),
        ]
        for name, found in tables.items()
    }
    rank = max(protocol.sweep.rank, default=None)
    return {
        number: digest_json(
            [rows[dataset], variant.model_dump_json(), variant.rank and rank, *rest]
        )
        for number, (dataset, variant, *rest) in enumerate(study.tasks)
        if not variant.typical_model.is_users
    }


def _seconds(
    study: _Study, pending: list[int], protocol: Supervised, tables: Mapping[str, Inspection]
) -> float:
    total, each = 0.0, dict[tuple[str, str], float]()
    for dataset, variant, _, seeds in (study.tasks[number] for number in pending):
        profile = tables[dataset].profile
        splitter = protocol.splitter(dataset, profile, draft=True)
        if (key := (dataset, variant.name)) not in each:
            each[key] = trial_seconds(variant, splitter.sizes(profile.rows, 0), profile)
            if variant.typical_model.is_users:
                each[key] += circuit_seconds(study.batches[dataset][0].cell(seeds[0], variant))
        total += each[key] * (variant.distinct_trials + 1) * splitter.folds * len(seeds)
    return total


def _probed(
    claim: Claim, protocol: Supervised, study: _Study, ledger: pa.Table
) -> Iterator[pd.DataFrame]:
    for probe in claim.probes(protocol):
        if probe.stage != "probe":
            raise ProtocolError(f"A claim of kind {claim.kind} needs the workflow: qreferee run.")
        own = ledger.filter(pa.compute.field("dataset") == probe.dataset)
        wanted = [[seed, name] for seed in probe.seeds for name in probe.variants]
        cells = study.batches[probe.dataset][1].tuned(own, wanted)
        yield claim.measure(probe.settings, list(cells)).assign(dataset=probe.dataset)
