"""Each config/<study>.yaml is a target of that name. `verify` and `tables` cover all studies.

The package plans the jobs and owns their identity. This workflow only schedules them.
"""

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/targets.smk"


rule all:
    default_target: True
    input:
        finished(DEFAULT_STUDY),
