"""Store a data set as Parquet. A draft's copy has no held-back row."""

import pyarrow as pa

from qreferee.datasets.registry import parse_source
from qreferee.datasets.seal.records import write_record
from qreferee.datasets.seal.sides import trace_rows
from qreferee.datasets.seal.stored import apply_seal
from qreferee.errors import DataError
from qreferee.store.columns import from_frame
from qreferee.store.content import digest_table
from qreferee.store.context import Context


def materialize(context: Context) -> None:
    parameters, project = context.parameters, context.study.project
    source = parse_source(parameters["source"])
    loaded = source.load(project, parameters["seeds"])
    frame = apply_seal(loaded, parameters.get("seal"))
    table = from_frame(frame[~frame["held_back"]] if context.job.draft else frame)
    changed = parameters["digest"] and parameters["digest"] != digest_table(table)
    if changed or (source.profile(project).identity != parameters["identity"]):
        raise DataError(
            f"The data set '{parameters['dataset']}' is not the one that was "
            f"{'planned. Run the study again' if context.job.draft else 'frozen'}."
        )
    if source.files():
        write_record(
            context.study, context.job, frame, trace_rows(context.study, source, loaded).found
        )
    context.write("dataset", table)
    used = (table if context.job.draft else table.filter(table["held_back"]))["fingerprint"]
    context.write("used_rows", pa.table({"fingerprint": used}))
