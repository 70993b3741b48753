"""What the stages after tuning share: a batch that holds the test rows too."""

import pyarrow as pa

from qreferee.evaluation.batch import Batch
from qreferee.store.context import Context


def scoring_batch(context: Context) -> Batch:
    prepared = pa.concat_tables([context.read("development"), context.read("scored")])
    return Batch(context.parameters, prepared, context.read("seeds"), context.user_folder)
