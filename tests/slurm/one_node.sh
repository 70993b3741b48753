#!/bin/bash
# Run a command beside a one-node Slurm: tests/slurm/one_node.sh COMMAND [ARGUMENT...]
#
# Needs root and Debian's slurm-wlm, munge and iproute2. The daemons live in namespaces of their
# own: the network has loopback alone, and every process there ends when the command does.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

if [[ $$ != 1 ]]; then
    for program in munged slurmctld slurmd sbatch unshare ip; do
        if ! command -v $program >/dev/null; then
            echo "There is no $program. Install it: apt-get install slurm-wlm munge iproute2" >&2
            exit 1
        fi
    done
    if [[ $EUID != 0 ]]; then
        echo "Making namespaces and starting slurmd needs root." >&2
        exit 1
    fi
    QREFEREE_TEST_SLURM=$(mktemp -d /tmp/qreferee-slurm.XXXXXX)
    export QREFEREE_TEST_SLURM
    # unshare ignores these signals, and the first process of its namespace does too.
    trap 'kill -KILL $(jobs -p) 2>/dev/null || true; wait; rm -rf "$QREFEREE_TEST_SLURM"' EXIT
    trap 'exit 130' INT TERM HUP
    unshare --net --pid --mount-proc --kill-child bash "$0" "$@" &
    wait $!
    exit
fi

home=${QREFEREE_TEST_SLURM:?}
chmod 755 "$home"
mkdir "$home"/{etc,state,spool}
unset "${!SLURM_@}" "${!SBATCH_@}" "${!SQUEUE_@}" "${!SCANCEL_@}" SNAKEMAKE_PROFILE

ip link set lo up
# Slurm resolves no name on a machine whose only address is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo

cat >"$home/etc/slurm.conf" <<CONFIGURATION
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$home/munge.socket
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
MessageTimeout=60
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=node Default=YES State=UP
CONFIGURATION
# The plugin drops SLURM_CONF within a job, so the file must be where Slurm looks by default.
# Only this namespace sees the mount.
mount --bind "$home/etc" /etc/slurm

mungekey --create --keyfile "$home/munge.key"
munged --key-file "$home/munge.key" --socket "$home/munge.socket" --pid-file "$home/munged.pid" \
    --log-file "$home/munged.log" --seed-file "$home/munged.seed"
slurmctld -D >"$home/slurmctld.log" 2>&1 &
slurmd -D -N node >"$home/slurmd.log" 2>&1 &

until [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; do
    if ((SECONDS > 120)); then
        echo "Slurm did not start." >&2
        tail -n 20 "$home"/*.log >&2
        exit 1
    fi
    sleep 1
done
"$@"
