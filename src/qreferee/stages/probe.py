"""Take the further measurements that a claim asks for, on tuned cells."""

from qreferee.claims.registry import claim_class
from qreferee.stages.scoring import job_batch
from qreferee.store.columns import from_frame
from qreferee.store.context import Context


def probe(context: Context) -> None:
    parameters = context.parameters
    cells = job_batch(context).tuned(context.read("ledger"), parameters["cells"])
    measured = claim_class(parameters["kind"]).measure(parameters["settings"], list(cells))
    context.write("probe", from_frame(measured.assign(dataset=parameters["dataset"])))
