"""Run a protocol on a table that is in memory, as a draft of the workflow would."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from pickle import PicklingError
from typing import Any

import pandas as pd
import pyarrow as pa
import sklearn.ensemble  # noqa: F401  Its thread pools must be loaded before they can be limited.
from threadpoolctl import threadpool_limits
from tqdm.auto import tqdm

from qreferee.claims.claim import Claim
from qreferee.claims.evidence import Evidence
from qreferee.errors import ProtocolError, RunError
from qreferee.evaluation.batch import Batch
from qreferee.evaluation.preparation import Prepared, prepare_table
from qreferee.evaluation.scoring import score
from qreferee.evaluation.splits import Splitter
from qreferee.evaluation.tuning import tune
from qreferee.evaluation.variant import Variant, seed_name
from qreferee.models.own import live
from qreferee.protocol.supervised import Supervised

# A variant, the number of one of its searches, and the seeds that the search serves.
Task = tuple[Variant, int, list[int]]
Outcome = tuple[pa.Table, list[dict[str, Any]]]


@dataclass(frozen=True)
class _Study:
    """What each process needs to tune and score any variant."""

    shared: dict[str, Any]
    prepared: Prepared
    seeds: dict[str, int]
    tuning_seeds: list[int]

    def batches(self) -> tuple[Batch, Batch]:
        """One for tuning, which holds no fold's test rows, and one for scoring."""
        development, scored, *inputs = self.prepared
        rows, columns = pa.concat_tables([development, scored]), pa.concat_tables(inputs)
        return (
            Batch(self.shared, development, inputs[0], self.seeds, Path()),
            Batch(self.shared, rows, columns, self.seeds, Path()),
        )


class _Worker:
    """Carries out tasks. A process of the pool keeps its own in `current`."""

    current: "_Worker"

    def __init__(self, study: _Study) -> None:
        self.tuning, self.scoring = study.batches()
        self._tuning_seeds = study.tuning_seeds

    def __call__(self, task: Task) -> Outcome:
        variant, number, seeds = task
        ledger, results = tune(self.tuning, variant, seeds, self._tuning_seeds, number), []
        for seed in seeds:
            folds = self.scoring.tuned(ledger, [[seed, variant.name]])
            scored = score(self.scoring, ((tuned, None) for tuned in folds))
            results.append(scored.summary | scored.by_row)
        return ledger, results


def evidence_in_memory(
    protocol: Supervised, frame: pd.DataFrame, splitter: Splitter, cores: int, progress: bool
) -> Evidence:
    """`frame` holds the rows of the protocol's one data set."""
    ((name, source),), seeds = protocol.datasets.items(), protocol.commitment()
    # As in the workflow, where a sum's last bits must not depend on how threads split it.
    with threadpool_limits(1):
        prepared = prepare_table(
            name,
            frame,
            splitter,
            {seed: seeds[seed_name(name, seed, "split")] for seed in protocol.data_seeds()},
            max(protocol.sweep.rank, default=None),
            source.scaling,
        )
        study = _Study(protocol.shared(name), prepared, seeds, sorted(protocol.parity.tuning_seeds))
        worker, searches = _Worker(study), list(enumerate(protocol.searches))
        tasks = [(variant, *search) for search in searches for variant in protocol.variants(name)]
        with tqdm(total=len(tasks), desc="Fitting arms", leave=False, disable=not progress) as bar:
            outcomes: dict[int, Outcome] = {}
            for position, outcome in _carried_out(tasks, study, worker, cores):
                outcomes[position] = outcome
                bar.update()
        ledger = pa.concat_tables(outcomes[position][0] for position in sorted(outcomes))
        probes = {
            claim_name: pd.concat(measured, ignore_index=True)
            for claim_name, claim in protocol.claims.items()
            if (measured := list(_probed(claim, protocol, worker.scoring, ledger)))
        }
    results = pd.DataFrame(row for position in sorted(outcomes) for row in outcomes[position][1])
    scored = prepared.scored.to_pandas().query(f"seed in {protocol.seeds}")
    return Evidence(protocol, ledger.to_pandas(), results, {name: scored}, probes)


def _probed(
    claim: Claim, protocol: Supervised, batch: Batch, ledger: pa.Table
) -> Iterator[pd.DataFrame]:
    for probe in claim.probes(protocol):
        if probe.stage != "probe":
            raise ProtocolError(f"A claim of kind {claim.kind} needs the workflow: qreferee run.")
        cells = batch.tuned(ledger, [[s, name] for s in probe.seeds for name in probe.variants])
        yield claim.measure(probe.settings, list(cells)).assign(dataset=probe.dataset)


def _carried_out(
    tasks: Sequence[Task], study: _Study, worker: _Worker, cores: int
) -> Iterator[tuple[int, Outcome]]:
    """Each task's position and outcome, as it is done."""
    # The first runs here, so that libraries and the user's circuit are loaded once for all.
    yield 0, worker(tasks[0])
    if cores == 1 or not (pool := _pool(study, min(cores, len(tasks) - 1))):
        yield from enumerate(map(worker, tasks[1:]), 1)
        return
    try:
        futures = {pool.submit(_work, task): n for n, task in enumerate(tasks[1:], 1)}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except BrokenProcessPool:
        raise RunError("A process was killed. If memory ran out, pass fewer `cores`.") from None
    finally:
        # Neither an interrupt nor a model's leftover thread may keep the caller waiting.
        for pid in list(pool._processes or ()):  # type: ignore[attr-defined]
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        pool.shutdown()


def _can_fork() -> bool:
    """JAX's threads do not survive a fork once it has computed, nor do macOS's own libraries."""
    bridge = sys.modules.get("jax._src.xla_bridge")
    jax_has_run = "jax" in sys.modules and getattr(bridge, "_backends", True)
    return sys.platform == "linux" and not jax_has_run


def _pool(study: _Study, processes: int) -> Executor | None:
    """None if the user's model cannot be sent to another process, as a compiled device cannot."""
    if _can_fork():
        # A fork inherits a notebook's objects, and need not load the libraries again.
        return ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start, (study,))
    from joblib.externals import loky

    try:
        objects = live.snapshot()
    except (TypeError, PicklingError):
        return None
    return loky.ProcessPoolExecutor(processes, initializer=_start, initargs=(study, objects))


def _start(study: _Study, objects: bytes | None = None) -> None:
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    if objects:
        live.restore(objects)
    _Worker.current = _Worker(study)
    threadpool_limits(1)


def _work(task: Task) -> Outcome:
    return _Worker.current(task)
