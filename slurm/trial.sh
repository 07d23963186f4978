#!/usr/bin/env bash
# Starts a one-machine Slurm on loopback, runs submit.sh over six short films, kills and requeues one task,
# and checks the merged answers against a single process's. Needs slurmctld, slurmd and ffmpeg, and root.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
export PATH="$checkout/.venv/bin:$PATH"
work=$(mktemp -d)
cd "$work"
mkdir state spool films

export SLURM_CONF=$work/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=trial
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
SlurmUser=root
AuthType=auth/none
CredType=cred/none
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
trap 'kill $(jobs -p) 2>/dev/null; wait; rm -rf "$work"' EXIT
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &

await() {
  for _ in $(seq 900); do eval "$1" && return; sleep 1; done
  echo "gave up waiting for: $1" >&2
  exit 1
}

for n in 0 1 2 3 4 5; do
  ffmpeg -nostdin -loglevel error -ss $((32 * n + 2)) -t 6 -i "$checkout/fixtures/lighthouse.mp4" "films/film $n.mp4"
  echo "{\"movie\": \"film $n\", \"question\": \"Who is there?\"}" >>questions.jsonl
done
export NAVQA_DESCRIBER=hf:HuggingFaceTB/SmolVLM-256M-Instruct NAVQA_REASONER=hf:HuggingFaceTB/SmolLM2-135M-Instruct
export NAVQA_CHECK=false NAVQA_BATCH_SIZE=1

await 'sinfo -h -o %t 2>/dev/null | grep -q idle'
job=$("$checkout/slurm/submit.sh" run films 2 questions.jsonl --parsable --cpus-per-task=1)
await 'navqa status | grep "film 1" | grep -q done'
scontrol requeue "${job}_1"
await 'squeue -h -j "${job}_1" -o %T | grep -q PENDING'
scontrol update JobId="${job}_1" StartTime=now
await '[ -z "$(squeue -h)" ]'
grep -q REQUEUE run/1.log

navqa build-memory films --store alone | navqa answer --questions questions.jsonl --store alone >alone.jsonl
python - alone.jsonl run/*.answers.jsonl <<'CHECK'
import json, sys

alone, *shards = ([json.loads(line) for line in open(name)] for name in sys.argv[1:])
merged = sorted((record for shard in shards for record in shard), key=lambda record: record["movie"])
for record in merged:
    del record["shard"]
assert len(alone) == 6 and merged == alone, (merged, alone)
print("6 films, one task requeued: the merged answers equal a single process's")
CHECK
