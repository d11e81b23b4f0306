#!/bin/bash
# Usage: inside_slurm.sh COMMAND...
# Runs a command beside a one-node SLURM whose files are in the current folder. The daemons bind
# every address, so start this in new network, process and host-name namespaces.
set -eu
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # SLURM resolves no name on a host with only 127.0.0.1

mkdir -p slurm/state slurm/spool
export SLURM_CONF=$PWD/slurm/slurm.conf
cat > "$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$PWD/slurm/munge
StateSaveLocation=$PWD/slurm/state
SlurmdSpoolDir=$PWD/slurm/spool
SlurmctldPidFile=$PWD/slurm/slurmctld.pid
SlurmdPidFile=$PWD/slurm/slurmd.pid
SlurmctldLogFile=$PWD/slurm/slurmctld.log
SlurmdLogFile=$PWD/slurm/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$PWD/slurm/finished.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES
END
mungekey --keyfile slurm/munge.key
munged --force --key-file "$PWD/slurm/munge.key" --socket "$PWD/slurm/munge" \
    --pid-file "$PWD/slurm/munged.pid" --log-file "$PWD/slurm/munged.log" \
    --seed-file "$PWD/slurm/munged.seed"
slurmctld
slurmd

"$@"

for _ in $(seq 60); do
    squeue --noheader > slurm/queue
    [ -s slurm/queue ] || break
    sleep 0.5
done
