# shellcheck shell=bash disable=SC2034,SC2154 # the settings come from JOBGEN_PACK_SETTINGS
# bash flux-slot.sh SCHEDULER NODES SLOTS_PER_NODE LINE
#
# A slot that Flux has placed. It runs the one job on this line of `queue`, counted from 0, as a
# slot of slots.sh would.

jobgen_scheduler=$1
source "$JOBGEN_LIB/clock.sh"
source "$JOBGEN_LIB/retries.sh"
source "$JOBGEN_LIB/slots.sh"

# Sets slot_hosts to the scheduler's names for the nodes that Flux has given.
jobgen_find_flux_hosts() {
    local host names
    if [[ $part == launched ]]; then names=$(flux hostlist --expand instance); else names=$(uname -n); fi
    slot_hosts=()
    for host in $names; do
        [[ ! -s tickets/name-of.$host ]] || read -r host <"tickets/name-of.$host"
        slot_hosts+=("$host")
    done
}

jobgen_enter_flux_slot() {
    slot_ranks=$(((slot_tasks + slot_nodes - 1) / slot_nodes))
    jobgen_find_flux_hosts
    export JOBGEN_PACK="$jobgen_id $jobgen_pack $per_node - ${slot_hosts[*]}"
    export JOBGEN_PACK_CLUSTER=$jobgen_cluster
    jobgen_narrow_to_slot
    export JOBGEN_PACK_STEP="--nodes=$slot_nodes --ntasks=$slot_tasks"
}

# Until one has ended, the jobs always start, since a later allocation would have no more time.
jobgen_may_start() {
    [[ ! -e tickets/stopped && ! -e ../../jobs/$job/started.$jobgen_attempt ]] || return 1
    [[ -z $jobgen_is_here && ! -e tickets/ended ]] || jobgen_has_time_for "$seconds"
}

# Has the slot see once a second whether its job is cancelled or out of time.
jobgen_keep_waking() {
    source "$JOBGEN_LIB/pause.sh"
    while jobgen_pause 1 && kill -WINCH $$; do :; done
} &>/dev/null

jobgen_serve_flux_slot() { # NODES SLOTS_PER_NODE LINE
    local +x slot_nodes=$1 per_node=$2 slot=$3 slot_{tasks,cpus,gpus,memory,ranks,hosts,file}
    local +x setting job seconds part waker process='' is_stopped=''
    cd "$JOBGEN_JOB_DIR" || exit
    # shellcheck disable=SC2086 # its words are plain
    for setting in $JOBGEN_PACK_SETTINGS; do declare "jobgen_$setting"; done
    read -r job jobgen_attempt seconds part _ slot_tasks slot_cpus slot_gpus slot_memory _ \
        < <(sed -n "$((slot + 1)){p;q}" queue)
    # Flux would fill the room that a stopped job leaves with one that could not finish either.
    trap ': >tickets/stopped; is_stopped=1; jobgen_stop_process' TERM INT HUP USR2 ALRM
    trap : WINCH
    jobgen_pass_retried_attempts "../../jobs/$job"
    jobgen_may_start || exit 0
    # Whoever creates the ticket has the job.
    line=job.$job jobgen_take_ticket || exit 0
    jobgen_enter_flux_slot
    jobgen_note_pack_is_used
    # This gives the job a process group of its own.
    set -m
    jobgen_keep_waking &
    waker=$!
    jobgen_work_in_slot 2>/dev/null
    : >tickets/ended
    disown "$waker"
    kill -KILL -- "-$waker"
}

jobgen_serve_flux_slot "${@:2}"
