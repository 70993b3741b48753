"""How long a call will take, so that a long one can say so before it starts."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from tqdm.auto import tqdm

from qreferee.errors import ModelError
from qreferee.evaluation.cell import Cell
from qreferee.models.users.circuits import TrainedCircuit, UsersCircuit
from qreferee.models.users.seeding import Streams

_MINUTE, _HOUR = 60, 3600
_ROWS_TIMED = 4


def circuit_seconds(cell: Cell) -> float:
    """What a user's circuit takes in one trial, from timing a few rows. 0 for any other model."""
    variant, setting = cell.variant, cell.variant.typical_setting()
    model, request = variant.typical_model, cell.request(setting)
    if not isinstance(model, UsersCircuit) or model.is_twin:
        return 0
    # A circuit that fails here is reported by its trials.
    with suppress(ModelError), model.origin(request).entered(Streams(request.seed)):
        run, z = model.run(request), cell.inputs(setting)
        rows, circuit, count = run.rows(z[:_ROWS_TIMED]), run.circuit, len(z)
        if isinstance(model, TrainedCircuit):
            count, slope = (
                model.steps_for(len(z)) * model.batch_size,
                np.ones((1, circuit.n_outputs)),
            )
            return count * _timed(lambda: circuit.gradient(rows[:1], slope))
        kernel = getattr(model, "kernel", None)
        call = circuit.bloch_vectors if kernel == "projected" else circuit.features
        timed = circuit.kernel if kernel and kernel != "projected" else call
        return count * _timed(lambda: timed(rows, **run.options)) / len(rows)
    return 0


def _timed(work: Callable[[], object]) -> float:
    """What a second run takes beyond the overhead of any call. The first may compile."""
    work()
    start = time.process_time()
    work()
    return max(0, time.process_time() - start - 1e-3)


def announce(seconds: float, shown: bool) -> None:
    """A call of hours is announced even where no progress is shown."""
    advice = "Fewer `seeds`, `folds` or rows, or a smaller model, would shorten it."
    if seconds > 2 * _HOUR:
        warnings.warn(
            f"This will take roughly {seconds / _HOUR:,.0f} hours. {advice}", stacklevel=4
        )
    elif seconds > _MINUTE and shown:
        tqdm.write(f"This will take roughly {seconds / _MINUTE:.0f} min. {advice}")
