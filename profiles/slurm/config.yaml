# `qreferee run` adds these when the executor is slurm, beneath the user's profiles and options.
executor: slurm
jobs: 50
# Short rules run on the login node, which others share.
local-cores: 2
# A file written on a node may take this long to show elsewhere.
latency-wait: 60
# For jobs that were cancelled or ran out of time or memory. Each attempt asks for more of both.
retries: 2
show-failed-logs: true
# The plugin polls this often while jobs finish, and slows to every 180 s while none does.
slurm-init-seconds-before-status-checks: 10
