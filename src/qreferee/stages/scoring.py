"""What the stages after tuning share: a batch that holds the test rows too."""

import pyarrow as pa

from qreferee.evaluation.batch import Batch
from qreferee.store.context import Context


def scoring_batch(context: Context) -> Batch:
    prepared = pa.concat_tables([context.read("development"), context.read("scored")])
    seeds, project = context.read("seeds"), context.study.project
    return Batch(context.parameters, prepared, seeds, context.user_folder, project)
