# shellcheck shell=bash disable=SC2034,SC2154 # the settings come from JOBGEN_PACK_SETTINGS
# bash flux-jobs.sh SCHEDULER
#
# Runs inside a pack's Flux instance. It submits a flux-slot.sh for each line of `queue`, and ends
# when they all have.

jobgen_scheduler=$1
source "$JOBGEN_LIB/clock.sh"
source "$JOBGEN_LIB/retries.sh"
source "$JOBGEN_LIB/slots.sh"

jobgen_give_up() { # REASON
    echo "$1" >>tickets/failure
    exit 1
}

# What Flux has found counts, since it would refuse a job that needs more.
jobgen_measure_flux() {
    local nodes cores gpus
    read -r nodes cores gpus < <(flux resource list -s up -no '{nnodes} {ncores} {ngpus}')
    [[ $gpus == [0-9]* ]] || jobgen_give_up 'Flux did not list its resources'
    ((nodes == ${#jobgen_hosts[@]})) ||
        jobgen_give_up "Flux has $nodes of the ${#jobgen_hosts[@]} nodes: its brokers need a node launcher with PMI"
    jobgen_flux_cores=$((cores / nodes)) jobgen_node_gpus=$((gpus / nodes))
    ((jobgen_node_cpus <= jobgen_flux_cores)) || jobgen_node_cpus=$jobgen_flux_cores
}

# Sets `request` to the Flux options and the command for a job of this shape, or fails if it cannot
# fit. The job's one task on each node stands for all of its ranks there.
jobgen_shape_request() { # PART NODES TASKS CPUS GPUS MEMORY IS_ALONE
    local part=$1 cores share=1 jobgen_max_running=
    jobgen_divide "${@:2}"
    ((slots)) || return 1
    # Flux may see more cores than the pack has asked for.
    cores=$((slot_ranks * slot_cpus * jobgen_flux_cores / jobgen_node_cpus))
    # Flux counts no memory, so a job takes as large a share of the cores.
    ((slot_memory == 0)) ||
        share=$(((slot_memory * jobgen_flux_cores + jobgen_node_memory_mib - 1) / jobgen_node_memory_mib))
    ((cores >= share)) || cores=$share
    (($7 == 0)) || cores=$jobgen_flux_cores
    # Only a job that has all cores is sure to be alone, since Flux mixes the shapes.
    ((per_node > 1 || cores == jobgen_flux_cores)) || per_node=2
    request=(--nodes="$slot_nodes" --ntasks="$slot_nodes" --cores-per-task="$cores")
    ((slot_gpus == 0)) || request+=(--gpus-per-task="$slot_gpus")
    request+=(--output=none --error="$PWD/flux.err" -o output.mode=append -o exit-timeout=none)
    # A job with a launcher gets a Flux instance of its own, which keeps its ranks to its share.
    if [[ $part == launched ]]; then request+=(flux start); else request+=(-o pmi=off); fi
    request+=(bash "$JOBGEN_LIB/flux-slot.sh" "$jobgen_scheduler" "$slot_nodes" "$per_node" '{cc}')
}

# Submits the jobs on these lines of `queue`, which have one shape.
jobgen_submit_lines() { # FIRST LAST
    local +x line job jobgen_attempt shape request lines=$1
    read -r _ _ _ shape <<<"${queue[$1]}"
    # shellcheck disable=SC2086 # the shape is seven words
    if ! jobgen_shape_request $shape; then
        jobgen_note_pack_is_used
        for ((line = $1; line <= $2; line++)); do
            read -r job jobgen_attempt _ <<<"${queue[line]}"
            jobgen_end_misfit
        done
    elif [[ -z $jobgen_max_running ]]; then
        # A range of one number is an error to Flux.
        (($1 == $2)) || lines+=-$2
        flux submit --cc="$lines" "${request[@]}" >/dev/null || jobgen_give_up 'Flux refused the jobs'
    else
        # Flux has no such limit, so it gets a job only when another has ended.
        seq "$1" "$2" | xargs -P "$jobgen_max_running" -I '{line}' \
            flux submit --wait --cc='{line}' "${request[@]}" >/dev/null
    fi
}

jobgen_submit_queue() {
    local +x queue first=0 line setting slots slot_{tasks,cpus,gpus,memory,nodes,ranks} per_node free first_round
    for setting in $JOBGEN_PACK_SETTINGS; do declare "jobgen_$setting"; done
    mapfile -t jobgen_hosts <"$JOBGEN_HOSTFILE"
    mapfile -t queue <queue
    jobgen_shares_nodes=1 JOBGEN_NODE_RANK=0
    jobgen_measure_flux
    for line in "${!queue[@]}"; do
        [[ ${queue[line]#* * * } != "${queue[line + 1]#* * * }" ]] || continue
        jobgen_submit_lines "$first" "$line"
        first=$((line + 1))
    done
    flux queue drain
}

cd "$JOBGEN_JOB_DIR" || exit
# A job's MPI would otherwise take itself for a rank of the launcher that has started Flux.
unset "${!PMI@}" "${!PALS_@}" "${!OMPI_COMM_@}" "${!OMPI_MCA_orte_@}" "${!OMPI_MCA_ess@}" \
    OMPI_MCA_pmix "${!SLURM_STEP@}" SLURM_{PROCID,LOCALID,NODEID,GTIDS}
trap ': >tickets/stopped; exit 143' TERM INT HUP USR2 ALRM
jobgen_submit_queue &
wait $!
