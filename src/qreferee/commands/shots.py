"""What a study would ask of remote platforms, for `qreferee plan` and `qreferee submit`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from qreferee.hardware.order import Cost, Order
from qreferee.running.run import Run
from qreferee.store.jobs import Job, Plan

if TYPE_CHECKING:
    from qreferee.hardware.journal import Journal


def _cost(plan: Plan, job: Job, order: Order, circuits: int) -> Cost:
    prepared = next(other for other in plan.jobs if job.inputs[0] in other.references).parameters
    if "stretches" not in prepared:
        # Each fold tunes its own circuit, and sends all of its rows through it.
        return order.cost(sum(prepared["sizes"]), circuits * (prepared.get("folds") or 1))
    train, _, test = prepared["stretches"]
    return order.cost(test[1] - order.first_step(train[0]), circuits)


def _orders(run: Run) -> Iterator[tuple[Job, Order, Cost]]:
    """Each order still to be run, with its cost on one platform."""
    for job in (job for job in run.pending() if job.stage == "acquire"):
        order = Order(**job.parameters["settings"])
        circuits = sum(order.members[variant] for _, variant in job.parameters["cells"])
        yield job, order, _cost(run.plan, job, order, circuits * len(order.driving))


def shot_rows(run: Run) -> list[dict[str, Any]]:
    return [
        {
            "data set": job.parameters["dataset"],
            "platform": platform + " (rehearsal)" * order.rehearsal,
            "jobs": f"{cost.jobs:,}",
            "steps": f"{cost.steps:,}",
            "shots, at most": f"{cost.shots:,}",
        }
        for job, order, cost in _orders(run)
        for platform in order.platforms
    ]


def paid_cost(run: Run) -> Cost:
    """If no stored counts can be reused, which is known only after tuning."""
    costs = (
        cost for _, order, cost in _orders(run) if not order.rehearsal for _ in order.platforms
    )
    return sum(costs, Cost())


def shot_summary(run: Run, journal: "Journal") -> str:
    cost = paid_cost(run)
    lines = [
        f"Platforms: {cost}, less any counts that are stored already."
        if cost.jobs
        else "Platforms: nothing to submit."
    ]
    objections = {order.objection for _, order, _ in _orders(run) if order.objection}
    lines += [f"{objection} Until then, no shots are bought." for objection in sorted(objections)]
    if journal.attempts:
        lines.append(f"Earlier runs asked for {journal.charged:,} shots, which a budget includes.")
    lines += [
        f"The job {attempt.name!r} {'is not yet collected' if attempt.job_id else 'is in doubt'}."
        for attempt in journal.attempts
        if attempt.is_open
    ]
    return "\n".join(lines)
