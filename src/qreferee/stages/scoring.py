"""What the stages that fit cells share: a batch of the rows that their job was handed."""

import pyarrow as pa

from qreferee.evaluation.batch import Batch
from qreferee.store.context import Context


def job_batch(context: Context) -> Batch:
    """A tuning job's inputs hold no scored row, and so neither does its batch."""

    def joined(*names: str) -> pa.Table | None:
        tables = [context.read(name) for name in names if context.paths(name)]
        return pa.concat_tables(tables, promote_options="permissive") if tables else None

    return Batch(
        context.parameters,
        joined("development", "scored"),
        joined("development_inputs", "scored_inputs"),
        context.seeds(),
        context.user_folder,
        context.study.project,
    )
