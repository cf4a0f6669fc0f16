#!/bin/bash
# A search under Slurm, which requeues itself until its own time is used up. In a clone on a disk
# that the nodes share, after `uv sync`:
#     sbatch [--nodes 4] scripts/overnight.sbatch [what you would give to `islands run`]
#SBATCH --job-name=islands
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --mem-per-cpu=1G
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@120
set -euo pipefail

bin=${ISLANDS_BIN:-$PWD/.venv/bin}
[ $# -gt 0 ] || set -- cubic --stop-at never
# A requeued job keeps its id, and so finds its run again.
options=(--out "runs/slurm-$SLURM_JOB_ID")

refuse() {
    echo "Error: $1; set ISLANDS_ADDRESS to the first node's address, or use one node" >&2
    exit 1
}

# A node's name is only Slurm's label. Its NodeAddr, a host name or an address, is what others call.
head_address() {
    local host=${ISLANDS_ADDRESS:-} found address
    if [ -z "$host" ]; then
        [[ $(scontrol show node "$SLURMD_NODENAME") =~ NodeAddr=([^[:space:]]+) ]] ||
            refuse "scontrol gives no NodeAddr for $SLURMD_NODENAME"
        host=${BASH_REMATCH[1]}
    fi
    found=$host
    if ! [[ $host =~ ^([0-9]+\.){3}[0-9]+$ ]]; then
        found=$(getent ahostsv4 "$host") || refuse "$host has no IPv4 address"
    fi
    while read -r address _; do
        case $address in
            127.* | 0.0.0.0) ;;
            *) echo "$address" && return ;;
        esac
    done <<<"$found"
    refuse "$host is a loopback address, which other nodes cannot reach"
}

if [ "$SLURM_JOB_NUM_NODES" -gt 1 ]; then
    address=$(head_address)
    port=${ISLANDS_PORT:-$((20000 + SLURM_JOB_ID % 10000))}
    options+=(--listen "$address" --port "$port")
    options+=(--workers $((SLURM_JOB_NUM_NODES * SLURM_CPUS_PER_TASK)))
    "$bin/ray" get-auth-token --generate >/dev/null  # the nodes read it from the shared home
    others=$((SLURM_JOB_NUM_NODES - 1))
    # Slurm ends this step, and so those nodes' Ray, with the job.
    (
        until (: <"/dev/tcp/$address/$port") 2>/dev/null; do sleep 1; done
        exec srun --nodes="$others" --ntasks="$others" --exclude="$SLURMD_NODENAME" \
            --cpus-per-task="$SLURM_CPUS_PER_TASK" \
            "$bin/ray" start --block --address="$address:$port" --disable-usage-stats \
            --num-cpus="$SLURM_CPUS_PER_TASK" --min-worker-port=0 --max-worker-port=0
    ) &
fi

"$bin/python" "${SLURM_SUBMIT_DIR:-.}/scripts/overnight_ray.py" "${options[@]}" "$@" &
search=$!
# USR1 warns of the job's time limit. TERM is a cancellation, or a preemption that Slurm requeues.
requeue=
trap 'requeue=yes; kill "$search" || true' USR1
trap 'kill "$search" || true' TERM
# A signal ends the `wait`, and the search is still saving then.
while kill -0 "$search" 2>/dev/null; do wait "$search" || true; done
status=0
wait "$search" || status=$?
if [ -n "$requeue" ] && [ "$status" = 143 ]; then
    exec scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"
