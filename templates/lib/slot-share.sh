# shellcheck shell=bash disable=SC2034,SC2154 # the variables belong to slots.sh
# Sets up the environment of a slot of a pack.

source "$JOBGEN_LIB/devices.sh"

# Gives the job's scripts their part of the allocation, as if it were all of it.
jobgen_enter_slot() {
    local +x gpus=''
    if [[ $part == launched ]]; then
        local groups=$((${#jobgen_hosts[@]} / slot_nodes))
        slot_hosts=("${jobgen_hosts[@]:slot % groups * slot_nodes:slot_nodes}")
    else
        slot_hosts=("$JOBGEN_NODE")
        jobgen_confine_to_cores "$slot" $((slot_ranks * slot_cpus)) "$per_node"
        ((slot_gpus == 0)) || jobgen_confine_to_gpus "$slot" "$slot_gpus"
    fi
    export JOBGEN_PACK="$jobgen_id $jobgen_pack $per_node ${gpus:--} ${slot_hosts[*]}"
    export JOBGEN_PACK_CLUSTER=$jobgen_cluster
    export JOBGEN_PACK_SPARE=$JOBGEN_JOB_DIR/tickets/spare.${JOBGEN_NODE-}.$BASHPID
    jobgen_narrow_to_slot
}

# Lists each of the slot's nodes once for each rank, in the file that slot_file then names.
jobgen_write_slot_file() {
    local host rank
    slot_file=$JOBGEN_JOB_DIR/tickets/${slot_hosts[0]}.$slot
    for host in "${slot_hosts[@]}"; do
        for ((rank = 0; rank < slot_ranks; rank++)); do echo "$host"; done
    done >"$slot_file"
}
