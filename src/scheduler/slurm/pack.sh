# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to lib/pack.sh and lib/slots.sh
# What is particular to a pack under Slurm.

jobgen_shares_nodes=1
jobgen_sends_cont_first=1

jobgen_measure_nodes() {
    local cpus left
    # The list is like 72(x2),36. The smallest node counts.
    cpus=$(sed 's/([^)]*)//g; s/,/\n/g' <<<"$SLURM_JOB_CPUS_PER_NODE" | sort -n | head -n 1)
    if [[ -n $SLURM_MEM_PER_CPU ]]; then
        jobgen_node_memory_mib=$((SLURM_MEM_PER_CPU * cpus))
    elif ((${SLURM_MEM_PER_NODE:-0})); then
        jobgen_node_memory_mib=$SLURM_MEM_PER_NODE
    else
        # Memory is not counted, or the job has all of it.
        jobgen_node_memory_mib=$(timeout 10 scontrol -o show node "$JOBGEN_HEAD_NODE" 2>/dev/null |
            grep -oP ' RealMemory=\K\d{2,}')
    fi
    # On a whole node Slurm counts hardware threads, but gives a step whole cores.
    [[ -n $jobgen_node_cpus ]] || ((cpus != $(nproc --all))) || cpus=$(jobgen_list_cores | wc -l)
    ((${jobgen_node_cpus:-cpus + 1} <= cpus)) || jobgen_node_cpus=$cpus
    : "${jobgen_node_gpus:=$SLURM_GPUS_ON_NODE}"
    [[ -n $jobgen_node_gpus ]] || jobgen_node_gpus=$(jobgen_show_job | grep -oP 'TresPerNode=\S*gpu\S*[:=]\K\d+')
    if [[ -z $jobgen_time_limit_at ]]; then
        left=$(SLURM_TIME_FORMAT=%s jobgen_show_job | grep -oP ' EndTime=\K\d+ ')
        jobgen_time_limit_at=${left% }
    fi
}

jobgen_name_job_folder() { export SLURM_SUBMIT_DIR=$1; }

jobgen_narrow_to_slot() {
    local IFS=, gres=none
    unset SLURM_{TASKS_PER_NODE,JOB_CPUS_PER_NODE,MEM_PER_NODE,MEM_PER_CPU,JOB_END_TIME} \
        "${!SLURM_NTASKS_PER_@}" "${!SLURM_GPUS@}" "${!SLURM_CPU_BIND@}" SLURM_{DISTRIBUTION,OVERLAP}
    export SLURM_{JOB_,}NODELIST="${slot_hosts[*]}"
    export SLURM_{JOB_NUM_NODES,NNODES}="$slot_nodes" SLURM_{NTASKS,NPROCS}="$slot_tasks"
    export SLURM_CPUS_PER_TASK=$slot_cpus SLURM_EXACT=1
    # A step that names no memory takes all of the allocation's, and the next has to wait.
    export SLURM_MEM_PER_NODE=$((slot_memory ? slot_memory : jobgen_node_memory_mib / per_node))
    [[ $part == launched ]] || return 0
    ((slot_gpus == 0)) || gres=gpu:$slot_gpus
    export JOBGEN_PACK_STEP="--nodelist=${slot_hosts[*]} --nodes=$slot_nodes --ntasks=$slot_tasks"
    JOBGEN_PACK_STEP+=" --ntasks-per-node=$slot_ranks --mem=$SLURM_MEM_PER_NODE --gres=$gres"
}
