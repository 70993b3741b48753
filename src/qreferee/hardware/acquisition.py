"""The counts of an order's requests: stored already, bought with a go-ahead, or rehearsed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from filelock import FileLock

from qreferee.hardware.collector import Collector, open_attempts, outstanding
from qreferee.hardware.go_ahead import GoAhead, granted
from qreferee.hardware.journal import Journal
from qreferee.hardware.order import Order
from qreferee.hardware.rehearsal import Rehearsal
from qreferee.hardware.request import Request
from qreferee.hardware.service import DeviceError
from qreferee.hardware.stitching import post_select, stitch
from qreferee.store.layout import Study


@dataclass(frozen=True)
class Measurement:
    """The counts that a platform returned for one request.

    `kept` is (steps, patterns). `events` counts what came back before post-selection.
    """

    kept: np.ndarray
    events: int
    addresses: set[str]


def measurement(journal: Journal, request: Request) -> Measurement:
    histograms = stitch(request.trajectory, journal.pieces(request))
    return Measurement(
        kept=post_select(request.trajectory, histograms),
        events=sum(sum(histogram.values()) for histogram in histograms),
        addresses={attempt.address for attempt in journal.collected(request)},
    )


@contextmanager
def acquired(study: Study, order: Order, requests: list[Request]) -> Iterator[Journal]:
    """A journal with all their counts. A rehearsal's is thrown away, never to pass for real."""
    requests = list({request.key: request for request in requests}.values())
    if order.rehearsal:
        with tempfile.TemporaryDirectory(prefix="qreferee-") as folder:
            journal = Journal(Path(folder, "counts"))
            free = GoAhead(Rehearsal.address, outstanding(journal, order, requests).shots, 0)
            Collector(study.name, journal, Rehearsal(), free, lambda _: None).collect(
                order, requests
            )
            yield journal
        return
    # A study's jobs take turns, since they share one budget and one queue.
    with FileLock(study.scratch_file("counts.lock")):
        journal = Journal(study.counts)
        _buy(study, journal, order, requests)
    yield journal


def _buy(study: Study, journal: Journal, order: Order, requests: list[Request]) -> None:
    if go_ahead := granted(study):
        go_ahead.check_origins(a.address for r in requests for a in journal.collected(r))
    needed, waiting = outstanding(journal, order, requests), len(open_attempts(journal, requests))
    if not needed.jobs and not waiting:
        return
    if needed.jobs and order.objection:
        raise DeviceError(f"Nothing was submitted. {order.objection}")
    if not go_ahead:
        earlier = f", besides collecting {waiting} sent earlier" * bool(waiting)
        raise DeviceError(
            f"Nothing was submitted: shots cost money, and this run has no go-ahead. Its counts "
            f"from {', '.join(order.platforms)} need {needed}{earlier}. `qreferee plan "
            f"{study.name}` shows the whole study's cost. To go ahead:\n  qreferee submit "
            f"{study.name} --shot-budget {journal.charged + needed.shots}"
        )

    from qreferee.hardware.cloud import Cloud

    cloud, say = Cloud(go_ahead.address), partial(print, flush=True)
    Collector(study.name, journal, cloud, go_ahead, say).collect(order, requests)
