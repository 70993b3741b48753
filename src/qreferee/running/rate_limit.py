"""Lift Snakemake's default limit on the jobs started each second.

Under a limit, each finished job leaves a repeating timer behind, and each tick weighs every ready
job again. No option turns it off. A longer `--max-jobs-per-timespan` makes the ticks rarer, but
Snakemake then waits that long before it exits.
"""

from contextlib import suppress
from typing import Any

_DEFAULT_JOBS_AND_SECONDS = (100, 1)


def lift_default_rate_limit(workflow: Any) -> None:
    """The user's own limit stays. If Snakemake's private scheduler changes, this does nothing."""
    with suppress(AttributeError):
        limit = workflow.scheduler.job_rate_limiter
        if (limit.max_jobs, limit.timespan) == _DEFAULT_JOBS_AND_SECONDS:
            workflow.scheduler.job_rate_limiter = None
