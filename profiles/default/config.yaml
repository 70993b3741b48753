# Keys, not Snakemake's records of code and parameters, decide what is rerun.
rerun-triggers: mtime
drop-metadata: true
# Writes are atomic, so a killed job leaves nothing incomplete.
ignore-incomplete: true
# qreferee holds its own lock on each study, which cannot go stale.
nolock: true
scheduler: greedy
# The rule that holds the cloud token runs within Snakemake's own process.
force-use-threads: true
