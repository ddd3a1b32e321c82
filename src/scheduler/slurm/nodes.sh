# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to lib/job.sh and slurm.sh
# Runs a script on each node under Slurm, as a step that leaves the job's own steps their room.

jobgen_run_guard_step() { # SCRIPT
    local +x gpus=$SLURM_GPUS_ON_NODE total=${SLURM_GPUS##*:} each=${SLURM_GPUS_PER_TASK##*:}
    local +x step=(srun --overlap --mem=0 --ntasks-per-node=1 --kill-on-bad-exit=0 --wait=0)
    if [[ -n $jobgen_needs_pmi ]]; then step+=(--mpi=pmi2); else step+=(--mpi=none); fi
    # A pack's workers deal out all of the node's cores.
    [[ -z ${JOBGEN_PACK_SETTINGS-} ]] || step+=(--cpu-bind=none)
    local +x everywhere=(--nodes="$SLURM_JOB_NUM_NODES" --ntasks="$SLURM_JOB_NUM_NODES")
    # shellcheck disable=SC2016 # it is a script for each node
    local +x on_node='JOBGEN_NODE=$SLURMD_NODENAME JOBGEN_NODE_RANK=${1:-$SLURM_NODEID} exec "$0"'
    local +x guard=(/bin/bash -c "$on_node" "$1")
    # What the job asks for each of its tasks does not suit a step of one task on each node.
    unset SLURM_{GPUS,DISTRIBUTION,EXACT,EXCLUSIVE} SLURM_{CPUS,GPUS,TRES}_PER_TASK \
        SRUN_CPUS_PER_TASK SLURM_CPUS_PER_GPU "${!SLURM_NTASKS_PER_@}" SLURM_{CPU,GPU,MEM,TRES}_BIND
    [[ -n $jobgen_has_unplaced_gpus ]] || exec "${step[@]}" "${everywhere[@]}" "${guard[@]}"

    # Unless it names a number for each node, a step gets only some of the job's GPUs.
    everywhere+=(--gres="gpu:$gpus")
    if ((${total:-each * SLURM_NTASKS} == gpus * SLURM_JOB_NUM_NODES)) &&
        "${step[@]}" "${everywhere[@]}" true 2>/dev/null; then
        exec "${step[@]}" "${everywhere[@]}" "${guard[@]}"
    fi
    # The nodes may have different numbers, so each gets a step of its own.
    local +x rank
    builtin trap : TERM INT HUP
    for rank in "${!jobgen_hosts[@]}"; do
        jobgen_run_guard_on "$rank" &
    done
    until wait; do :; done
}

# With as many GPUs as Slurm grants there. It reads jobgen_run_guard_step's `step` and `guard`.
jobgen_run_guard_on() { # NODE_RANK
    local +x request granted=--gres=none
    step+=(--nodes=1 --ntasks=1 --nodelist="${jobgen_hosts[$1]}")
    for request in --gpus={1..64}; do
        "${step[@]}" "$request" true 2>/dev/null || break
        granted=$request
    done
    exec "${step[@]}" "$granted" "${guard[@]}" "$1"
}
