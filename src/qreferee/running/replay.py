"""Run a tuning job again, and settle its near ties as a recorded ledger did.

    python replay.py LEDGER RELATIVE ABSOLUTE STUDY JOB_FILE USER_FOLDER

Every trial is computed anew. Where its result is within the tolerances of the recorded one, the
search goes on with the recorded numbers, and so takes the same turns. The search itself still
proposes each setting and makes the choice, so a forged one is not followed.

This file runs on a frozen study's own source, and may use only what every release has:
`Cell.validate`, `Trial` and the worker.
"""

import json
import runpy
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import isclose
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from qreferee.evaluation.cell import Cell
from qreferee.evaluation.search import Trial


class Replay:
    """Stands between a search and its results."""

    def __init__(self, ledger: str, tuning_seeds: list[int], relative: float, absolute: float):
        self._tuning_seeds, self._relative, self._absolute = tuning_seeds, relative, absolute
        self._rows = defaultdict(list)
        for row in pq.read_table(ledger).to_pylist():
            if row["score"] is not None:
                self._rows[row["variant"], row["seed"], row.get("fold", 0)].append(row)

    def install(self) -> None:
        validate, make_trial = Cell.validate, Trial.__init__

        def validate_as_recorded(cell: Cell, setting: dict[str, Any]) -> Any:
            self._cell = cell
            found = validate(cell, setting)
            row = next(self._agreeing(setting, found), None)
            # Two of the readout's penalties can tie too.
            if row and row["penalty"] != found.penalty and row["penalty"] in cell.penalties:
                found = validate(replace(cell, penalties=[row["penalty"]]), setting)
            return self._as_recorded(setting, found)

        # A trial on several tuning seeds is recorded as their mean, which only a `Trial` holds.
        def make_as_recorded(trial: Trial, setting: dict[str, Any], found: Any, *rest: Any) -> None:
            make_trial(trial, setting, found and self._as_recorded(setting, found), *rest)

        Cell.validate = validate_as_recorded  # type: ignore[method-assign,assignment]
        Trial.__init__ = make_as_recorded  # type: ignore[method-assign,assignment]

    def _agreeing(self, setting: dict[str, Any], found: Any) -> Iterator[dict[str, Any]]:
        """The recorded trials of the present cell that have this setting and about this result."""
        cell = self._cell
        seed = self._tuning_seeds[0] if cell.seed in self._tuning_seeds else cell.seed
        for row in self._rows[cell.variant.name, seed, getattr(cell, "fold", 0)]:
            if _is_same(json.loads(row["setting"]), setting) and all(
                isclose(row[name], value, rel_tol=self._relative, abs_tol=self._absolute)
                for name, value in (("score", found.score), ("loss", found.loss))
            ):
                yield row

    def _as_recorded(self, setting: dict[str, Any], found: Any) -> Any:
        row = next(self._agreeing(setting, found), None)
        return replace(found, score=row["score"], loss=row["loss"]) if row else found


def _is_same(recorded: dict[str, Any], setting: dict[str, Any]) -> bool:
    """Another processor may round the last bit of a proposed number differently."""
    proposed = json.loads(json.dumps(setting))
    return recorded.keys() == proposed.keys() and all(
        isclose(value, proposed[name], rel_tol=1e-9)
        if isinstance(value, float) and isinstance(proposed[name], float)
        else value == proposed[name]
        for name, value in recorded.items()
    )


def main(ledger: str, relative: str, absolute: str, *job_arguments: str) -> None:
    parameters = json.loads(Path(job_arguments[1]).read_bytes())["parameters"]
    Replay(ledger, parameters["tuning_seeds"], float(relative), float(absolute)).install()
    sys.argv[1:] = job_arguments
    runpy.run_module("qreferee.worker", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
